package gate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/recorder/internal/outfile"
)

// A case runs in an empty workspace, so it first copies the project and the tests there.
// Its arguments are the project, the saved tests, their place, the test, and the import path.
const (
	copyScript   = `cp -R "$1/." . && mkdir -p "$(dirname "$3")" && `
	pytestScript = copyScript + `cp "$2" "$3" && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -I -B -c ` +
		`"import os, sys, pytest; sys.path[:0] = map(os.path.abspath, sys.argv.pop().split(os.pathsep)); sys.exit(pytest.main())" ` +
		`-q --disable-warnings --noconftest --import-mode=importlib -c /dev/null -p no:cacheprovider --rootdir . "$3::$4" "$5"`
	goScript = copyScript + `rm -f "$(dirname "$3")"/*_test.go && cp "$2" "$3" && go test -C "$(dirname "$3")" -v -count=1 -vet=off -run "^$4$"`
)

const caseText = `# This test showed the claim below to be false. It passes once that is fixed.
# %s
version: 1
name: %s
fixes: [%s]
sandbox: %s
timeout: %s
run:
  - sh
  - -c
  - %s
  - sh
  - %s
expect:
  - exit: 0
  - output: %s
`

// saveCases writes a case, and a copy of the tests, for each failure.
func (w *workflow) saveCases() error {
	if w.SaveCase == "" || w.result.Status != adversarial.FailedAdversarial {
		return nil
	}
	for _, f := range w.result.Failures {
		s := w.suites[slices.IndexFunc(w.suites, func(s *suite) bool { return s.name == f.File })]
		// The digest keeps one run's test from replacing another's of the same name.
		digest := sha256.Sum256(append([]byte(f.Test), s.File.Source...))
		name := fmt.Sprintf("%.60s-%x", strings.Trim(regexp.MustCompile(`\W+`).ReplaceAllString(f.Test, "-"), "-"), digest[:3])
		tests := name + path.Ext(s.File.Path) + ".txt" // so that the project's own test runs skip it
		text, err := w.caseFor(s, f, name, tests)
		if err == nil {
			err = w.saveFiles(adversary.File{Path: tests, Source: s.File.Source}, adversary.File{Path: name + ".case.yaml", Source: []byte(text)})
		}
		if err == nil {
			err = w.listFix(cmp.Or(w.Ticket, name), f.ClaimText)
		}
		if err != nil {
			return fmt.Errorf("--save-case: %w", err)
		}
		w.result.Cases = append(w.result.Cases, filepath.Join(w.SaveCase, name+".case.yaml"))
	}
	return nil
}

// listFix adds a fix to the project's list, so that fix coverage counts it. A
// list that cannot simply be added to is left for its owner.
func (w *workflow) listFix(id, title string) error {
	file := w.Recording.Site.Find(cases.FixesFile)
	text, err := cases.WithFix(file, cases.Fix{ID: id, Title: title})
	if err != nil {
		w.Console.Say(fmt.Sprintf("add the fix %s to %s, so that `acrec project fixes` counts it", id, file))
	}
	if text == nil {
		return nil
	}
	return outfile.Replace(file, text)
}

// saveFiles keeps a file that the user has edited since an earlier run saved it.
func (w *workflow) saveFiles(files ...adversary.File) error {
	dir, save := w.path(w.SaveCase), outfile.Create
	if w.Force {
		save = outfile.Replace
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		err := save(filepath.Join(dir, file.Path), file.Source)
		if errors.Is(err, outfile.ErrDiffers) {
			w.Console.Say(err.Error() + "; --force replaces it")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *workflow) caseFor(s *suite, f adversarial.Failure, name, tests string) (string, error) {
	within, _ := filepath.Rel(w.Recording.Site.Project, w.workspace) // both are absolute
	if !filepath.IsLocal(within) {
		return "", fmt.Errorf("a case reaches only the project, and %s is outside it", w.workspace)
	}
	script, proof := pytestScript, "1 passed"
	if s.Language == scan.Go {
		script, proof = goScript, "--- PASS: "+f.Test
	}
	quote := func(variable, text string) string {
		return strconv.Quote(variable + strings.ReplaceAll(text, "${", "$${"))
	}
	args := []string{
		quote("${project}/", within), quote("${case_dir}/", tests), quote("", s.File.Path), quote("", f.Test),
		quote("", strings.Join(s.ImportPath(), ":")),
	}
	return fmt.Sprintf(caseText, strconv.Quote(f.Claim+": "+f.ClaimText), quote("", name), quote("", cmp.Or(w.Ticket, name)),
		w.caseSandbox(), w.TestsTimeout, "'"+script+"'", strings.Join(args, "\n  - "), quote("", proof)), nil
}

func (w *workflow) caseSandbox() string {
	box := w.Recording.Sandbox
	if !box.AllowNetwork && len(box.Mounts) == 0 {
		return "true"
	}
	var mounts []string
	for _, dir := range box.Mounts {
		mounts = append(mounts, strconv.Quote(w.path(dir)))
	}
	return fmt.Sprintf("{network: %t, mounts: [%s]}", box.AllowNetwork, strings.Join(mounts, ", "))
}
