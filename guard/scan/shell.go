package scan

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/acrec/acrec/guard/shell"
)

// A function is followed this often with the same arguments. Past maxVariants
// different ones, its arguments count as unknown.
const (
	maxRepeats  = 2
	maxVariants = 64
)

// A shellWalker walks every branch of a script.
type shellWalker struct {
	*scanner
	vars      variables
	functions map[string]*syntax.Stmt
	declared  []*syntax.Stmt
	followed  map[*syntax.Stmt]map[string]int // calls, by their arguments
	aliases   map[string]string
	branches  int // how many conditions stand above the statement at hand
	loops     int

	exported   map[string]bool
	exportsAll bool
	// doubtful holds the functions that may not be defined, so that the program of that name runs.
	doubtful map[string]bool
	// hazards holds, for each function, what hazard returned at the calls past maxRepeats.
	hazards map[*syntax.Stmt][]string
	folders [][]expand.Variable // those that popd returns to
	atExit  []func()
	// undo holds, for each scope that is being walked, the earlier values of the variables that it has set.
	undo []variables
	// locals restore the variables that the function at hand declared as its own.
	locals      []func()
	assignments int
	// mayHaveLeft means that a return, break or continue has been met, and mayHaveReturned that one was a return.
	mayHaveLeft, mayHaveReturned bool
}

// newShell begins with the variables that the shell around it exports.
func newShell(s *scanner) *shellWalker {
	sh := &shellWalker{
		scanner: s, vars: variables{}, aliases: map[string]string{}, exported: map[string]bool{"HOME": true, "TMPDIR": true},
		functions: map[string]*syntax.Stmt{}, followed: map[*syntax.Stmt]map[string]int{},
		doubtful: map[string]bool{}, hazards: map[*syntax.Stmt][]string{},
	}
	sh.set(folderKey, scalar(s.cwd))
	sh.setParams(nil)
	if len(s.arguments) > 0 {
		sh.set("0", scalar(s.arguments[0]))
		sh.setParams(s.arguments[1:])
		s.arguments = nil
	}
	if outer := s.shell; outer != nil {
		for name := range outer.exported {
			sh.vars[name], sh.exported[name] = outer.vars[name], true
		}
	}
	for name, values := range s.passed {
		sh.vars[name], sh.exported[name] = values, true
	}
	return sh
}

func (sh *shellWalker) run(source string) {
	defer func(cwd string, outer *shellWalker, passed variables) {
		sh.cwd, sh.shell, sh.passed = cwd, outer, passed
	}(sh.cwd, sh.shell, sh.passed)
	sh.shell, sh.passed = sh, nil
	sh.source(source)
	sh.exit()
	for i := 0; i < len(sh.declared); i++ { // a body may declare more
		if body := sh.declared[i]; sh.followed[body] == nil {
			sh.call(body, nil, unknown)
		}
	}
}

func (sh *shellWalker) source(source string) {
	file, err := shell.Parse(source)
	if err == nil {
		sh.list(file.Stmts, unknown)
		return
	}
	if at, ok := errors.AsType[syntax.ParseError](err); ok {
		sh.at(int(at.Pos.Line()))
	}
	sh.report(Unparsed, "not valid shell: %v", err)
}

// stmt, like the methods below, takes stdin and returns stdout.
func (sh *shellWalker) stmt(stmt *syntax.Stmt, in string) string {
	if !sh.step() {
		return ""
	}
	sh.at(int(stmt.Pos().Line()))
	in, targets := sh.redirect(stmt.Redirs, in)
	var out string
	if stmt.Background {
		sh.apart(func() { out = sh.compound(stmt.Cmd, in) })
	} else {
		out = sh.compound(stmt.Cmd, in)
	}
	if stmt.Cmd == nil {
		out = in // $(<file)
	}
	for _, target := range targets {
		sh.at(int(stmt.Pos().Line()))
		sh.inEachFolder(func() { sh.write(target, out) })
	}
	if len(targets) > 0 {
		return ""
	}
	return out
}

// redirect returns a statement's input, and the files that take its output.
func (sh *shellWalker) redirect(redirects []*syntax.Redirect, in string) (_ string, targets []string) {
	for _, r := range redirects {
		names := sh.texts(r.Word, expand.Literal)
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			in = sh.document(r)
		case syntax.WordHdoc:
			in = strings.Join(names, "\n")
		case syntax.RdrIn, syntax.RdrInOut:
			in = ""
			for _, name := range names {
				sh.checkSocketFile(name, "")
				in = limitLength(in + sh.content(name))
			}
		default:
			targets = append(targets, sh.redirectOutput(r, names)...)
			if r.Op == syntax.RdrOut {
				defer delete(sh.files, sh.resolve(names[0]))
			}
		}
	}
	return in, targets
}

