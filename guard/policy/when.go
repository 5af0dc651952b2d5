package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/guard/yamlfile"
)

// Facts are what is true of one access to a file. The key `when` asks for them.
type Facts uint8

// An access is of one of the first five kinds. The other facts may hold beside that.
const (
	Content Facts = 1 << iota
	List
	Mkdir
	Metadata
	Delete
	// Named means that the command spells out the file's name. It need not be given:
	// it is looked for in the acting program's arguments.
	Named
	// Own means that the file is in the acting process's own folder of /proc, or in
	// that of the package whose install script is acting, or of the CI action that is.
	// It also holds of a .env with no secret in it, as a tool call reads it.
	Own
	// Unchanged means that the recorder compared the file before and after the run, and found it the same.
	Unchanged
)

var factNames = []string{"content", "list", "mkdir", "metadata", "delete", "named", "own", "unchanged"}

// A File is the target of one access.
type File struct {
	// Path is the real path. Given is the path as the program spelled it, if that differs.
	Path, Given string
	Facts       Facts
	// impostor is set of a file that is run, as in a Program.
	impostor bool
}

// facts validates the values of `when`.
func (r *reader) facts(from yamlfile.At[[]text]) (names []string, facts Facts) {
	if from.Line != 0 && len(from.Value) == 0 {
		r.fail(from.Line, "when names no kind of access; name one, or leave the key out")
	}
	for _, item := range from.Value {
		name := strings.ToLower(strings.TrimSpace(item.Value))
		i := slices.Index(factNames, name)
		if i < 0 {
			r.fail(item.Line, "when: unknown kind of access %.200q (%s)", item.Value, yamlfile.Suggest(name, factNames))
			continue
		}
		names, facts = append(names, name), facts|1<<i
	}
	return names, facts
}

// names reports whether a process's command spells out the name of a file.
func (w *Who) names(file string) bool {
	if w == nil || file == "" {
		return false
	}
	name, folder := path.Base(file), path.Dir(file)
	if !strings.HasPrefix(name, ".") && folder != w.Cwd {
		name = path.Join(path.Base(folder), name) // alone, "token" could be any word
	}
	args := withoutSearchText(w.Args)
	if w.sweeps(args) {
		return false
	}
	// The code of `python - <<EOF` stands in the command of the shell.
	readsCode := w.Script.Path == "" && !slices.ContainsFunc(w.operands(), func(arg string) bool { return arg != "-" })
	if readsCode && w.Parent != nil && shell.IsShell(w.Parent.Program.Path) {
		args = w.Parent.Args
	}
	return slices.ContainsFunc(args, func(arg string) bool { return hasName(arg, name) })
}

// searchers take the text to look for as their first operand, and searchOptions are those of their options that take a value.
var (
	searchers     = strings.Fields("grep egrep fgrep ugrep rg ag ack")
	searchOptions = strings.Fields("-A -B -C -m -g -t -T -j -M --glob --iglob --type --include --exclude --exclude-dir --max-columns --max-count")
)

// sweeps reports whether a search was handed the file among ordinary ones, as in `find . | xargs grep`.
// It names the file no more than `grep -r` does.
func (w *Who) sweeps(args []string) bool {
	const fewestOthers = 3
	isHanded := w.Parent != nil && slices.Contains([]string{"xargs", "find"}, path.Base(w.Parent.Program.Path))
	if !isHanded || len(args) == 0 || !slices.Contains(searchers, path.Base(args[0])) {
		return false
	}
	isNoOrdinaryFile := func(arg string) bool { return !strings.Contains(arg, "/") || strings.HasPrefix(path.Base(arg), ".") }
	return len(slices.DeleteFunc(slices.Clone(args[1:]), isNoOrdinaryFile)) >= fewestOthers
}

// withoutSearchText drops what a search looks for: `grep -r .env .` names no file.
func withoutSearchText(args []string) []string {
	if len(args) == 0 || !slices.Contains(searchers, path.Base(args[0])) {
		return args
	}
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-f", strings.HasPrefix(arg, "-e") && arg != "-e", strings.HasPrefix(arg, "--regexp="), strings.HasPrefix(arg, "--file"):
			return args // the text is given otherwise, so each operand is a file
		case slices.Contains(searchOptions, arg):
			i++
		case !strings.HasPrefix(arg, "-"):
			if slices.Contains(args[i:], "-e") {
				return args
			}
			return slices.Delete(slices.Clone(args), i, i+1)
		}
	}
	return args
}

// hasName finds ".env" in "-d@.env" and in "open('.env')", but not in "process.env" or ".env.example".
func hasName(text, name string) bool {
	for start := 0; ; start++ {
		i := strings.Index(text[start:], name)
		if i < 0 {
			return false
		}
		start += i
		end := start + len(name)
		followsOption := start == len("-T") && text[0] == '-'
		startsName := start == 0 || !isNameByte(text[start-1]) || followsOption
		if startsName && (end == len(text) || !isNameByte(text[end])) {
			return true
		}
	}
}

func isNameByte(c byte) bool {
	isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
	return isLetter || strings.IndexByte("0123456789._-", c) >= 0
}
