package agents

import (
	"cmp"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/shell"
)

// A PromptSyntax says where a CLI's command line holds a prompt. Whatever it
// says, an argument that reads as a sentence is taken for one.
type PromptSyntax struct {
	// Options take a prompt as their value.
	Options []string `yaml:"options"`
	// Switches take no value, and Lists take all up to the next option. Any other option takes one.
	Switches []string `yaml:"switches"`
	Lists    []string `yaml:"lists"`
	// Commands may stand before a prompt that is an operand. OtherCommands take no prompt.
	Commands      []string `yaml:"commands"`
	OtherCommands []string `yaml:"other_commands"`
}

// Prompts finds the prompts in the command lines of agents, so that they are not stored.
// It maps each name in a profile's programs to its syntax.
type Prompts map[string]*PromptSyntax

// Prompts passes over a profile that cannot be read. Whatever needs that one says so.
func (c Catalog) Prompts() Prompts {
	all := Prompts{}
	for _, name := range c.Names() {
		if profile, err := c.Profile(name); err == nil {
			for _, program := range profile.Programs {
				all[program] = &profile.Prompt
			}
		}
	}
	return all
}

// Mentioned reports whether a text may name an agent's program.
func (p Prompts) Mentioned(text string) bool {
	for program := range p {
		if strings.Contains(text, program) {
			return true
		}
	}
	return false
}

// Find tells of each argument that holds a prompt, and at which byte that starts.
func (p Prompts) Find(argv []string, found func(argument, start int)) {
	command := fromProgram(argv)
	if len(command) == 0 {
		return
	}
	// A sandbox that hands a tool's command on may be the agent's own program.
	runsShell := slices.ContainsFunc(command[1:], func(arg string) bool { return path.IsAbs(arg) && shell.IsShell(arg) })
	if syntax := p.syntaxOf(command[0]); syntax != nil && !runsShell {
		syntax.find(argv, len(argv)-len(command)+1, found)
	}
}

// syntaxOf also knows a package's cli.js, as which an agent may start itself again.
func (p Prompts) syntaxOf(program string) *PromptSyntax {
	if _, inPackage, ok := cutLast(program, "/node_modules/"); ok && path.Base(program) == "cli.js" {
		return cmp.Or(p[path.Dir(inPackage)], p[programName(program)])
	}
	return p[programName(program)]
}

// AddWrapper takes the sentences among the arguments of a user's own script for prompts, as it starts an agent.
func (p Prompts) AddWrapper(argv []string) {
	command := fromProgram(argv)
	if len(command) == 0 || p[programName(command[0])] != nil {
		return
	}
	isShell := shell.IsShell(command[0])
	if isScript := strings.ContainsAny(command[0], "/."); isScript && !isShell {
		p[programName(command[0])] = &PromptSyntax{}
	}
}

// AddScript does as AddWrapper if a command is a shell script that starts an agent. dir is where the command starts.
func (p Prompts) AddScript(argv []string, dir string) {
	command := fromProgram(argv)
	if len(command) < 2 || p[programName(command[0])] != nil {
		return
	}
	file := pattern.Absolute(dir, command[0])
	if found, err := exec.LookPath(command[0]); err == nil && !strings.Contains(command[0], "/") {
		file = found
	}
	const largest = 64 << 10
	commands, _ := shell.Commands(string(readSmallFile(file, largest)))
	for _, words := range commands {
		var texts []string
		for _, word := range words {
			texts = append(texts, word.Text)
		}
		if started := fromProgram(texts); len(started) > 0 && p[programName(started[0])] != nil {
			p[programName(command[0])] = &PromptSyntax{}
			return
		}
	}
}

// fromProgram takes launchers and an interpreter off the front of a command.
func fromProgram(command []string) []string {
	for len(command) > 0 && strings.Contains(command[0], "=") { // in a script, NAME=VALUE may come first
		command = command[1:]
	}
	if len(command) > 0 && slices.Contains([]string{"exec", "command", "sudo", "time"}, command[0]) {
		command = command[1:]
	}
	if command, _ = skipLaunchers(command, nil); len(command) == 0 {
		return nil
	}
	if script := shell.ScriptFile(command[0], command); script != "" {
		return command[slices.Index(command, script):]
	}
	return command
}

func (s *PromptSyntax) find(argv []string, first int, found func(argument, start int)) {
	// option is the one that the next argument belongs to.
	option, sawPrompt := "", false
	for i := first; i < len(argv); i++ {
		arg := argv[i]
		name, _, hasValue := strings.Cut(arg, "=")
		isOption := strings.HasPrefix(arg, "-") && !strings.ContainsAny(name, " \n")
		switch {
		case isOption && hasValue:
			if option = ""; slices.Contains(s.Options, name) {
				found(i, len(name)+1)
			}
		case isOption:
			if option = arg; arg == "-" || arg == "--" || slices.Contains(s.Switches, arg) {
				option = ""
			}
		case slices.Contains(s.Lists, option):
			if isSentence(arg) && !strings.Contains(arg, "(") {
				found(i, 0)
			}
		case slices.Contains(s.Options, option), isSentence(arg):
			found(i, 0)
			option, sawPrompt = "", true
		case option != "":
			option = ""
		case slices.Contains(s.OtherCommands, arg) && !sawPrompt:
			return
		case len(s.Switches) > 0 && !slices.Contains(s.Commands, arg):
			found(i, 0)
			sawPrompt = true
		}
	}
}

// isSentence tells words from a path, JSON or a setting that has a space in it.
func isSentence(arg string) bool {
	first, rest, _ := strings.Cut(strings.TrimSpace(arg), " ")
	isData := strings.ContainsAny(first, "{[/=") || strings.HasPrefix(rest, "=")
	return rest != "" && !isData
}
