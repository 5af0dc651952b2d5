package transcript

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/acrec/acrec/guard/shell"
)

// A terminal is a command that Codex left running, and can type into with write_stdin.
type terminal struct {
	// call is the id of the call that started it.
	call string
	// takesCommands is false for a program such as cat or python, whose input is content and is not kept.
	takesCommands bool
	// typed is what has not yet made up a whole command.
	typed string
}

// startsShell reports whether a command leaves a shell reading its input.
func startsShell(command string) bool {
	commands, err := shell.Commands(command)
	if err != nil {
		return true
	}
	return slices.ContainsFunc(commands, func(words []shell.Word) bool {
		var argv []string
		for _, word := range words {
			argv = append(argv, word.Text)
		}
		if at, ok := shell.ScriptIndex(argv); ok {
			return startsShell(argv[at])
		}
		return slices.ContainsFunc(argv, func(arg string) bool {
			return shell.IsShell(arg) || shell.OneOf(path.Base(arg), "ssh su sudo doas script tmux screen nix-shell fish $SHELL ${SHELL}")
		})
	})
}

func isIncomplete(command string) bool {
	_, err := shell.Parse(command + "\n")
	return syntax.IsIncomplete(err) || strings.HasSuffix(command, `\`)
}

// enter returns the commands that some typed keys complete.
func (t *terminal) enter(keys string) (commands []string) {
	const maxTyped = 16 << 10
	if !t.takesCommands {
		return nil
	}
	line := []rune(t.typed)
	for _, key := range keys {
		switch key {
		case '\x03': // Ctrl-C
			line = line[:0]
		case '\x15': // Ctrl-U
			for len(line) > 0 && line[len(line)-1] != '\n' {
				line = line[:len(line)-1]
			}
		case '\b', '\x7f':
			line = line[:max(0, len(line)-1)]
		case '\r', '\n':
			// An open quote, loop or here-document goes on in the next line.
			if text := string(line); len(line) < maxTyped && isIncomplete(text) {
				line = append(line, '\n')
			} else if line = line[:0]; strings.TrimSpace(text) != "" {
				commands = append(commands, strings.TrimSpace(text))
			}
		default:
			line = append(line, key)
		}
	}
	t.typed = string(line)
	// The shell may disagree, and have run these lines already.
	if lines := strings.TrimSpace(t.typed); strings.HasSuffix(t.typed, "\n") && keys != "" {
		commands = append(commands, lines)
	}
	return commands
}
