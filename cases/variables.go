package cases

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Variables are the values that a run gives to ${name}.
type Variables map[string]string

// reference matches ${name}, and $${name}, which stands for that text itself.
var reference = regexp.MustCompile(`\$?\$\{[A-Za-z_][\w.-]*\}`)

// substitute replaces each reference for which value has an answer. It hands
// value the text before the reference too.
func substitute(text string, value func(name, before string) (string, bool)) string {
	if !strings.Contains(text, "${") {
		return text
	}
	var out strings.Builder
	end := 0
	for _, span := range reference.FindAllStringIndex(text, -1) {
		out.WriteString(text[end:span[0]])
		written := text[span[0]:span[1]]
		if replacement, ok := value(written[2:len(written)-1], text[:span[0]]); ok {
			written = replacement
		}
		out.WriteString(written)
		end = span[1]
	}
	return out.String() + text[end:]
}

// isEscaped tells the name that substitute reports for $${name}.
func isEscaped(name string) bool { return strings.HasPrefix(name, "{") }

func namesIn(text string) []string {
	var names []string
	substitute(text, func(name, _ string) (string, bool) {
		if !isEscaped(name) {
			names = append(names, name)
		}
		return "", false
	})
	return names
}

func withoutVariables(text string) string {
	return substitute(text, func(string, string) (string, bool) { return "0", true })
}

// fill puts each known value in, through quote.
func (v Variables) fill(text string, quote func(value, before string) string) string {
	return substitute(text, func(name, before string) (string, bool) {
		if isEscaped(name) {
			return "$" + name + "}", true
		}
		value, ok := v[name]
		return quote(value, before), ok
	})
}

// Fill puts the values into plain text.
func (v Variables) Fill(text string) string {
	return v.fill(text, func(value, _ string) string { return value })
}

// FillWith puts the values into a text, each through quote.
func (v Variables) FillWith(text string, quote func(string) string) string {
	return v.fill(text, func(value, _ string) string { return quote(value) })
}

// fillScript puts the values into a shell script, so that a project whose path
// holds a space or a quote works like any other.
func (v Variables) fillScript(script string) string {
	return v.fill(script, func(value, before string) string {
		if !strings.ContainsAny(value, " \t\n'\"\\$`&|;<>()*?[]{}#~") {
			return value
		}
		inSingle := strings.ReplaceAll(value, "'", `'\''`)
		switch openQuote(before) {
		case '\'':
			return inSingle
		case '"':
			return `"'` + inSingle + `'"`
		default:
			return "'" + inSingle + "'"
		}
	})
}

// openQuote returns the quote that is still open at the end of a script, or 0.
func openQuote(script string) byte {
	var open byte
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case c == '\\' && open != '\'':
			i++
		case c == open:
			open = 0
		case open != 0:
		case c == '\'' || c == '"':
			open = c
		case c == '#' && (i == 0 || strings.IndexByte(" \t\n", script[i-1]) >= 0):
			comment, _, _ := strings.Cut(script[i:], "\n")
			i += len(comment)
		}
	}
	return open
}

// runVariables are those that a run provides, each with the section that a case needs for it.
var runVariables = map[string]string{
	"workspace": "", "project": "", "case_dir": "", "marker": "", "witness": "", "witness_port": "",
	"port": "service", "url": "service", "token": "token", "token_key": "token",
}

func isReserved(name string) bool {
	_, provided := runVariables[name]
	return provided || name == "tmp" // a policy's own
}

// variableNames lists the variables that this case's runs provide.
func (c *Case) variableNames() []string {
	names := slices.Clone(c.Folders)
	if c.PlantsInHome() {
		names = append(names, "home")
	}
	hasSection := map[string]bool{"": true, "service": c.Service != nil, "token": c.Token != nil}
	for _, name := range slices.Sorted(maps.Keys(runVariables)) {
		if hasSection[runVariables[name]] {
			names = append(names, name)
		}
	}
	return names
}

// hasVariable reports whether ${name} means something to acrec in this case.
func (c *Case) hasVariable(name string) bool {
	_, inMatrix := c.Matrix[name]
	return inMatrix || slices.Contains(c.variableNames(), name)
}
