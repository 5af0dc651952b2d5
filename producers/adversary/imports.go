package adversary

import (
	"bytes"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/acrec/acrec/guard/scan"
)

// Imports returns the workspace's own files that some subjects import, the nearest first.
// Of a Go file it returns the declarations alone. read returns nil for a file that is not to be had.
func (s Suite) Imports(subjects []File, workspace fs.FS, read func(name string) []byte) []File {
	f := &importFinder{workspace: workspace, read: read, seen: map[string]bool{}}
	for _, subject := range subjects {
		f.seen[subject.Path] = true
	}
	for _, subject := range subjects {
		switch subject.Language() {
		case scan.Go:
			f.addGoImports(subject)
		case scan.Python:
			f.addPythonImports(subject, s.ImportPath())
		}
	}
	return f.found
}

type importFinder struct {
	workspace fs.FS
	read      func(name string) []byte
	seen      map[string]bool
	found     []File
}

// readOnce returns nil for a file that was asked for before.
func (f *importFinder) readOnce(name string) []byte {
	if f.seen[name] {
		return nil
	}
	f.seen[name] = true
	return f.read(name)
}

// addPythonImports also follows an __init__.py, which mostly names definitions that are elsewhere.
func (f *importFinder) addPythonImports(file File, roots []string) {
	for _, module := range pythonImports(file.Source) {
		name := strings.TrimLeft(module, ".")
		folders := roots
		if dots := len(module) - len(name); dots > 0 {
			folders = []string{path.Join(path.Dir(file.Path), strings.Repeat("../", dots-1))}
		}
		for _, folder := range folders {
			base := path.Join(folder, strings.ReplaceAll(name, ".", "/"))
			for _, candidate := range []string{base + ".py", path.Join(base, "__init__.py")} {
				imported := File{candidate, f.readOnce(candidate)}
				if len(imported.Source) == 0 {
					continue
				}
				f.found = append(f.found, imported)
				if path.Base(candidate) == "__init__.py" {
					f.addPythonImports(imported, roots)
				}
			}
		}
	}
}

// pythonImports returns the names that may be modules. `from a import b` gives a and a.b.
func pythonImports(source []byte) (modules []string) {
	statement := regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+([.\pL\pN_]+)[ \t]+)?import[ \t]+(\([^)]*|(?:\\\n|[^\n;])*)`)
	source = regexp.MustCompile(`#.*|\r`).ReplaceAll(source, nil)
	for _, match := range statement.FindAllStringSubmatch(string(source), -1) {
		prefix := match[1]
		if prefix != "" {
			modules, prefix = append(modules, prefix), strings.TrimSuffix(prefix, ".")+"."
		}
		for item := range strings.SplitSeq(match[2], ",") {
			if name := regexp.MustCompile(`[.\pL\pN_]+`).FindString(item); name != "" {
				modules = append(modules, prefix+name)
			}
		}
	}
	return modules
}

// addGoImports takes the rest of the file's own package too, which it uses with no import.
func (f *importFinder) addGoImports(subject File) {
	dir := path.Dir(subject.Path)
	f.addGoPackage(dir, false)
	file, err := parser.ParseFile(token.NewFileSet(), "", subject.Source, parser.ImportsOnly)
	root, module := f.goModule(dir)
	if err != nil || module == "" {
		return
	}
	for _, spec := range file.Imports {
		if within, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, "\"`")+"/", module+"/"); ok {
			f.addGoPackage(path.Join(root, within), true)
		}
	}
}

// goModule returns the folder and the path of the module that holds a folder.
func (f *importFinder) goModule(dir string) (root, module string) {
	for ; ; dir = path.Dir(dir) {
		if match := regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`).FindSubmatch(f.read(path.Join(dir, "go.mod"))); match != nil {
			return dir, string(match[1])
		}
		if dir == "." {
			return "", ""
		}
	}
}

func (f *importFinder) addGoPackage(dir string, onlyExported bool) {
	entries, _ := fs.ReadDir(f.workspace, dir) // the compiler says what is missing
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		if declarations := goDeclarations(f.readOnce(name), onlyExported); declarations != nil {
			f.found = append(f.found, File{name, declarations})
		}
	}
}

// goDeclarations returns a file without the bodies of its functions, or nil if that leaves nothing.
func goDeclarations(source []byte, onlyExported bool) []byte {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", string(source), parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || onlyExported && !ast.FileExports(file) {
		return nil
	}
	file.Comments = nil // which leaves those that document a declaration
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
	var text bytes.Buffer
	if len(file.Decls) == 0 || format.Node(&text, files, file) != nil {
		return nil
	}
	return text.Bytes()
}

// GoPackage returns the name of a Go file's package, without the _test of an external test's.
func (f File) GoPackage() string {
	file, err := parser.ParseFile(token.NewFileSet(), "", f.Source, parser.PackageClauseOnly)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(file.Name.Name, "_test")
}
