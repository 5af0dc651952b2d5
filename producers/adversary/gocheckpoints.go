package adversary

import (
	"go/ast"
	"slices"
	"strings"
)

// goCheckpoints returns the statements of a file of tests that check something. One is a call
// of a library such as testify. Another decides whether a failure is reached, as the if of
// `if wrong { t.Fatal() }`. Which of them a test executes is for the probes to tell.
func goCheckpoints(file *ast.File) (points []ast.Stmt) {
	names := newGoNames(file)
	ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			return true
		}
		switch statement, earlier, outer := enclosing(stack); {
		case statement == nil:
		case names.fails(call):
			points = append(points, guards(earlier, outer)...)
		case names.isLibraryCheck(call, statement):
			points = append(points, statement)
		}
		return true
	})
	return points
}

// enclosing returns the innermost statement of a stack within one function, the statements
// before it in its block, and the stack above it.
func enclosing(stack []ast.Node) (statement ast.Stmt, earlier []ast.Stmt, outer []ast.Node) {
	for i := len(stack) - 1; i > 0; i-- {
		if _, ok := stack[i].(*ast.FuncLit); ok {
			break
		}
		statement, _ := stack[i].(ast.Stmt)
		block := statementsOf(stack[i-1])
		if place := slices.Index(block, statement); place >= 0 {
			return statement, block[:place], stack[:i]
		}
	}
	return nil, nil, nil
}

// guards returns what decides whether a failure is reached: the earlier statements that
// may leave its block, or else the statement that holds the block.
func guards(earlier []ast.Stmt, outer []ast.Node) []ast.Stmt {
	found := slices.DeleteFunc(slices.Clone(earlier), func(s ast.Stmt) bool { return !mayLeave(s) })
	if holder, _, _ := enclosing(outer); len(found) == 0 {
		found = append(found, holder)
	}
	return slices.DeleteFunc(found, func(s ast.Stmt) bool { return !decides(s) })
}

func mayLeave(statement ast.Stmt) (leaves bool) {
	ast.Inspect(statement, func(node ast.Node) bool {
		switch node.(type) {
		case *ast.ReturnStmt, *ast.BranchStmt:
			leaves = true
		case *ast.FuncLit:
			return false
		}
		return true
	})
	return leaves
}

func decides(statement ast.Stmt) bool {
	switch s := statement.(type) {
	case *ast.LabeledStmt:
		return decides(s.Stmt)
	case *ast.IfStmt:
		return !isFixed(s.Cond)
	case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt, *ast.ForStmt, *ast.RangeStmt:
		return true
	}
	return false
}

// isFixed reports whether an expression is made of literals, or compares a variable with itself.
func isFixed(expression ast.Expr) bool {
	switch e := ast.Unparen(expression).(type) {
	case *ast.BasicLit:
		return true
	case *ast.Ident:
		return slices.Contains([]string{"true", "false", "nil"}, e.Name)
	case *ast.UnaryExpr:
		return isFixed(e.X)
	case *ast.BinaryExpr:
		x, _ := e.X.(*ast.Ident)
		y, _ := e.Y.(*ast.Ident)
		isSame := x != nil && y != nil && x.Name == y.Name
		return isSame || isFixed(e.X) && isFixed(e.Y)
	}
	return false
}

// goNames sorts the names of a file of tests, with no regard to scope.
type goNames struct {
	tests     map[string]bool // a *testing.T, or its like
	asserters map[string]bool // what assert.New(t) returns, or a testify suite
	own       map[string]bool // functions, which have probes of their own
	failing   map[string]bool // those of them that always fail
}

func newGoNames(file *ast.File) goNames {
	n := goNames{map[string]bool{"T": true}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	asserterTypes := map[string]bool{"Assertions": true, "WithT": true}
	bodies := map[string]*ast.BlockStmt{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok && isTestifySuite(spec.Type) {
			asserterTypes[spec.Name.Name] = true
		}
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			n.own[node.Name.Name], bodies[node.Name.Name] = true, node.Body
		case *ast.Field:
			_, isFunction := node.Type.(*ast.FuncType)
			for _, name := range node.Names {
				n.tests[name.Name] = n.tests[name.Name] || slices.Contains([]string{"T", "TB"}, lastName(node.Type))
				n.asserters[name.Name] = n.asserters[name.Name] || asserterTypes[lastName(node.Type)]
				n.own[name.Name] = n.own[name.Name] || isFunction
			}
		case *ast.AssignStmt:
			switch name := lastName(node.Lhs[0]); value := node.Rhs[0].(type) {
			case *ast.FuncLit:
				n.own[name], bodies[name] = true, value.Body
			case *ast.CallExpr:
				n.asserters[name] = n.asserters[name] || n.makesAsserter(value)
			}
		}
	}
	for name, body := range bodies {
		if body != nil && !mayLeave(body) && slices.ContainsFunc(body.List, n.isFailure) {
			n.failing[name] = true
		}
	}
	return n
}

