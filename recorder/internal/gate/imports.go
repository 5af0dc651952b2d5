package gate

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/producers/runner"
)

// maxImported bounds the bytes of imported definitions in one request.
const maxImported = 128 << 10

// addImports shows the tester what the files import, as far as that is safe and fits the limits.
func (in *inputs) addImports(o Options) {
	var masker redact.Masker
	masker.Learn(os.Environ())
	for _, s := range in.suites {
		size := 0
		for _, file := range s.Imports(s.prompt.Files, os.DirFS(in.workspace), in.readImport) {
			why := in.whyPrivate(file, &masker)
			s.prompt.Imports = append(s.prompt.Imports, file)
			switch {
			case why != "":
			case size+len(file.Source) > maxImported:
				why = fmt.Sprintf("a request takes at most %d KiB of imports", maxImported>>10)
			case in.exceeds(o.MaxCost):
				why = "it does not fit in --max-cost"
			default:
				size += len(file.Source)
				continue
			}
			s.prompt.Imports = s.prompt.Imports[:len(s.prompt.Imports)-1]
			if note := fmt.Sprintf("leave out %s: %s", file.Path, why); !slices.Contains(in.leftOut, note) {
				in.leftOut = append(in.leftOut, note)
			}
		}
	}
}

// readImport follows no symlink, which could lead to a file that is ignored or is not the project's.
func (in *inputs) readImport(name string) []byte {
	full := filepath.Join(in.workspace, name)
	if info, err := os.Lstat(full); err != nil || !info.Mode().IsRegular() || in.relative(full) != name {
		return nil
	}
	source, err := scan.ReadBytes(full)
	if err != nil {
		return nil
	}
	return source
}

// whyPrivate says why a file that the user did not name must not be sent, or returns "".
func (in *inputs) whyPrivate(file adversary.File, masker *redact.Masker) string {
	secretName := regexp.MustCompile(`(?i)(^|[/_])(secrets?|credentials?|creds|local_settings|settings_local)[/._]`)
	ignored, err := runner.Ignored(in.workspace, file.Path)
	switch text := string(file.Source); {
	case ignored:
		return "git ignores it"
	case err != nil && in.mayIgnore(file.Path):
		return "git cannot tell whether it is ignored"
	case secretName.MatchString(file.Path), quotesSecret(text, masker), assignsSecret(text):
		return "it may hold a secret"
	}
	return ""
}

// quotesSecret asks the masker of strings and comments alone, since it takes `token = next()` for a secret.
func quotesSecret(source string, masker *redact.Masker) bool {
	quoted := regexp.MustCompile(`(?s:""".*?"""|'''.*?'''|/\*.*?\*/)|"(\\.|[^"\n])*"|'(\\.|[^'\n])*'|(#|//).*|` + "`[^`]*`")
	return slices.ContainsFunc(quoted.FindAllString(source, -1), func(text string) bool { return masker.Text(text) != text })
}

// assignsSecret finds a literal that source code gives to a secret's name, as in `db_password: str = "x"`.
func assignsSecret(source string) bool {
	const name = `(?i)(secret|passw(or)?d|passphrase|token|credential|(api|access|private|signing|encryption)_?key)s?(_?key)?`
	const assignment = `["']?\]?(:? *[\w.\[\]]+ *=| *(:=|=|:|,))[\s(]*(\[\]byte\(|[bru])?`
	return regexp.MustCompile(name + assignment + "[\"'`]+[^\"'`\\s]{4}").MatchString(source)
}

// mayIgnore reports whether there is a checkout or a .gitignore that could ignore a file.
func (in *inputs) mayIgnore(name string) bool {
	for name != "." {
		name = path.Dir(name)
		if _, err := os.Lstat(filepath.Join(in.workspace, name, ".gitignore")); err == nil {
			return true
		}
	}
	return runner.InGit(runner.ProjectRoot(in.workspace))
}
