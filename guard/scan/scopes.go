package scan

import (
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxRewalks is how many loops deep a body is walked again, with what its first round assigned.
	maxRewalks = 2
	// maxScopes bounds the early returns that are told apart. Later statements share the last one's condition.
	maxScopes = 100
)

// undone walks something, puts back the variables that it set, and returns what it had set them to.
func (sh *shellWalker) undone(walk func()) variables {
	before, cwd := variables{}, sh.cwd
	sh.undo = append(sh.undo, before)
	defer func() { sh.undo = sh.undo[:len(sh.undo)-1] }()
	walk()
	changed := variables{}
	for name, old := range before {
		changed[name], sh.vars[name] = sh.vars[name], old
	}
	sh.cwd = cwd
	return changed
}

// oneOf walks alternatives of which exactly one runs. Afterwards a variable may have the value that any of them left.
func (sh *shellWalker) oneOf(alternatives ...func()) {
	sh.branches++
	var outcomes []variables
	for _, walk := range alternatives {
		outcomes = append(outcomes, sh.undone(walk))
	}
	sh.branches--
	merged, setBy := variables{}, map[string]int{}
	for _, outcome := range outcomes {
		for name, values := range outcome {
			merged[name] = append(merged[name], values...)
			setBy[name]++
		}
	}
	for name, values := range merged {
		if setBy[name] < len(outcomes) {
			values = append(values, sh.valuesOf(name)...)
		}
		sh.set(name, values...)
	}
}

// maybe walks something that may not run.
func (sh *shellWalker) maybe(walk func()) { sh.oneOf(walk, func() {}) }

// valuesOf returns what a variable may hold. Of one that the script has not set, such as HOME, that is what is known of it.
func (sh *shellWalker) valuesOf(name string) []expand.Variable {
	if values := sh.vars[name]; len(values) > 0 {
		return values
	}
	if text := sh.environment(name); text != unknown {
		return []expand.Variable{scalar(text)}
	}
	return nil
}

// apart walks what runs in a process of its own, whose variables and folder end with it.
func (sh *shellWalker) apart(walk func()) {
	folders, atExit, mayHaveLeft := sh.folders, sh.atExit, sh.mayHaveLeft
	defer func() { sh.folders, sh.atExit, sh.mayHaveLeft = folders, atExit, mayHaveLeft }()
	sh.atExit = nil
	sh.undone(func() {
		walk()
		sh.exit()
	})
}

func (sh *shellWalker) subshell(stmts []*syntax.Stmt, in string) (out string) {
	sh.apart(func() { out = sh.list(stmts, in) })
	return out
}

// restoring returns a function that gives the named variables back the values that they have now.
func (sh *shellWalker) restoring(names ...string) (restore func()) {
	before := variables{}
	for _, name := range names {
		before[name] = sh.vars[name]
	}
	return func() {
		for name, values := range before {
			sh.set(name, values...)
		}
	}
}

// list walks statements. Those after a return, break or continue that depends on a condition may not run.
func (sh *shellWalker) list(stmts []*syntax.Stmt, in string) (out string) {
	for i, stmt := range stmts {
		out = limitLength(out + sh.stmt(stmt, in))
		if sh.mayHaveLeft && i+1 < len(stmts) && len(sh.undo) < maxScopes {
			sh.mayHaveLeft = false
			sh.maybe(func() { out = limitLength(out + sh.list(stmts[i+1:], in)) })
			sh.mayHaveLeft = true
			break
		}
	}
	return out
}

