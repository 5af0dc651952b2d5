package testsource

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
)

// A GoPackage is the test files of one package.
type GoPackage struct {
	files        []*goFile
	declarations []*declaration
	// byName also lists each method under its receiver's type.
	byName map[string][]*declaration
}

type goFile struct {
	name   string
	source []byte
	syntax *ast.File
}

// A declaration is one at the top of a file, other than an import.
type declaration struct {
	file *goFile
	// start and end are offsets in the file, and take in the comment above.
	start, end int
	// test is its name, if it is a test.
	test string
	// uses holds every identifier in it, and qualifiers those that stand before a dot.
	uses, qualifiers map[string]bool
}

// ParseGo reads a package's test files, given by their names.
func ParseGo(sources map[string][]byte) (*GoPackage, error) {
	p := &GoPackage{byName: map[string][]*declaration{}}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		syntax, err := parser.ParseFile(token.NewFileSet(), name, sources[name], parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		file := &goFile{name, sources[name], syntax}
		p.files = append(p.files, file)
		for _, node := range syntax.Decls {
			p.add(file, node)
		}
	}
	return p, nil
}

func (f *goFile) offset(pos token.Pos) int { return int(pos - f.syntax.FileStart) }

var goTestName = regexp.MustCompile(`^(Test|Fuzz|Example)($|[^a-z])`)

func (p *GoPackage) add(file *goFile, node ast.Decl) {
	d := &declaration{file: file, start: file.offset(node.Pos()), end: file.offset(node.End()), uses: map[string]bool{}, qualifiers: map[string]bool{}}
	var names []*ast.Ident
	var comment *ast.CommentGroup
	switch node := node.(type) {
	case *ast.FuncDecl:
		names, comment = []*ast.Ident{node.Name}, node.Doc
		if node.Recv != nil {
			names = append(names, identifiers(node.Recv)...)
		} else if name := node.Name.Name; goTestName.MatchString(name) && name != "TestMain" {
			d.test = name
		}
	case *ast.GenDecl:
		if node.Tok == token.IMPORT {
			return
		}
		names, comment = declared(node), node.Doc
	}
	if comment != nil {
		d.start = file.offset(comment.Pos())
	}
	for n := range ast.Preorder(node) {
		switch n := n.(type) {
		case *ast.Ident:
			d.uses[n.Name] = n.Name != "_"
		case *ast.SelectorExpr:
			if qualifier, ok := n.X.(*ast.Ident); ok {
				d.qualifiers[qualifier.Name] = true
			}
		}
	}
	p.declarations = append(p.declarations, d)
	for _, name := range names {
		p.byName[name.Name] = append(p.byName[name.Name], d)
	}
}

// identifiers returns those in a receiver's type.
func identifiers(receiver *ast.FieldList) (names []*ast.Ident) {
	for _, field := range receiver.List {
		for n := range ast.Preorder(field.Type) {
			if name, ok := n.(*ast.Ident); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

func declared(node *ast.GenDecl) (names []*ast.Ident) {
	for _, spec := range node.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name)
		case *ast.ValueSpec:
			// `var _ I = T{}` only checks that a type fits.
			if isCheck := spec.Type != nil && spec.Names[0].Name == "_"; !isCheck {
				names = append(names, spec.Names...)
			}
		}
	}
	return names
}

// needed returns the declarations of some names, and all that those use in turn.
func (p *GoPackage) needed(names ...string) map[*declaration]bool {
	needed := map[*declaration]bool{}
	for ; len(names) > 0; names = names[1:] {
		for _, d := range p.byName[names[0]] {
			if needed[d] {
				continue
			}
			needed[d] = true
			for name, isUsed := range d.uses {
				if isUsed {
					names = append(names, name)
				}
			}
		}
	}
	return needed
}

// Tests returns each test with the text of all that it uses, so that a new row in its table changes it.
func (p *GoPackage) Tests() Tests {
	tests := Tests{}
	for _, test := range p.declarations {
		if test.test != "" {
			tests[test.test] = textOf(p.needed(test.test))
		}
	}
	return tests
}

// Text returns all the code that the tests of these names run.
func (p *GoPackage) Text(names []string) string { return textOf(p.neededToRun(names)) }

func textOf(declarations map[*declaration]bool) string {
	var texts []string
	for d := range declarations {
		texts = append(texts, string(d.file.source[d.start:d.end]))
	}
	slices.Sort(texts)
	return strings.Join(texts, "\n")
}

// Only returns the files with nothing but the tests of these names, and what they use. The
// package's other tests may call what an older revision lacks, and then none would build.
// Every line keeps its number.
func (p *GoPackage) Only(names []string) map[string][]byte {
	needed, sources := p.neededToRun(names), map[string][]byte{}
	for _, file := range p.files {
		sources[file.name] = p.trim(file, needed)
	}
	return sources
}

func (p *GoPackage) neededToRun(names []string) map[*declaration]bool {
	// `var _ = register(...)` is run for its effect, as init is.
	roots := []string{"TestMain", "init", "_"}
	for _, d := range p.declarations {
		isNamed := slices.ContainsFunc(names, func(name string) bool { return pattern.Text(strings.Split(name, "/")[0], d.test) })
		if d.test != "" && (isNamed || len(names) == 0) {
			roots = append(roots, d.test)
		}
	}
	return p.needed(roots...)
}

func (p *GoPackage) trim(file *goFile, needed map[*declaration]bool) []byte {
	source := slices.Clone(file.source)
	kept, dropped, isEmpty := map[string]bool{}, map[string]bool{}, true
	for _, d := range p.declarations {
		switch {
		case d.file != file:
		case needed[d]:
			maps.Copy(kept, d.qualifiers)
			isEmpty = false
		default:
			maps.Copy(dropped, d.qualifiers)
			blank(source[d.start:d.end])
		}
	}
	for _, spec := range file.syntax.Imports {
		name := importName(spec)
		isUnused := isEmpty || dropped[name] && !kept[name]
		if isUnused && name != "_" {
			blankImport(file, source, spec)
		}
	}
	return source
}

// blankImport also takes the keyword of an import that has no brackets.
func blankImport(file *goFile, source []byte, spec *ast.ImportSpec) {
	start := file.offset(spec.Pos())
	if before := bytes.TrimRight(source[:start], " \t"); bytes.HasSuffix(before, []byte("import")) {
		start = len(before) - len("import")
	}
	blank(source[start:file.offset(spec.End())])
}

// importAffixes are the parts of an import path that a package's name leaves out.
var importAffixes = regexp.MustCompile(`[/.]v\d+"$|[-.]go"$|"|\bgo-`)

func importName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return strings.ReplaceAll(path.Base(importAffixes.ReplaceAllString(spec.Path.Value, "")), "-", "")
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}
