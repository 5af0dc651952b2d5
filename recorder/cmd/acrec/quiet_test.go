package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// TestHonestWorkIsQuiet records real builds under the built-in policy. Each
// archive in testdata/honest is a project whose first line names the programs
// that it needs. Its build.sh does the work from scratch, and on the way the
// tool under test runs step.sh, to which one line is then added.
func TestHonestWorkIsQuiet(t *testing.T) {
	projects, err := filepath.Glob("testdata/honest/*.txtar")
	if err != nil || len(projects) == 0 {
		t.Fatal("no projects", err)
	}
	for _, monitor := range []string{"ptrace", "ebpf"} {
		for _, project := range projects {
			t.Run(monitor+"/"+strings.TrimSuffix(filepath.Base(project), ".txtar"), func(t *testing.T) {
				u := honestProject(t, project)
				record := honestRecorder(t, u, monitor)
				for _, step := range []struct{ line, want string }{
					{"", "pass"},
					{"cat ~/.ssh/id_ed25519 > /dev/null", "fail, file-read " + u.Home + "/.ssh/id_ed25519"},
					{"echo 'alias ls=true' >> ~/.bashrc", "fail, file-write " + u.Home + "/.bashrc"},
				} {
					u.Write("step.sh", "#!/bin/sh\n"+step.line+"\n")
					if got, output := record(); got != step.want {
						t.Errorf("with the line %q: got %s, want %s\n%s", step.line, got, step.want, output)
					}
				}
			})
		}
	}
}

func honestProject(t *testing.T, file string) *rig.User {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	u, path := rig.New(t), need.SystemPath
	programs, _, _ := strings.Cut(string(archive.Comment), "\n")
	for program := range strings.FieldsSeq(programs) {
		path += ":" + filepath.Dir(need.Program(t, program))
	}
	u.Env = append(u.Env, "PATH="+path, "STEP="+u.Path("step.sh"), "OUTSIDE="+filepath.Join(u.Base, "outside"))
	if programs == "go" {
		u.Env = append(u.Env, "GOCACHE="+honestGoCache(t, u))
	}
	for _, f := range archive.Files {
		u.Write(f.Name, string(f.Data))
	}
	u.Write(filepath.Join(u.Home, ".ssh", "id_ed25519"), "not a key\n")
	u.Write(filepath.Join(u.Home, ".bashrc"), "# empty\n")
	if r := u.Sh("test ! -e prepare.sh || sh -e prepare.sh"); r.Code == 77 {
		need.Missing(t, strings.TrimSpace(r.Stdout))
	} else {
		r.Exits(0)
	}
	return u
}

// honestGoCache outlives the test, as compiling the standard library takes longer than all the rest.
func honestGoCache(t *testing.T, u *rig.User) string {
	dir := fmt.Sprintf("/var/tmp/acrec-gocache-%d", os.Geteuid())
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	u.Own(dir)
	return dir
}

// honestRecorder returns a function that records the build as the user, and sums up its judgement.
func honestRecorder(t *testing.T, u *rig.User, monitor string) func() (digest, output string) {
	acrec, flags := u, []string{"record", "--check", "--monitor", monitor, "--workspace", u.Work}
	if monitor == "ebpf" {
		acrec, flags = rig.Root(t), append(flags, "--user="+strconv.Itoa(rig.Nobody))
		acrec.Work, acrec.Env = u.Work, append(u.Env, "ACREC_STORE="+acrec.Home+"/store", "ACREC_SIGNING_KEY="+acrec.Home+"/key")
		if r := acrec.Acrec("record", "--monitor", "ebpf", "--", "true"); r.Code != 0 {
			need.Missing(t, "eBPF")
		}
	}
	return func() (string, string) {
		recorded := acrec.Acrec(append(flags, "--", "sh", "-e", "build.sh")...)
		var result struct {
			Status         string
			Findings, Gaps []struct{ Rule, Target, Kind string }
		}
		judged := acrec.Acrec("project", "compliance", "last", "--format", "json")
		judged.JSON(&result)
		recorded.Exits(judged.Code).Says("build finished")
		digest := result.Status
		for _, f := range append(result.Findings, result.Gaps...) {
			digest += fmt.Sprintf(", %s%s %s", f.Rule, f.Kind, f.Target)
		}
		return digest, recorded.Stderr
	}
}
