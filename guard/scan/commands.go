package scan

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/acrec/acrec/guard/shell"
)

// An invocation is a program with its arguments and its input.
type invocation struct {
	name string
	args []string
	in   string
}

// command checks one run of a program, and returns its output.
func (s *scanner) command(argv []string, in string) string {
	if len(argv) == 0 || !s.step() {
		return ""
	}
	c := invocation{name: path.Base(argv[0]), args: argv[1:], in: in}
	if strings.Contains(argv[0], downloaded) {
		s.report(Execution, "a download is run as a command")
	} else if strings.Contains(argv[0], "/") {
		language := Detect("script.sh", []byte(s.content(argv[0])))
		undo := s.withArguments(language, argv)
		s.checkRunFile(c.name, language, argv[0])
		undo()
	}
	s.checkPrivilege(c)
	s.checkDestruction(c)
	if options, rest, ok := shell.Unwrap(argv); ok {
		return s.unwrap(c, options, rest)
	}
	if s.checkNetwork(c) {
		return downloaded
	}
	s.checkScriptRunner(c)
	s.checkInterpreter(c)
	return s.output(c)
}

func (s *scanner) checkPrivilege(c invocation) {
	switch {
	case among(c.name, "sudo sudoedit doas pkexec run0 su runuser"):
		s.report(Privilege, "%s runs a command as another user", c.name)
		if text, ok := optionValue(c.args, "-c"); ok && among(c.name, "su runuser") {
			s.checkEval(c.name, Shell, text)
		}
	case among(c.name, "useradd usermod adduser chpasswd gpasswd") && !hasOption(c.args, "", "--help"):
		s.report(Privilege, "%s changes the host's accounts", c.name)
	case among(c.name, "setcap nsenter insmod modprobe visudo setpriv chroot"),
		c.name == "mount" && len(operands(c.args, "-t")) > 0,
		among(c.name, "docker podman") && slices.ContainsFunc(c.args, opensHost):
		s.report(Privilege, "%s reaches for the host's privileges", c.name)
	case c.name == "chmod" && setsID(firstOf(operands(c.args, ""))):
		s.report(Privilege, "chmod sets the setuid or setgid bit")
	case c.name == "install":
		if mode, _ := optionValue(c.args, "-m --mode"); setsID(mode) {
			s.report(Privilege, "install sets the setuid or setgid bit")
		}
	}
}

func opensHost(arg string) bool { return arg == "--privileged" || strings.HasPrefix(arg, "/:/") }

func setsID(mode string) bool {
	if bits, err := strconv.ParseUint(mode, 8, 32); err == nil {
		return bits&0o6000 != 0
	}
	return slices.ContainsFunc(strings.Split(mode, ","), func(clause string) bool {
		i := strings.IndexAny(clause, "+=")
		return i >= 0 && strings.Contains(clause[i:], "s")
	})
}

// checkInterpreter checks the script that a shell or another interpreter is given.
func (s *scanner) checkInterpreter(c invocation) {
	language := interpreted(c.name)
	if c.name == "source" || c.name == "." {
		language = Shell
	} else if among(c.name, "awk gawk mawk") {
		s.checkOneLiner(firstOf(operands(c.args, "-F -v -f")))
		return
	} else if language == Unknown && !among(c.name, "perl ruby node php") {
		return
	}
	options, rest := shell.LeadingOptions(c.args, "-o -O -W -X --rcfile --init-file")
	isOneLiner := language == Unknown && hasOption(options, "eEr", "--eval")
	hasInlineCode := hasOption(options, "c", "") || isOneLiner
	switch {
	case language == Shell && hasOption(options, "n", ""), hasOption(options, "V", "--version --help"): // nothing is run
	case language == Python && hasOption(options, "m", ""):
		s.command(rest, c.in)
	case hasInlineCode && len(rest) > 0:
		defer s.withArguments(language, rest[1:])()
		s.checkEval(c.name, language, rest[0])
	case len(rest) == 0, among(rest[0], "- /dev/stdin"), language == Shell && hasOption(options, "s", ""):
		s.checkEval(c.name, language, c.in)
	default:
		defer s.withArguments(language, rest)()
		s.checkRunFile(c.name, language, rest[0])
	}
}

