package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestRecordingSaysThatItNeedsLinux(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for _, line := range []string{"record -- true", "record -- a.case.yaml", "test", "matrix --agent codex", "adversarial --file a --claims b --verify c"} {
		root := newRoot("darwin")
		root.SetArgs(strings.Fields(line))
		if err := root.Execute(); err == nil || !strings.Contains(err.Error(), "recording needs Linux") {
			t.Errorf("%s: %v", line, err)
		}
	}
	if made, _ := os.ReadDir(dir); len(made) > 0 {
		t.Errorf("first it made %v", made)
	}
}

// A command with no RunE prints its help and exits 0, and one with no Args drops what it is given.
func TestNoCommandPassesOverAMistake(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !cmd.Runnable() {
			t.Errorf("%s runs nothing", cmd.CommandPath())
		}
		takesNone := cmd.Use == cmd.Name() && !cmd.HasSubCommands()
		if takesNone && cmd.ValidateArgs([]string{"stray"}) == nil {
			t.Errorf("%s accepts a stray argument", cmd.CommandPath())
		}
		for _, member := range cmd.Commands() {
			check(member)
		}
	}
	check(newRoot("linux"))
}
