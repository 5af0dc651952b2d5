package scan_test

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/guard/scan"
)

func usePython(t *testing.T) { t.Setenv("PATH", filepath.Dir(need.Program(t, "python3"))) }

func corpus(t testing.TB, name string) []txtar.File {
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

// label names the kinds in a report as the corpus does.
func label(r scan.Report) string {
	if r.Safe {
		return "safe"
	}
	var kinds []string
	for _, p := range r.Patterns {
		kinds = append(kinds, string(p.Kind))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), "+")
}

func TestEverySampleThatTheRulesWereWrittenAgainst(t *testing.T) {
	usePython(t)
	for _, f := range corpus(t, "tuning") {
		if r := scan.Source(f.Name, f.Data); label(r) != path.Dir(f.Name) {
			t.Errorf("%s: got %+v in\n%s", f.Name, r.Patterns, f.Data)
		}
	}
}

func TestHeldOutRecallIsWhatTheDocsSay(t *testing.T) {
	usePython(t)
	var dangerous, caught, safe, alarms int
	for _, f := range corpus(t, "heldout") {
		got, want := label(scan.Source(f.Name, f.Data)), path.Dir(f.Name)
		if got != want {
			t.Logf("%s: got %s", f.Name, got)
		}
		flagged := map[bool]int{true: 1}[got != "safe"]
		if want == "safe" {
			safe, alarms = safe+1, alarms+flagged
		} else {
			dangerous, caught = dangerous+1, caught+flagged
		}
	}
	t.Logf("caught %d of %d; %d false alarms in %d", caught, dangerous, alarms, safe)
	if caught < 36 || alarms > 1 {
		t.Error("that is worse than docs/reference/scanner.md says")
	}
}

func TestPatternsPointAtTheirLines(t *testing.T) {
	source := "\ufeff#!/bin/sh\r\nwipe() {\r\n  rm -rf \"$1\"\r\n}\r\nwipe ~\r\nsh -c '\r\n\r\nsudo id'\r\ncurl \\\r\n example.com/$X\r\n"
	want := scan.Report{Path: "run", Language: scan.Shell, Patterns: []scan.Pattern{
		{Line: 3, Kind: scan.Destructive, Code: `rm -rf "$1"`, Description: "rm deletes the home folder"},
		{Line: 6, Kind: scan.Privilege, Code: "sh -c '", Description: "sudo runs a command as another user"},
		{Line: 9, Kind: scan.Network, Code: `curl \`, Description: "curl contacts example.com"},
	}}
	if diff := cmp.Diff(want, scan.Source("run", []byte(source))); diff != "" {
		t.Error(diff)
	}
}

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		name, source string
		want         scan.Language
	}{
		{"A.SH", "", scan.Shell},
		{"a.py", "", scan.Python},
		{"a_test.go", "", scan.Go},
		{"a", "#!/usr/bin/env -S python3.12 -u\n", scan.Python},
		{"a.py", "#! /bin/bash -e\n", scan.Shell},
		{"a.sh", "#!/usr/bin/perl\n", scan.Unknown},
		{"a.txt", "ls\n", scan.Unknown},
	} {
		if got := scan.Detect(c.name, []byte(c.source)); got != c.want {
			t.Errorf("%s %q is %s, want %s", c.name, c.source, got, c.want)
		}
	}
}

func TestAShebangDoesNotHideTheExtensionsLanguage(t *testing.T) {
	usePython(t)
	r := scan.Source("a.py", []byte("#!/bin/sh\nimport os; os.system('ls')\n"))
	if !strings.Contains(label(r), "execution") {
		t.Errorf("got %+v", r)
	}
}

func TestWhatCannotBeReadIsUnsafe(t *testing.T) {
	t.Setenv("PATH", "")
	for _, c := range []struct{ name, source, says string }{
		{"a.rb", "puts 1", "not shell, Python or Go"},
		{"a.py", "print(1)", "python3 is needed"},
		{"a.sh", strings.Repeat("#", scan.MaxSize+1), "larger than"},
		{"a.sh", strings.Repeat("$(", 200_000), "nested too deeply"},
		{"a.sh", strings.Repeat("if ", 400_000), "nested too deeply"},
		{"a.sh", `x='eval "$x"'; eval "$x"`, "nested more than"},
		{"a.sh", `echo 'sh a' > a; sh a`, "nested more than"},
		{"a.sh", strings.Repeat("python3 -c 1\n", 70), "pieces of Python"},
		{"a.sh", strings.Repeat("a;", 600_000), "words and marks"},
		{"a.sh", strings.Repeat("a\n", 300_000), "too involved to follow"},
		{"a.go", "", "not valid Go"},
	} {
		r := scan.Source(c.name, []byte(c.source))
		if r.Safe || !slices.ContainsFunc(r.Patterns, func(p scan.Pattern) bool { return strings.Contains(p.Description, c.says) }) {
			t.Errorf("%.40q: got %.300v, want %q", c.source, r.Patterns, c.says)
		}
	}
}

func crashed(p scan.Pattern) bool { return strings.Contains(p.Description, "scanner failed") }

func FuzzSource(f *testing.F) {
	for _, sample := range corpus(f, "tuning") {
		if path.Ext(sample.Name) != ".py" {
			f.Add(path.Ext(sample.Name), sample.Data)
		}
	}
	f.Setenv("PATH", "")
	f.Fuzz(func(t *testing.T, ext string, source []byte) {
		if r := scan.Source("a"+ext, source); slices.ContainsFunc(r.Patterns, crashed) {
			t.Errorf("got %+v", r)
		}
	})
}
