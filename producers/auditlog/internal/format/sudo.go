package format

import (
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/guard/shell"
)

var (
	// sudoArgument matches one argument. Since 1.9.13, sudo puts one that has a space in single quotes.
	sudoArgument = lazyregexp.New(`'((?:[^'\\]|\\.)* (?:[^'\\]|\\.)*)'(?: |$)|(\S+)`)
	// sudoEscape matches a quote or a backslash behind a backslash, and a control character or a space in octal.
	sudoEscape = lazyregexp.New(`\\['\\]|#0(?:[0-3][0-7]|40)`)
)

// sudoCommand respells a command that sudo logged as a shell would need it. The ";"
// of `find -exec rm {} ;` then ends no command, and the "#012" in a script does.
func sudoCommand(logged string) string {
	var argv []string
	spans := sudoArgument().FindAllStringSubmatchIndex(logged, -1)
	for _, span := range spans {
		argv = append(argv, sudoUnescape(logged[max(span[2], span[4]):max(span[3], span[5])]))
	}
	// An older sudo quotes nothing, so a shell's script runs to the end of the line.
	if i, ok := shell.ScriptIndex(argv); ok && spans[i][2] < 0 {
		argv = append(argv[:i], sudoUnescape(logged[spans[i][0]:]))
	}
	for i, arg := range argv {
		if strings.ContainsAny(arg, " \t\n'\"\\$`&|;<>()#") {
			argv[i] = event.CommandLine([]string{arg})
		}
	}
	return strings.Join(argv, " ")
}

func sudoUnescape(text string) string {
	return sudoEscape().ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		return escape[1:]
	})
}
