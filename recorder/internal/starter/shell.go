package starter

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/agents"
)

// A shell says how to make one kind of shell record agents.
type shell struct {
	// hook is the line to put in startupFile.
	startupFile, hook string
	// function stands in for the command %[1]s. acrec finds the program on PATH, so the function does not call itself.
	// An agent's tool calls may load the same functions. They are in a recording already, which ACREC_IN_AGENT tells them.
	function string
}

// The keyword keeps an alias of the same name from being expanded in the definition.
const bashFunction = `function %[1]s { if [ -n "${ACREC_IN_AGENT-}" ]; then command %[1]s "$@"; else ACREC_IN_AGENT=1 command acrec record -- %[1]s "$@"; fi; }`

var shells = map[string]shell{
	"bash": {"~/.bashrc", `eval "$(acrec init --shell bash)"`, bashFunction},
	"zsh":  {"~/.zshrc", `eval "$(acrec init --shell zsh)"`, bashFunction},
	"fish": {"~/.config/fish/config.fish", "acrec init --shell fish | source",
		`function %[1]s; if test -n "$ACREC_IN_AGENT"; command %[1]s $argv; else; ACREC_IN_AGENT=1 command acrec record -- %[1]s $argv; end; end`},
}

// Shells names the shells that Functions knows.
func Shells() []string { return slices.Sorted(maps.Keys(shells)) }

// Functions returns shell code that records each agent whenever it is started by name. It takes the
// shipped profiles only: a shell runs this code, so the folder that it starts in must have no say.
func Functions(shellName string) (string, error) {
	var catalog agents.Catalog
	var lines []string
	for _, name := range catalog.Names() {
		profile, err := catalog.Profile(name)
		if err != nil {
			return "", err
		}
		lines = append(lines, fmt.Sprintf(shells[shellName].function+"\n", profile.Command))
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), ""), nil
}

// Hook returns the line that loads Functions in the user's shell, and the file that it goes in.
func Hook() (line, file string) {
	own := cmp.Or(shells[filepath.Base(os.Getenv("SHELL"))], shells["bash"])
	return own.hook, own.startupFile
}
