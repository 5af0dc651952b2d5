package caserun

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/runner"
)

// A Worktree is an older revision of the project, in a temporary git worktree.
type Worktree struct {
	Dir      string
	Revision event.Revision

	project, parent string
}

// Resolve returns the commit that a revision of the project names, or an error
// that says how to get it.
func Resolve(project, name string) (string, error) {
	shallow, err := git(project, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return "", fmt.Errorf("an older revision needs git and a repository: %w", err)
	}
	if commit := runner.ResolveRevision(project, name); commit != "" {
		return commit, nil
	}
	if shallow == "true" {
		return "", fmt.Errorf("revision %q is not in this shallow clone; run `git fetch --unshallow --tags` "+
			"(in GitHub Actions set fetch-depth: 0, in GitLab GIT_DEPTH: 0)", name)
	}
	return "", fmt.Errorf("revision %q is not in the repository; check its spelling, or run `git fetch --all --tags`", name)
}

// CheckOut makes a worktree at a revision. The caller must Close it.
func CheckOut(project, revision string) (*Worktree, error) {
	commit, err := Resolve(project, revision)
	if err != nil {
		return nil, err
	}
	parent, err := newScratch()
	if err != nil {
		return nil, err
	}
	w := &Worktree{Dir: filepath.Join(parent, filepath.Base(project)), project: project, parent: parent}
	// A sandbox or an agent runs as another user, who must be able to read it.
	err = os.Chmod(parent, 0o711)
	if err == nil {
		_, err = git(project, "worktree", "add", "--detach", w.Dir, commit)
	}
	if err != nil {
		return nil, errors.Join(err, sandbox.RemoveAll(parent))
	}
	w.Revision = runner.Revision(w.Dir)
	w.Revision.Earlier = true
	return w, nil
}

// CheckOutControl makes a worktree that holds today's tracked files, with their uncommitted changes. The caller must Close it.
func CheckOutControl(project string) (*Worktree, error) {
	w, err := CheckOut(project, "HEAD")
	if err != nil {
		return nil, err
	}
	changed, err := git(project, "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", "HEAD", "--")
	if err == nil {
		err = w.carryFiles(strings.FieldsFunc(changed, func(r rune) bool { return r == 0 }))
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	w.Revision = runner.Revision(project)
	w.Revision.Earlier, w.Revision.Control = true, true
	return w, nil
}

// Close removes the worktree.
func (w *Worktree) Close() error {
	if err := sandbox.RemoveAll(w.parent); err != nil {
		return err
	}
	_, err := git(w.project, "worktree", "remove", "--force", w.Dir)
	return err
}

// gitLocations are the variables by which a git hook that runs acrec would point
// any further git at the user's own repository.
var gitLocations = []string{"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"}

func git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-C", dir, "-c", "core.hooksPath=/dev/null"}, args...)...)
	cmd.Env = runner.Without(os.Environ(), gitLocations...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}