// redirectOutput returns the files that take a statement's stdout. It checks those that take another descriptor.
func (sh *shellWalker) redirectOutput(r *syntax.Redirect, names []string) []string {
	if r.N == nil || r.N.Value == "1" {
		return names
	}
	for _, name := range names {
		sh.checkSocketFile(name, "")
		sh.checkWrite(name)
	}
	return nil
}

func (s *scanner) write(name, text string) {
	s.checkSocketFile(name, text)
	s.checkWrite(name)
	if name != "/dev/null" {
		name = s.resolve(name)
		s.files[name] = limitLength(s.files[name] + text)
	}
}

// checkSocketFile checks a path that bash turns into a connection.
func (s *scanner) checkSocketFile(name, sent string) {
	if within(name, "/dev/tcp") || within(name, "/dev/udp") {
		s.checkConnection(name[:len("/dev/tcp")], name[len("/dev/tcp/"):], sent)
	}
}

func (sh *shellWalker) compound(command syntax.Command, in string) string {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		return sh.simple(c, in)
	case *syntax.Block:
		return sh.list(c.Stmts, in)
	case *syntax.Subshell:
		return sh.subshell(c.Stmts, in)
	case *syntax.BinaryCmd:
		return sh.binary(c, in)
	case *syntax.FuncDecl:
		if c.Name != nil {
			sh.functions[c.Name.Value], sh.doubtful[c.Name.Value] = c.Body, len(sh.undo) > 0
		}
		sh.declared = append(sh.declared, c.Body)
	case *syntax.DeclClause:
		return sh.declare(c)
	case *syntax.IfClause:
		return sh.ifClause(c, in)
	case *syntax.CaseClause:
		return sh.caseClause(c, in)
	case *syntax.ForClause:
		sh.loopVariable(c.Loop)
		return sh.loop(func() string { return sh.list(c.Do, in) })
	case *syntax.WhileClause:
		return sh.loop(func() string { return sh.list(slices.Concat(c.Cond, c.Do), in) })
	default:
		return sh.statementsIn(c, in)
	}
	return ""
}

func (sh *shellWalker) simple(c *syntax.CallExpr, in string) string {
	// In `HOME=/tmp/x rm -r ~`, the words are expanded first, and the assignment lasts for that command alone.
	commands, given := sh.fields(c.Args), variables{}
	for _, assign := range c.Assigns {
		if len(c.Args) > 0 {
			defer sh.restoring(assign.Name.Value)()
		}
		sh.assign(assign)
		given[assign.Name.Value] = sh.vars[assign.Name.Value]
	}
	defer sh.passOn(given)()
	var outs []string
	var alternatives []func()
	for _, argv := range commands {
		alternatives = append(alternatives, func() {
			sh.at(int(c.Pos().Line()))
			outs = append(outs, sh.dispatch(argv, in))
		})
	}
	if len(alternatives) == 1 {
		alternatives[0]()
	} else {
		sh.oneOf(alternatives...)
	}
	outs = slices.Compact(outs)
	if len(outs) == 1 {
		return outs[0]
	}
	return derived(outs...)
}

func (sh *shellWalker) dispatch(argv []string, in string) (out string) {
	if len(argv) == 0 {
		return ""
	}
	if alias, ok := sh.aliases[argv[0]]; ok {
		sh.command(append(strings.Fields(alias), argv[1:]...), in)
	}
	if body, ok := sh.functions[argv[0]]; ok {
		if sh.doubtful[argv[0]] {
			sh.command(argv, in)
		}
		return sh.call(body, argv[1:], in)
	}
	if inner := behindPrefix(argv); sh.builtin(inner[0], inner[1:], in) {
		return ""
	}
	if sh.scripts > 1 && !isKnown(argv[0]) && isBlank(argv[0]) {
		sh.report(Execution, "a shell runs text that is not known")
	}
	sh.inEachFolder(func() { out = sh.command(argv, in) })
	return out
}

// behindPrefix returns the `cd ..` of `builtin cd ..` or `command cd ..`, which still changes this shell.
func behindPrefix(argv []string) []string {
	for len(argv) > 1 && among(argv[0], "builtin command -p --") {
		argv = argv[1:]
	}
	return argv
}

