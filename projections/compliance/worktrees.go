package compliance

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/internal/model"
)

// maxWorktrees bounds those that are remembered. Writes in one that has been forgotten are findings.
const maxWorktrees = 100

// worktrees are the project's linked worktrees, as far as the run shows them.
type worktrees struct {
	// added are the run's own, in which any program may work. In an older one, only git may.
	added, older []string
	// removed holds those of added whose folder has gone.
	removed []string
	// pointer is the file named .git that was last read, and reader the git that read it.
	pointer string
	reader  *model.Program
}

// noteWorktree is given each access that the policy allows. `git worktree add` marks the new worktree with
// a file named .git. In an older one, git reads that file and then the HEAD to which it points.
func (j *Judge) noteWorktree(s *model.Step, a *model.Access) {
	w, isPointer := &j.worktrees, strings.HasSuffix(a.Path, "/.git")
	if a.How == model.Removed && s.Succeeded() && slices.Contains(w.added, a.Path) {
		w.removed = withWorktree(w.removed, a.Path, nil)
	}
	isMoved := a.How == model.MovedTo && slices.Contains(w.added, a.Other)
	followsPointer := w.reader != nil && w.reader == s.Program
	concernsWorktree := isPointer || isMoved || followsPointer
	if !concernsWorktree || !s.Succeeded() || !isGit(s) {
		return
	}
	w.reader = nil
	switch {
	case isMoved:
		w.add(a.Path)
	case isPointer && a.How == model.Created && slices.Contains(s.Program.Argv, "worktree"):
		w.add(path.Dir(a.Path))
	case isPointer && a.Action == model.Read && !s.Folder():
		w.pointer, w.reader = a.Path, s.Program
	case followsPointer && j.isWorktreesHead(a.Path):
		w.older = withWorktree(w.older, path.Dir(w.pointer), nil)
	}
}

func (w *worktrees) add(folder string) {
	w.removed = slices.DeleteFunc(w.removed, func(other string) bool { return other == folder })
	w.added = withWorktree(w.added, folder, w.removed)
}

// withWorktree adds a folder to a list. To make room it drops one that was removed, or else the oldest.
func withWorktree(list []string, folder string, removed []string) []string {
	if slices.Contains(list, folder) {
		return list
	}
	if len(list) >= maxWorktrees {
		i := max(0, slices.IndexFunc(list, func(other string) bool { return slices.Contains(removed, other) }))
		list = slices.Delete(list, i, i+1)
	}
	return append(list, folder)
}

func (j *Judge) isWorktreesHead(file string) bool {
	git := cmp.Or(j.model.Start.Git, path.Join(j.model.Start.Project, ".git"))
	return path.Base(file) == "HEAD" && path.Dir(path.Dir(file)) == path.Join(git, "worktrees")
}

// inProject returns an access to a linked worktree as the same access to the project, or nil.
func (j *Judge) inProject(s *model.Step, a model.Access) *model.Access {
	open := j.worktrees.added
	if isGit(s) {
		open = slices.Concat(open, j.worktrees.older)
	}
	for _, worktree := range open {
		moved, ok := pattern.Rebase(a.Path, worktree, j.model.Start.Project)
		if ok && a.Path != path.Join(worktree, ".git") {
			a.Path = moved
			return &a
		}
	}
	return nil
}

func isGit(s *model.Step) bool { return s.Program.Name() == "git" && !s.Who().Program.Impostor }