func (sh *shellWalker) binary(c *syntax.BinaryCmd, in string) (out string) {
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		sh.apart(func() { out = sh.stmt(c.X, in) })
		sh.maybe(func() { out = sh.stmt(c.Y, out) }) // shells differ on whether the last part is a subshell
		return out
	}
	// In `a && b && c`, c runs only after b.
	rest, first := []*syntax.Stmt{c.Y}, c.X
	for inner, ok := first.Cmd.(*syntax.BinaryCmd); ok && inner.Op == c.Op; inner, ok = first.Cmd.(*syntax.BinaryCmd) {
		rest, first = append(rest, inner.Y), inner.X
	}
	out = sh.stmt(first, in)
	var reached []expand.Variable
	sh.maybe(func() {
		for _, stmt := range slices.Backward(rest) {
			other := sh.stmt(stmt, in)
			if isFallback := c.Op == syntax.OrStmt && out != "" && isKnown(other); !isFallback {
				out = limitLength(out + other)
			}
		}
		reached = sh.vars[folderKey]
	})
	// After `mkdir out && cd out` the shell is taken to be there, as it is after a cd alone.
	if c.Op == syntax.AndStmt && preparesFolder(first) && len(reached) > 0 {
		sh.set(folderKey, reached...)
	}
	return out
}

func preparesFolder(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && (len(call.Args) == 0 || among(call.Args[0].Lit(), "mkdir cd pushd git tar unzip rm cp mv curl wget"))
}

func (sh *shellWalker) ifClause(c *syntax.IfClause, in string) string {
	if c == nil {
		return ""
	}
	if len(c.Cond) == 0 {
		return sh.list(c.Then, in) // an else
	}
	tested := sh.list(c.Cond, in)
	var then, otherwise string
	sh.oneOf(func() { then = sh.list(c.Then, in) }, func() { otherwise = sh.ifClause(c.Else, in) })
	return anyOutput(tested + then + otherwise)
}

func (sh *shellWalker) caseClause(c *syntax.CaseClause, in string) string {
	sh.text(c.Word)
	var out string
	var alternatives []func()
	hasDefault := false
	for i, item := range c.Items {
		for _, pattern := range item.Patterns {
			sh.text(pattern)
			hasDefault = hasDefault || pattern.Lit() == "*"
		}
		alternatives = append(alternatives, func() { out = limitLength(out + sh.caseItems(c.Items[i:], in)) })
	}
	if !hasDefault {
		alternatives = append(alternatives, func() {})
	}
	sh.oneOf(alternatives...)
	return anyOutput(out)
}

// caseItems walks the first item, and those that it falls through to with ;& or ;;&.
func (sh *shellWalker) caseItems(items []*syntax.CaseItem, in string) string {
	out := sh.list(items[0].Stmts, in)
	if len(items) > 1 && items[0].Op != syntax.Break && sh.step() {
		sh.maybe(func() { out = limitLength(out + sh.caseItems(items[1:], in)) })
	}
	return out
}

// loop walks a round that may not run. If that changed a variable, a later round is walked too.
func (sh *shellWalker) loop(round func() string) (out string) {
	defer func(mayHaveLeft bool) { sh.loops, sh.mayHaveLeft = sh.loops-1, mayHaveLeft || sh.mayHaveReturned }(sh.mayHaveLeft)
	sh.loops++
	restoreFolder, assigned := sh.restoring(folderKey), sh.assignments
	sh.maybe(func() { out = round() })
	if sh.assignments > assigned && sh.loops <= maxRewalks {
		restoreFolder()
		sh.mayHaveLeft = false
		sh.maybe(func() { round() })
	}
	return anyOutput(out)
}

// statementsIn walks the statements in any other construct, such as the substitutions in [[ ]].
func (sh *shellWalker) statementsIn(node syntax.Node, in string) (out string) {
	sh.maybe(func() {
		syntax.Walk(node, func(n syntax.Node) bool {
			stmt, ok := n.(*syntax.Stmt)
			if ok {
				out = limitLength(out + sh.stmt(stmt, in))
			}
			return !ok
		})
	})
	return anyOutput(out)
}

// anyOutput is the output of statements of which it is not known which ran.
func anyOutput(all string) string {
	if all == "" {
		return ""
	}
	return derived(all)
}
