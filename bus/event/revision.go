package event

// A Revision is the state of the project's source. There is none outside git.
type Revision struct {
	Commit    string `json:"commit,omitempty"`
	Committed Time   `json:"committed,omitempty"`
	// Changes is a digest of the uncommitted changes, if there were any.
	Changes string `json:"changes,omitempty"`
	// Content is a digest of the tracked files as they are on disk. Committing
	// them does not change it.
	Content string `json:"content,omitempty"`
	// WithUntracked is what Content would be after `git add --all`, if that differs.
	WithUntracked string `json:"with_untracked,omitempty"`
	// Earlier marks a run made on purpose against an older revision, by --at or at a fix's `before`. It never counts as the newest.
	Earlier bool `json:"earlier,omitempty"`
	// Control marks such a run that had today's code in place of the older one. It shows
	// whether a case fails merely because it runs in a temporary worktree.
	Control bool `json:"control,omitempty"`
}

// Known is false outside git. A checkout that has no commit yet is known by its content.
func (r Revision) Known() bool { return r.Commit != "" || r.Content != "" }

// HadContentOf reports whether the source held the files that are tracked now.
// Where no Content is known, the same changes to the same commit show that.
func (r Revision) HadContentOf(now Revision) bool {
	if r.Content == "" || now.Content == "" {
		return r.Commit == now.Commit && r.Changes == now.Changes
	}
	// If only some of the new files have been added since, the digests agree with the others included.
	sameFiles := r.WithUntracked != "" && r.WithUntracked == now.WithUntracked
	return r.Content == now.Content || r.WithUntracked == now.Content || sameFiles
}

// FinalRevision is the state of the source when the run ended, as far as that is known.
func (r *Run) FinalRevision() Revision {
	if r.End == nil || r.End.Revision == (Revision{}) {
		return r.Start.Revision
	}
	return r.End.Revision
}
