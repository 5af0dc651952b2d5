package caserun

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/caserun/internal/testreport"
)

type goTest struct {
	*run
	report testreport.GoTest
}

func (g *goTest) folder() string { return filepath.Join(g.workspace, g.filled.Test.Go) }

func (g *goTest) prepare() error {
	if !exists(g.folder()) {
		return fmt.Errorf("the project has no folder %s", g.filled.Test.Go)
	}
	g.report.Plain, g.report.IsCode = g.command.Stdout, g.isGoCode
	g.command.Stdout = &g.report
	// With -C, the package may be in a module of its own.
	g.command.Argv = []string{"go", "test", "-C", g.folder(), "-json", "-count=1", "-vet=off", "-run=" + testreport.GoPattern(g.filled.Test.Names)}
	if g.Worktree == nil {
		return nil
	}
	overlay, err := g.writeOverlay()
	g.command.Argv = append(g.command.Argv, "-overlay="+overlay)
	return err
}

// writeOverlay hides from the compiler every test but the case's own, which are today's.
func (g *goTest) writeOverlay() (string, error) {
	parsed, err := parseGoTests(g.Project, g.filled.Test, g.TestFiles[g.written].names)
	if err != nil {
		return "", fmt.Errorf("today's tests cannot be read: %w", err)
	}
	replaced := map[string]string{}
	old, _ := filepath.Glob(pattern.Quote(g.folder()) + "/*_test.go")
	for _, file := range old {
		replaced[file] = ""
	}
	for name, source := range parsed.Only(g.filled.Test.Names) {
		file := filepath.Join(g.workspace, name)
		replaced[file] = filepath.Join(g.reports, filepath.Base(file))
		if err := os.WriteFile(replaced[file], source, 0o644); err != nil {
			return "", err
		}
	}
	overlay := filepath.Join(g.reports, "overlay.json")
	text, _ := json.Marshal(map[string]any{"Replace": replaced}) // it holds only strings
	return overlay, os.WriteFile(overlay, text, 0o644)
}

var moduleLine = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)

// isGoCode also takes a file as -trimpath names it, from its module's path.
func (g *goTest) isGoCode(file string) bool {
	for folder := g.folder(); pattern.Within(folder, g.workspace) && folder != "/"; folder = filepath.Dir(folder) {
		text, _ := os.ReadFile(filepath.Join(folder, "go.mod"))
		if module := moduleLine.FindSubmatch(text); module != nil {
			if rest, ok := strings.CutPrefix(file, string(module[1])+"/"); ok {
				return g.isCode(filepath.Join(folder, rest))
			}
		}
	}
	return filepath.IsAbs(file) && g.isCode(file)
}

func (g *goTest) results() ([]testreport.Result, bool, error) {
	results := g.report.Named(g.filled.Test.Names)
	explainsStatus := func(r testreport.Result) bool { return r.Outcome != testrun.Passed && r.Outcome != testrun.Skipped }
	return results, slices.ContainsFunc(results, explainsStatus), nil
}
