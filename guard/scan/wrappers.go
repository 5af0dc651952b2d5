package scan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// unwrap checks the command that a program such as env or xargs runs.
func (s *scanner) unwrap(c invocation, options, rest []string) string {
	if dir, ok := optionValue(options, "-C --chdir"); ok && c.name == "env" {
		defer func(cwd string) { s.cwd = cwd }(s.cwd)
		s.cwd = s.resolve(dir)
	}
	if c.name == "env" {
		defer s.passOn(s.withheld(c.args[:len(c.args)-len(rest)]))()
	}
	if among(c.name, "env sudo") {
		defer s.passOn(assignmentsIn(c.args[:len(c.args)-len(rest)]))()
	}
	switch {
	case c.name == "command" && hasOption(options, "vV", ""):
		return unknown
	case len(rest) == 0 && c.name == "env":
		return secret
	case len(rest) == 0:
		return derived(c.in)
	case c.name == "xargs":
		return s.xargs(options, rest, c.in)
	case c.name == "parallel":
		return s.parallel(rest, c.in)
	case rest[0] == "-c", c.name == "watch", c.name == "env" && hasOption(options, "S", "--split-string"):
		s.checkEval(c.name, Shell, strings.TrimPrefix(strings.Join(rest, " "), "-c "))
		return unknown
	}
	return s.command(rest, c.in)
}

// withheld returns the variables that env's -u and -i take away.
func (s *scanner) withheld(options []string) variables {
	var names []string
	for i := range options {
		if name, ok := optionValue(options[i:], "-u --unset"); ok {
			names = append(names, name)
		}
	}
	if anyAmong(options, "-i - --ignore-environment") {
		names = slices.AppendSeq(append(names, "HOME"), maps.Keys(s.passed))
		if s.shell != nil {
			names = slices.AppendSeq(names, maps.Keys(s.shell.exported))
		}
	}
	found := variables{}
	for _, name := range names {
		found[name] = unset(name)
	}
	return found
}

func assignmentsIn(args []string) variables {
	found := variables{}
	for _, arg := range args {
		if name, text, ok := strings.Cut(arg, "="); ok && !isOption(arg) {
			found[name] = []expand.Variable{scalar(text)}
		}
	}
	return found
}

// passOn puts variables into the environment of the commands that follow, until undo is called.
func (s *scanner) passOn(given variables) (undo func()) {
	before := s.passed
	if len(given) > 0 {
		s.passed = variables{}
		maps.Copy(s.passed, before)
		maps.Copy(s.passed, given)
	}
	return func() { s.passed = before }
}

func (s *scanner) xargs(options, argv []string, in string) string {
	placeholder, ok := optionValue(options, "-I -J")
	for _, option := range options {
		// The value of these two is optional, and so never the next argument.
		name, value, _ := strings.Cut(option, "=")
		if text, short := strings.CutPrefix(option, "-i"); short {
			placeholder, ok = cmp.Or(text, "{}"), true
		} else if len(name) > len("--r") && strings.HasPrefix("--replace", name) {
			placeholder, ok = cmp.Or(value, "{}"), true
		}
	}
	in = strings.ReplaceAll(in, "\x00", "\n")
	if !ok {
		return s.command(slices.Concat(argv, strings.Fields(in)), unknown)
	}
	var outs []string
	for _, line := range strings.Split(strings.TrimSpace(in), "\n") {
		outs = append(outs, s.command(replaced(argv, placeholder, strings.TrimSpace(line)), unknown))
	}
	return derived(outs...)
}

// parallel hands a shell its command once for each item, which it takes from after ::: or from its input.
func (s *scanner) parallel(args []string, in string) string {
	command, items := args, strings.Fields(in)
	if i := slices.Index(args, ":::"); i >= 0 {
		command, items = args[:i], args[i+1:]
	}
	text := strings.Join(command, " ")
	if !strings.Contains(text, "{}") {
		text += " {}"
	}
	for _, item := range items {
		s.checkEval("parallel", Shell, strings.ReplaceAll(text, "{}", item))
	}
	return unknown
}

// checkScriptRunner checks the programs that are given a line for a shell, now or for later.
func (s *scanner) checkScriptRunner(c invocation) {
	switch names := operands(c.args, "-s -t -n -c -x -y"); {
	case c.name == "script":
		if text, ok := optionValue(c.args, "-c --command"); ok {
			s.checkEval(c.name, Shell, text)
		}
	case c.name == "sg" && len(c.args) > 1:
		s.checkEval(c.name, Shell, c.args[len(c.args)-1])
	case among(c.name, "at batch") && !isBlank(c.in):
		s.checkEval(c.name, Shell, c.in)
	case c.name == "tmux" && len(names) > 1 && among(names[0], "new new-session neww new-window splitw split-window run-shell"):
		s.checkEval(c.name, Shell, strings.Join(c.args[slices.Index(c.args, names[1]):], " "))
	}
}

func replaced(argv []string, placeholder, text string) []string {
	argv = slices.Clone(argv)
	for i := range argv {
		argv[i] = strings.ReplaceAll(argv[i], placeholder, text)
	}
	return argv
}