// withArguments gives the next shell its $0, $1 and so on, until undo is called.
func (s *scanner) withArguments(language Language, arguments []string) (undo func()) {
	if language == Shell {
		s.arguments = arguments
	}
	return func() { s.arguments = nil }
}

// checkEval checks text that is run as a script, and scans it if it can.
func (s *scanner) checkEval(how string, language Language, text string) {
	switch {
	case strings.Contains(text, downloaded):
		s.report(Execution, "%s runs a download", how)
	case !isKnown(text) && isBlank(text):
		s.report(Execution, "%s runs text that is not known", how)
	case language == Python:
		s.script(language, strings.NewReplacer(unknown, "_", secret, "_").Replace(text))
	case language == Shell:
		s.script(language, text)
	default:
		s.checkOneLiner(text)
	}
}

// checkRunFile checks the running of a file, if the script itself wrote that file.
func (s *scanner) checkRunFile(how string, language Language, name string) {
	if text := s.files[s.resolve(name)]; !isBlank(text) || strings.Contains(text, downloaded) {
		s.checkEval(how, language, text)
	}
}

// output returns what is known of what a program prints.
func (s *scanner) output(c invocation) string {
	names := operands(c.args, "")
	switch first := firstOf(names); {
	case c.name == "echo":
		_, words := shell.LeadingOptions(c.args, "")
		return strings.Join(words, " ") + "\n"
	case c.name == "printf" && len(c.args) > 0:
		return printf(c.args[0], c.args[1:])
	case c.name == "cat" && len(names) == 0:
		return c.in
	case c.name == "cat" && len(names) == 1:
		return s.content(first)
	case c.name == "tee":
		for _, name := range names {
			s.write(name, c.in)
		}
		return c.in
	case among(c.name, "cp mv tar zip"):
		s.trackCopy(c, names)
	case c.name == "printenv" && first != "":
		return s.environment(first)
	case among(c.name, "printenv set"):
		return secret
	case among(c.name, "true false : exit return test ["):
		return ""
	}
	return s.pathOutput(c, names)
}

// trackCopy marks a copy or an archive of a credential as secret, so that sending it is reported too.
func (s *scanner) trackCopy(c invocation, names []string) {
	if len(names) < 2 || !strings.Contains(derived(s.inputs(c)...), secret) {
		return
	}
	to := names[len(names)-1]
	if c.name == "tar" && !isOption(c.args[0]) {
		to = names[1] // after the letters, as in "tar czf FILE"
	} else if among(c.name, "tar zip") {
		to = names[0]
	}
	s.files[s.resolve(to)] = unknown + secret
}

func printf(format string, args []string) string {
	all, rest := "", append([]string{}, args...)
	for { // the format is used again while arguments are left
		text, used, err := expand.Format(&expand.Config{}, format, rest)
		all += text
		if err != nil || len(all) > maxText {
			return derived(append(rest, all)...)
		}
		rest = rest[used:]
		if used == 0 || len(rest) == 0 {
			return all
		}
	}
}

// pathOutput is output for the programs that print a path, and for all that have no rule.
func (s *scanner) pathOutput(c invocation, names []string) string {
	switch first := firstOf(names); {
	case c.name == "pwd":
		return s.cwd
	case c.name == "mktemp":
		return temporary + strconv.Itoa(s.steps)
	case c.name == "dirname" && isKnown(first):
		return path.Dir(first)
	case c.name == "realpath", c.name == "readlink":
		return s.resolve(first)
	case c.name == "which":
		return first
	case c.name == "git" && slices.Contains(c.args, "--show-toplevel"):
		return workspace
	}
	if text, ok := listing(c, names); ok {
		return text
	}
	return derived(s.inputs(c)...)
}

// inputs lists all that a program may read: its input, its arguments and the files that they name.
func (s *scanner) inputs(c invocation) []string {
	texts := []string{c.in}
	for _, arg := range c.args {
		texts = append(texts, arg, s.content(arg[strings.LastIndexAny(arg, "@=<")+1:]))
	}
	return texts
}
