package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// commitPatience ends a git that waits, as for a pipe in place of its settings.
const commitPatience = 20 * time.Second

var logHead = []string{"log", "-1", "--no-show-signature", "--format=%H %ct"}

// CommitAs returns the commit of a checkout that a user controls, with no digest of its content.
// git runs as that user and with none of acrec's variables, whatever safe.directory says.
func CommitAs(root string, user *syscall.Credential) event.Revision {
	if !InGit(root) {
		return event.Revision{}
	}
	var out strings.Builder
	cmd := exec.Command("git", slices.Concat([]string{"-C", root}, safeOptions, logHead)...)
	cmd.Env, cmd.Stdout, cmd.WaitDelay = []string{"PATH=" + os.Getenv("PATH"), noFetching}, &out, time.Second
	if int(user.Uid) != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	}
	if cmd.Start() != nil {
		return event.Revision{}
	}
	defer time.AfterFunc(commitPatience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // it has then printed no commit
	return parseHead(out.String())
}

// CheckoutIn returns the checkout in a job's workspace: the workspace itself, or else the only one directly beneath it.
func CheckoutIn(workspace string) string {
	if InGit(workspace) {
		return workspace
	}
	entries, _ := os.ReadDir(workspace) // there is then no checkout
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || !InGit(filepath.Join(workspace, e.Name())) })
	if len(entries) != 1 {
		return workspace
	}
	return filepath.Join(workspace, entries[0].Name())
}

// parseHead reads what logHead prints. It returns zero if there is no commit.
func parseHead(head string) event.Revision {
	commit, seconds, _ := strings.Cut(strings.TrimSpace(head), " ")
	committed, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return event.Revision{}
	}
	return event.Revision{Commit: commit, Committed: event.At(time.Unix(committed, 0))}
}