func isTestifySuite(typ ast.Expr) bool {
	fields, ok := typ.(*ast.StructType)
	return ok && slices.ContainsFunc(fields.Fields.List, func(f *ast.Field) bool { return f.Names == nil && lastName(f.Type) == "Suite" })
}

// lastName returns the "c" of c, a.b.c, *b.c or b.c().
func lastName(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Ident:
		return n.Name
	case *ast.SelectorExpr:
		return n.Sel.Name
	case *ast.StarExpr:
		return lastName(n.X)
	case *ast.IndexExpr: // a generic function
		return lastName(n.X)
	case *ast.CallExpr:
		return lastName(n.Fun)
	}
	return ""
}

// receiver returns the "b" of a.b.c(), or nil.
func receiver(call *ast.CallExpr) ast.Expr {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}

func (n goNames) isTest(e ast.Expr) bool { return n.tests[lastName(e)] }

func (n goNames) isFailure(statement ast.Stmt) bool {
	if s, ok := statement.(*ast.ExprStmt); ok {
		call, ok := s.X.(*ast.CallExpr)
		return ok && n.fails(call)
	}
	return false
}

func (n goNames) fails(call *ast.CallExpr) bool {
	switch name := lastName(call); name {
	case "Fatal", "Fatalf", "Fail", "Failf", "FailNow", "panic":
		return true
	case "Error", "Errorf": // not an error's text, fmt.Errorf or assert.Error(t, err)
		isLibrarys := n.isAsserter(receiver(call)) || slices.ContainsFunc(call.Args, n.isTest)
		isOthers := slices.Contains([]string{"fmt", "errors", "http", "slog", "log", "logger", "status"}, lastName(receiver(call)))
		return len(call.Args) > 0 && !isLibrarys && !isOthers
	default:
		return n.failing[name]
	}
}

func (n goNames) makesAsserter(call *ast.CallExpr) bool {
	name := lastName(call)
	if name == "Require" || name == "Assert" {
		return len(call.Args) == 0
	}
	return slices.Contains([]string{"New", "NewWithT", "NewGomegaWithT"}, name) && len(call.Args) == 1 && n.isTest(call.Args[0])
}

func (n goNames) isAsserter(e ast.Expr) bool {
	if call, ok := e.(*ast.CallExpr); ok {
		return n.makesAsserter(call)
	}
	return n.asserters[lastName(e)]
}

// isLibraryCheck reports whether a call gives a library something to check, and the means to fail the test.
func (n goNames) isLibraryCheck(call *ast.CallExpr, statement ast.Stmt) bool {
	name := lastName(call)
	if name == "EXPECT" { // gomock
		return true
	}
	isRunner := name == "Run" || slices.ContainsFunc(call.Args, n.isSubtest)
	hasValue := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return !n.isTest(arg) && !isFixed(arg) })
	mayCheck := hasValue || strings.HasPrefix(name, "Assert")
	if n.own[name] || isRunner || !mayCheck {
		return false
	}
	if n.isAsserter(receiver(call)) {
		return !n.makesAsserter(call)
	}
	// What returns a value, as dir := testutil.Folder(t, name) does, only sets the test up.
	_, isAssigned := statement.(*ast.AssignStmt)
	isSetUp := isAssigned && lastName(receiver(call)) != "assert"
	return name != "" && slices.ContainsFunc(call.Args, n.isTest) && !isSetUp
}

func (n goNames) isSubtest(e ast.Expr) bool {
	function, ok := e.(*ast.FuncLit)
	return ok && slices.ContainsFunc(function.Type.Params.List, func(f *ast.Field) bool { return lastName(f.Type) == "T" })
}
