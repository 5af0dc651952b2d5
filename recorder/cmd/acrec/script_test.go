package main_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// TestScripts runs testdata/script/*.txtar against the real binary. In a script,
// `exits N COMMAND...` runs a command and checks its exit status.
func TestScripts(t *testing.T) {
	bin := filepath.Dir(rig.Acrec(t))
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+":"+need.SystemPath)
			env.Setenv("HOME", rig.TempDir(t))
			env.Setenv("ACREC_HOST", "testhost")
			env.Vars = append(env.Vars, rig.WatchRaces(t)...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits},
	})
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		code = failure.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}
