package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ProjectRoot returns the git top level above dir, or else dir.
func ProjectRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if InGit(at) {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// InGit reports whether a folder is the top of a git checkout. An empty .git, such
// as a sandbox leaves in /tmp to mount on, does not count: the project, and so its
// store, would change while that is there.
func InGit(root string) bool {
	info, err := os.Stat(filepath.Join(root, ".git"))
	if err != nil || !info.IsDir() {
		return err == nil && info.Size() > 0
	}
	_, err = os.Lstat(filepath.Join(root, ".git", "HEAD"))
	return err == nil
}

// ResolveRevision returns the commit that a name such as HEAD~1 stands for, or "".
func ResolveRevision(root, name string) string {
	return strings.TrimSpace(git(root, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}"))
}

// git returns what a command printed, or "" if it failed.
func git(root string, args ...string) string {
	out, err := tryGit(root, args...)
	if err != nil {
		return ""
	}
	return out
}

func tryGit(root string, args ...string) (string, error) {
	out, err := gitCommand(root, args...).Output()
	return string(out), err
}

var safeOptions = []string{"--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"}

const noFetching = "GIT_ALLOW_PROTOCOL="

// gitCommand takes no lock, starts no daemon, runs no hook and fetches nothing.
func gitCommand(root string, args ...string) *exec.Cmd {
	cmd := gitAsOwner(root, slices.Concat(safeOptions, args)...)
	cmd.Env = append(cmd.Environ(), noFetching)
	return cmd
}

// ChangedFiles lists the files under dir, relative to it, that differ from where the
// branch left a commit. Uncommitted and untracked files count, and deleted ones do not.
func ChangedFiles(dir, commit string) ([]string, error) {
	changed, diffErr := tryGit(dir, "diff", "--name-only", "-z", "--relative", "--diff-filter=d", "--merge-base", commit)
	untracked, listErr := tryGit(dir, "ls-files", "-z", "--others", "--exclude-standard")
	return splitNUL(changed + untracked), inGitsWords(cmp.Or(diffErr, listErr))
}

// CheckGit says why git cannot read a checkout, such as one that belongs to another user.
// It returns nil outside git.
func CheckGit(root string) error {
	if !InGit(root) {
		return nil
	}
	_, _, err := worktree{root: root, env: withoutFilters(root)}.status()
	return inGitsWords(err)
}

func inGitsWords(err error) error {
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("git: %s", strings.Join(strings.Fields(string(failed.Stderr)), " "))
	}
	return err
}
