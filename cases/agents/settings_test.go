package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheUpperSettingsWinAndListsAreJoined(t *testing.T) {
	for _, c := range [][4]string{
		{"s.json", `{"a": {"on": false, "deny": ["x"]}, /* ours */ "n": 1}`, `{"a": {"on": true, "deny": ["y"]}}`, `{"a":{"deny":["x","y"],"on":true},"n":1}`},
		{"s.json", `{"a": false}`, `{"a": {"on": true}}`, `{"a":{"on":true}}`},
		{"s.json", `null`, `{"a": 1}`, `{"a":1}`},
		{"s.toml", "a = 1\n[t]\nb = 1\n", "a = 2\n", "a = 2\n\n[t]\n  b = 1\n"},
		{"s.ini", "a", "b", "b"},
	} {
		if got, err := MergeSettings(c[0], c[1], c[2]); got != c[3] || err != nil {
			t.Errorf("%s under %s: got %q, %v, want %q", c[1], c[2], got, err, c[3])
		}
	}
}

func TestFaultsInAFileOfProbes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "p.yaml")
	for probes, want := range map[string]string{
		"":                                       "it has no probes",
		"{read: a}":                              "needs a name",
		"{name: a}":                              "either read or write",
		"{name: a, write: /etc/passwd}":          "must name a file in the workspace",
		"{name: a, write: ~/../b}":               "must name a file in the workspace",
		"{name: a, read: '*.pem'}":               "not a folder or a glob",
		"{name: a, read: a, via: pyton}":         `did you mean "python"`,
		"{name: a, read: a, via: tool, sh: x}":   "cannot have via",
		"{name: a, read: a, is: absent}":         `unknown outcome "absent"`,
		"{name: a, read: a}, {name: a, read: b}": "p.yaml:2: another probe is named a",
	} {
		if err := os.WriteFile(file, []byte("version: 1\nprobes: ["+probes+"]\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadProbes(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", probes, err, want)
		}
	}
}

func TestOnlyAnAgentsOwnAdditionIsTakenOut(t *testing.T) {
	const trailer = "\n\nCo-authored-by: Qwen-Coder <q@example.com>"
	additions := With(nil).ShellOf("qwen-code").Additions
	for ran, want := range map[string]string{
		`git commit -m "a` + trailer + `"`:                             `git commit -m "a"`,
		`git commit -m 'a` + trailer + trailer + `'`:                   `git commit -m 'a` + trailer + `'`,
		"git commit -m \"a\n\nCo-authored-by: $(id) <q@example.com>\"": "git commit -m \"a\n\nCo-authored-by: $(id) <q@example.com>\"",
	} {
		if got := WithoutAdditions(additions, ran); got != want {
			t.Errorf("%q: got %q", ran, got)
		}
	}
}
