package gate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/producers/runner"
)

// inputs are read once, before anything runs, so that what was scanned and shown is what is run.
type inputs struct {
	workspace string
	subjects  []adversary.File
	// changedLines has the subjects that are not new as a whole.
	changedLines map[string]map[int]bool
	claims       []adversary.Claim
	script       adversary.File
	argv         []string // runs the script
	suites       []*suite
	model        *adversary.Model // nil where the tests are supplied
	leftOut      []string         // the imports that the model is not sent, and why
}

func load(o Options) (*inputs, error) {
	hasImplementation := len(o.Files) > 0 || o.Changed != ""
	switch {
	case !hasImplementation, o.Claims == "", o.Verify == "":
		return nil, errors.New("give --file (or --changed), --claims and --verify")
	case o.Recording.Sandbox.Engine == sandbox.None && o.AutoConfirm:
		return nil, errors.New("--no-sandbox cannot go with --auto-confirm: with no sandbox, someone must read what runs")
	}
	in := new(inputs)
	for _, part := range []func(Options) error{in.loadSubjects, in.loadChangedLines, in.loadClaims, in.loadScript, in.loadTester} {
		if err := part(o); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// path makes a path absolute, unless it is empty.
func (o Options) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(o.Recording.Site.Cwd, name)
}

// relative returns a file's path relative to the workspace, or "" if it lies outside.
func (in *inputs) relative(name string) string {
	if rel, err := filepath.Rel(in.workspace, runner.Real(name)); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return ""
}

func (in *inputs) loadSubjects(o Options) error {
	in.workspace = runner.Real(o.path(cmp.Or(o.Recording.Workspace, ".")))
	changed, err := changedFiles(o, in.workspace)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(o.Files, changed) {
		source, err := scan.ReadBytes(o.path(name))
		place := in.relative(o.path(name))
		switch {
		case err != nil:
			return err
		case place == "":
			return fmt.Errorf("%s is outside the workspace, %s; see --workspace", name, in.workspace)
		case !slices.Contains(in.paths(), place):
			in.subjects = append(in.subjects, adversary.File{Path: place, Source: source})
		}
	}
	return nil
}

// paths names the implementation files.
func (in *inputs) paths() []string { return pathsOf(in.subjects) }

func pathsOf(files []adversary.File) (paths []string) {
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	return paths
}

func (in *inputs) loadClaims(o Options) error {
	data, err := yamlfile.ReadBytes(o.path(o.Claims))
	if err == nil {
		in.claims, err = adversary.ParseClaims(o.Claims, data)
	}
	return err
}

func (in *inputs) loadScript(o Options) error {
	source, err := scan.ReadFile(o.path(o.Verify))
	if err != nil {
		return err
	}
	in.script = adversary.File{Path: cmp.Or(in.relative(o.path(o.Verify)), ".acrec-"+filepath.Base(o.Verify)), Source: source}
	in.argv = scan.Shebang(source)
	switch {
	case isEmptyScript(source):
		return fmt.Errorf("%s is empty, so it verifies nothing", o.Verify)
	case len(in.argv) > 0:
	case scan.Detect(in.script.Path, source) == scan.Shell:
		in.argv = []string{"bash"}
	case scan.Detect(in.script.Path, source) == scan.Python:
		in.argv = []string{"python3"}
	default:
		return fmt.Errorf("%s needs a #! line, or a name that ends in .sh or .py", o.Verify)
	}
	in.argv = append(in.argv, "./"+in.script.Path)
	return nil
}

func isEmptyScript(source []byte) bool {
	for line := range strings.Lines(string(source)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return false
		}
	}
	return true
}

func (in *inputs) loadTester(o Options) (err error) {
	for _, name := range o.Tests {
		if err := in.loadTests(o, name); err != nil {
			return err
		}
	}
	if len(o.Tests) > 0 {
		return nil
	}
	settings := o.Recording.Site.Settings.Adversarial
	if in.model, err = settings.Model(cmp.Or(o.Tier, adversary.Fast)); err != nil {
		return err
	}
	limit := cmp.Or(o.MaxTests, max(10, 2*len(in.claims)))
	switch {
	case in.model.Is(o.Author) && !o.AllowSameModel:
		return fmt.Errorf("the tester, %s, is the author's model; choose another, or give --allow-same-model", in.model.Name)
	case limit < len(in.claims):
		return fmt.Errorf("--max-tests %d is fewer than the claims (%d), and each needs a test", o.MaxTests, len(in.claims))
	}
	in.planSuites(limit)
	if settings.SendImports == nil || *settings.SendImports {
		in.addImports(o)
	}
	return nil
}

func (in *inputs) tester() string {
	if in.model == nil {
		return "supplied"
	}
	return in.model.Name
}

func (in *inputs) digests() map[string]string {
	digests := map[string]string{}
	var files []adversary.File
	for _, s := range in.suites {
		files = append(files, s.File)
	}
	for _, f := range slices.Concat(files, []adversary.File{in.script}, in.subjects) {
		if f.Source != nil {
			digests[f.Path] = fmt.Sprintf("%x", sha256.Sum256(f.Source))
		}
	}
	return digests
}