// call follows a call into a function's body.
func (sh *shellWalker) call(body *syntax.Stmt, args []string, in string) string {
	if sh.followed[body] == nil {
		sh.followed[body] = map[string]int{}
	}
	if len(sh.followed[body]) > maxVariants {
		args, in = nil, derived(in)
	}
	key := strings.Join(args, "\x00") + in
	sh.followed[body][key]++
	if sh.calls >= maxDepth || sh.followed[body][key] > maxRepeats && !sh.hasNewHazard(body) {
		return derived(in)
	}
	defer func(line int) { sh.line, sh.calls = line, sh.calls-1 }(sh.line)
	defer sh.restoring(paramsKey)()
	sh.setParams(args)
	sh.calls++
	return sh.inFunction(body, in)
}

// hasNewHazard reports whether a repeated call has a folder or a dangerous variable that the earlier ones had not.
func (sh *shellWalker) hasNewHazard(body *syntax.Stmt) bool {
	seen := sh.hazards[body]
	if len(seen) >= maxVariants {
		return false
	}
	hazard := sh.hazard()
	sh.hazards[body] = append(seen, hazard)
	return !slices.Contains(seen, hazard)
}

func (sh *shellWalker) hazard() string {
	parts := []string{sh.cwd}
	for name, values := range sh.vars {
		for _, value := range values {
			if name == "HOME" || sh.isHazard(value) {
				parts = append(parts, name+"="+value.Str)
			}
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x00")
}

func (sh *shellWalker) inFunction(body *syntax.Stmt, in string) string {
	locals, left, returned := sh.locals, sh.mayHaveLeft, sh.mayHaveReturned
	sh.locals, sh.mayHaveLeft, sh.mayHaveReturned = nil, false, false
	out := sh.stmt(body, in)
	for _, restore := range slices.Backward(sh.locals) {
		restore()
	}
	sh.locals, sh.mayHaveLeft, sh.mayHaveReturned = locals, left, returned
	return out
}

// builtin handles the commands that change the shell itself.
func (sh *shellWalker) builtin(name string, args []string, in string) bool {
	switch name {
	case "cd", "pushd":
		if name == "pushd" {
			sh.folders = append(slices.Clip(sh.folders), sh.workingFolders())
		}
		sh.changeFolder(append(operands(args, ""), home)[0])
	case "exit":
		sh.set(folderKey) // what follows is not reached from this folder
	case "return", "break", "continue":
		sh.mayHaveLeft, sh.mayHaveReturned = true, sh.mayHaveReturned || name == "return"
	case "unset":
		for _, function := range args {
			sh.doubtful[function] = true
		}
		for _, variable := range operands(args, "-f") {
			if hasOption(args, "n", "") {
				sh.set(referenceKey + variable)
			} else {
				sh.store(variable, unset(variable)...)
			}
		}
	case "popd":
		sh.set(folderKey, scalar(unknown))
		if last := len(sh.folders) - 1; last >= 0 && len(args) == 0 {
			sh.set(folderKey, sh.folders[last]...)
			sh.folders = sh.folders[:last]
		}
	case "printf":
		if len(args) < 3 || args[0] != "-v" {
			return false
		}
		sh.store(args[1], scalar(printf(args[2], args[3:])))
	case "eval":
		sh.eval(strings.Join(args, " "))
	case "trap":
		sh.trap(operands(args, ""))
	case "alias":
		for _, arg := range args {
			name, text, _ := strings.Cut(arg, "=")
			sh.aliases[name] = text
		}
	case "read", "mapfile", "readarray":
		sh.readInto(name, operands(args, "-p -d -n -t -u"), in)
	case "shift":
		sh.shift(args)
	case "set":
		if options, _ := shell.LeadingOptions(args, "-o"); hasOption(options, "a", "") || slices.Contains(options, "allexport") {
			sh.exportsAll = true
		}
		if i := slices.Index(args, "--"); i >= 0 {
			sh.setParams(args[i+1:])
		}
		return len(args) > 0
	default:
		return false
	}
	return true
}

// trap walks a handler as things stand now, and one for the shell's exit again as they stand then.
func (sh *shellWalker) trap(args []string) {
	line := sh.line
	handler := func() {
		sh.at(line)
		sh.apart(func() { sh.inSameShell(firstOf(args)) })
	}
	if handler(); anyAmong(args, "EXIT exit 0") {
		sh.atExit = append(sh.atExit, handler)
	}
}

func (sh *shellWalker) exit() {
	for _, handler := range sh.atExit {
		handler()
	}
}

func (sh *shellWalker) eval(text string) {
	if isKnown(text) {
		sh.inSameShell(text)
	} else {
		sh.checkEval("eval", Shell, derived(text))
	}
}

// inSameShell walks text that this same shell will run, as eval and trap do.
func (sh *shellWalker) inSameShell(text string) { sh.nested(func() { sh.source(text) }) }
