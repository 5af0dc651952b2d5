package runner

import (
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

func TestAJobsCommitIsReadWithTheJobsRights(t *testing.T) {
	need.Root(t)
	need.Program(t, "git")
	t.Setenv("SUDO_UID", "65534") // git would then let root in
	dir, job := rig.TempDir(t), &syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody}
	shell(t, dir, "git init -q; git -c user.name=t -c user.email=t@example.invalid commit --allow-empty -qm work; chown -R 65534:65534 .")
	if got := CommitAs(dir, job); got.Commit == "" || got.Commit != Revision(dir).Commit {
		t.Errorf("got %+v", got)
	}
	shell(t, dir, "chown 0:0 .git/objects; chmod 700 .git/objects")
	if got := CommitAs(dir, job); got.Known() {
		t.Errorf("git read what only root can: %+v", got)
	}
}

func TestAJobsCheckoutMayBeInASubfolder(t *testing.T) {
	need.Program(t, "git")
	dir := rig.TempDir(t)
	for _, c := range [][2]string{{"mkdir out", ""}, {"git init -q app", "/app"}, {"git init -q tools", ""}, {"rm -rf tools; git init -q", ""}} {
		shell(t, dir, c[0])
		if got := CheckoutIn(dir); got != dir+c[1] {
			t.Errorf("after %s, the checkout is %s", c[0], got)
		}
	}
}
