package shell

import (
	"path"
	"slices"
	"strings"
)

// A wrapper is a program that runs the rest of its arguments.
type wrapper struct {
	names     string
	withValue string // the options that take a value
	operands  int    // how many come before the command
}

// environmentTools run a command that follows the word "run".
const environmentTools = "uv poetry pipenv pdm hatch conda mamba micromamba"

// packageTools run a command that follows the word "exec".
const packageTools = "bundle npm pnpm yarn rbenv pyenv asdf"

var wrappers = []wrapper{
	{names: "sudo doas pkexec run0", withValue: "-u -g -h -p -C -D -R -T -U --user --group"},
	{names: "env", withValue: "-u -C --unset --chdir"},
	{names: "command builtin nohup setsid busybox toybox unbuffer chronic fakeroot eatmydata npx"},
	{names: "valgrind prlimit numactl setpriv dbus-run-session catchsegv linux32 linux64 torsocks caffeinate"},
	{names: "proxychains proxychains4", withValue: "-f"},
	{names: "unshare", withValue: "-R -w -S -G --root --wd --setuid --setgid --map-user --map-group --propagation"},
	{names: "nsenter", withValue: "-t -S -G --target --setuid --setgid"},
	{names: "systemd-run", withValue: "-p -u -E --property --unit --setenv --uid --gid --slice --description --working-directory"},
	{names: "xvfb-run", withValue: "-n -s -e -f --server-num --server-args"},
	{names: "parallel", withValue: "-n -s -j --jobs --max-args"},
	{names: "exec", withValue: "-a"},
	{names: "time", withValue: "-f -o"},
	{names: "nice ionice watch", withValue: "-n -c --adjustment --class --classdata --interval"},
	{names: "stdbuf strace ltrace", withValue: "-i -o -e -s -p -E -P"},
	{names: "xargs", withValue: "-I -n -P -d -L -s -a -E -J --max-args --max-procs --delimiter --max-chars --arg-file"},
	{names: "timeout", withValue: "-s -k --signal --kill-after", operands: 1},
	{names: "flock", withValue: "-w -E --timeout --wait", operands: 1},
	{names: "taskset chrt chroot setarch faketime", operands: 1},
	{names: environmentTools},
}

// Unwrap splits a command such as `sudo -u bob rm a` into the wrapper's options
// and the command that it runs. It reports false for any other program.
func Unwrap(argv []string) (options, command []string, ok bool) {
	i := slices.IndexFunc(wrappers, func(w wrapper) bool { return OneOf(path.Base(argv[0]), w.names) })
	if len(argv) > 2 && argv[1] == "exec" && OneOf(path.Base(argv[0]), packageTools) {
		options, command = LeadingOptions(argv[2:], "-p -w --package --workspace")
		return options, command, true
	}
	if i < 0 {
		return nil, nil, false
	}
	options, command = LeadingOptions(argv[1:], wrappers[i].withValue)
	command = command[min(wrappers[i].operands, len(command)):]
	if len(command) > 0 && command[0] == "run" {
		_, command = LeadingOptions(command[1:], "-n -p --name --prefix --python --with")
	}
	for len(command) > 0 && isAssignment(command[0]) {
		command = command[1:]
	}
	return options, command, true
}

func isAssignment(word string) bool {
	name, _, ok := strings.Cut(word, "=")
	return ok && !strings.Contains(name, " ")
}

// Started returns the commands that a command spells out and runs: the `rm a` of
// `X=1 rm a`, `sudo rm a`, `sh -c 'rm a'` or `find . -exec rm a ;`.
func Started(argv []string) [][]string {
	if len(argv) == 0 {
		return nil
	}
	if isAssignment(argv[0]) {
		return [][]string{argv[1:]}
	}
	if i, ok := ScriptIndex(argv); ok {
		return Arguments(argv[i])
	}
	name := path.Base(argv[0])
	switch name {
	case "eval":
		return Arguments(strings.Join(argv[1:], " "))
	case "su", "runuser":
		if i := slices.Index(argv[:len(argv)-1], "-c"); i >= 0 {
			return Arguments(argv[i+1])
		}
	case "find":
		return startedByFind(argv)
	}
	options, command, ok := Unwrap(argv)
	onlyLooksUp := name == "command" && len(options) > 0 && options[0] != "-p"
	hasOwnCommands := OneOf(name, environmentTools) && !slices.Contains(argv, "run") // as in `uv pip list`
	if !ok || onlyLooksUp || hasOwnCommands {
		return nil
	}
	return [][]string{command}
}

func startedByFind(argv []string) (commands [][]string) {
	start := 0
	for i, arg := range argv {
		if start == 0 && OneOf(arg, "-exec -execdir -ok -okdir") {
			start = i + 1
		} else if start > 0 && OneOf(arg, "; +") {
			commands, start = append(commands, argv[start:i]), 0
		}
	}
	return commands
}

// Arguments returns each simple command of a script as text, and none if it cannot be parsed.
func Arguments(script string) (all [][]string) {
	commands, _ := Commands(script)
	for _, words := range commands {
		argv := make([]string, len(words))
		for i, word := range words {
			argv[i] = word.Text
		}
		all = append(all, argv)
	}
	return all
}

// TakesNext reports whether an option's value is the next argument. In a bundle
// such as -sSo, the first letter that takes a value ends the bundle.
func TakesNext(option, withValue string) bool {
	if strings.HasPrefix(option, "--") {
		return OneOf(option, withValue)
	}
	for i, letter := range option[1:] {
		if OneOf("-"+string(letter), withValue) {
			return i == len(option)-2
		}
	}
	return false
}

// LeadingOptions splits arguments at the first operand.
func LeadingOptions(args []string, withValue string) (options, rest []string) {
	i := 0
	for ; i < len(args) && len(args[i]) > 1 && args[i][0] == '-'; i++ {
		if args[i] == "--" {
			return args[:i], args[i+1:]
		}
		if TakesNext(args[i], withValue) && i+1 < len(args) {
			i++
		}
	}
	return args[:i], args[i:]
}

// OneOf reports whether word is in a list that spaces separate, such as "cp mv rm".
func OneOf(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}
