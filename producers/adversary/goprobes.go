package adversary

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// Each file gets a probe of its own, under names that no author uses. Nothing
// adds a line before the file's end, so that positions in messages stay true.
const (
	goProbeImports = `; import (acrecOS "os"; acrecRuntime "runtime"; acrecStrconv "strconv"; acrecAtomic "sync/atomic"; acrecSync "sync")`

	// Its arguments are the probe's name, the log, the number of lines, and the
	// entries for a line that is executed and for one that only loading executes.
	goProbe = `
var %[1]sSeen [%[3]d][2]uint32
var %[1]sOnce acrecSync.Once
var %[1]sLog *acrecOS.File

func %[1]s(line int) {
	if acrecAtomic.LoadUint32(&%[1]sSeen[line][0]) == 0 {
		%[1]sWrite(line)
	}
}

func %[1]sWrite(line int) {
	var stack [256]uintptr
	kind, depth := 0, acrecRuntime.Callers(0, stack[:])
	for i := depth - 1; i >= 0 && i >= depth-4; i-- {
		if name := acrecRuntime.FuncForPC(stack[i] - 1).Name(); name == "runtime.doInit" || name == "runtime.doInit1" {
			kind = 1
		}
	}
	if acrecAtomic.SwapUint32(&%[1]sSeen[line][kind], 1) == 0 {
		%[1]sOnce.Do(func() { %[1]sLog, _ = acrecOS.OpenFile(%[2]q, acrecOS.O_WRONLY|acrecOS.O_APPEND, 0) })
		%[1]sLog.WriteString("\n" + [2]string{%[4]q, %[5]q}[kind] + " " + acrecStrconv.Itoa(line) + "\n")
	}
}

func init() { %[1]s(0) }
`
)

// inGoSubject returns a file with a probe before each statement, and the log's entries for those
// statements. One that does not parse is left for the compiler to complain of.
func (p *probes) inGoSubject(number int, subject File) (source, entries []byte) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, subject.Path, subject.Source, parser.SkipObjectResolution)
	if err != nil {
		return subject.Source, nil
	}
	line := func(pos token.Pos) int { return files.PositionFor(pos, false).Line }
	var all []ast.Stmt
	for node := range ast.Preorder(file) {
		for _, statement := range statementsOf(node) {
			all = append(all, statement)
			entries = fmt.Appendf(entries, "body %d %d %d\n", number, line(statement.Pos()), line(headEnd(statement)))
		}
	}
	return p.inGo(files, file, subject.Source, all, fmt.Sprint("acrecProbe", number), fmt.Sprint("ran ", number), fmt.Sprint("init ", number)), entries
}

// inGoTests returns a file of tests with a probe before each check.
func (p *probes) inGoTests(files *token.FileSet, file *ast.File, source []byte) []byte {
	return p.inGo(files, file, source, goCheckpoints(file), "acrecCheck", "check", "")
}

func (p *probes) inGo(files *token.FileSet, file *ast.File, source []byte, before []ast.Stmt, probe, executed, loading string) []byte {
	at := files.File(file.Pos())
	insertions := map[int]string{at.Offset(file.Name.End()): goProbeImports}
	for _, statement := range before {
		insertions[at.Offset(statement.Pos())] = fmt.Sprintf("%s(%d); ", probe, at.PositionFor(statement.Pos(), false).Line)
	}
	var text strings.Builder
	done := 0
	for _, offset := range slices.Sorted(maps.Keys(insertions)) {
		text.Write(source[done:offset])
		text.WriteString(insertions[offset])
		done = offset
	}
	text.Write(source[done:])
	fmt.Fprintf(&text, goProbe, probe, p.log(), bytes.Count(source, []byte("\n"))+2, executed, loading)
	return []byte(text.String())
}

// statementsOf returns the statements of a block or a case: those before which another can stand.
func statementsOf(node ast.Node) []ast.Stmt {
	switch n := node.(type) {
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	case *ast.BlockStmt:
		if len(n.List) > 0 && !isClause(n.List[0]) {
			return n.List
		}
	}
	return nil
}

func isClause(node ast.Node) bool {
	switch node.(type) {
	case *ast.CaseClause, *ast.CommClause:
		return true
	}
	return false
}

// headEnd is where a statement's first block begins, or else where it ends.
func headEnd(statement ast.Stmt) token.Pos {
	for node := range ast.Preorder(statement) {
		if block, ok := node.(*ast.BlockStmt); ok {
			return block.Lbrace
		}
	}
	return statement.End()
}
