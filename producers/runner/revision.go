package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
)

// Revision returns the state of the source at a project's root. It is zero
// outside git and where git is not installed. Before the first commit it has only
// the digests of content, by which a run is found once its work is committed.
func Revision(root string) event.Revision {
	if !InGit(root) {
		return event.Revision{}
	}
	var head, index string
	var all sync.WaitGroup
	all.Go(func() { head = git(root, logHead...) })
	all.Go(func() { index = git(root, "ls-files", "--stage", "-v", "-z") })
	tree := worktree{root: root, env: withoutFilters(root)}
	changed, untracked, statusErr := tree.status()
	all.Wait()

	entries, unwatched := parseIndex(index)
	tree.editedSubmodules = editedSubmodules(root, entries)
	revision := parseHead(head)
	if revision.Commit != "" {
		revision.Changes = tree.changesDigest(changed)
	}
	if statusErr == nil {
		revision.Content, revision.WithUntracked = tree.contentDigests(entries, slices.Concat(changed, tree.present(unwatched)), tree.newFiles(untracked))
	}
	return revision
}

// A worktree is the files of a git checkout.
type worktree struct {
	root string
	env  []string
	// editedSubmodules holds the content of each submodule that has uncommitted changes.
	editedSubmodules map[string]string
}

func editedSubmodules(root string, entries map[string]string) map[string]string {
	const submoduleMode = "160000 "
	edited := map[string]string{}
	for path, entry := range entries {
		if !strings.HasPrefix(entry, submoduleMode) {
			continue
		}
		dir := filepath.Join(root, path)
		if Real(dir) != dir { // a symlink in its place could lead back here
			continue
		}
		if inner := Revision(dir); inner.Changes != "" {
			edited[path] = inner.Content
		}
	}
	return edited
}

// withoutFilters returns variables that turn off git's content filters. A filter
// is a command in git's settings, which a recorded program can write, and git
// would run it here, unrecorded and as acrec's user.
func withoutFilters(root string) []string {
	count, _ := strconv.Atoi(Lookup(gitCommand(root).Env, "GIT_CONFIG_COUNT"))
	var env []string
	for _, key := range splitNUL(git(root, "config", "-z", "--name-only", "--get-regexp", `^filter\.`)) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=", count))
		count++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// git gives a command the paths on its stdin.
func (w worktree) git(paths []string, args ...string) (string, error) {
	cmd := gitCommand(w.root, args...)
	cmd.Env = append(cmd.Env, w.env...)
	if len(paths) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(paths, "\x00") + "\x00")
	}
	out, err := cmd.Output()
	return string(out), err
}

// status lists the tracked files that differ from the commit, and the untracked
// files and folders. It does not look into submodules, which have filters of their own.
func (w worktree) status() (changed, untracked []string, err error) {
	out, err := w.git(nil, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")
	for _, entry := range splitNUL(out) {
		if path, ok := strings.CutPrefix(entry, "?? "); ok {
			untracked = append(untracked, path)
		} else {
			changed = append(changed, entry[min(len("XY "), len(entry)):])
		}
	}
	// git does not list a folder that has taken a tracked file's place.
	if i := slices.IndexFunc(changed, w.isPlainFolder); i >= 0 {
		untracked = append(untracked, changed[i])
	}
	return changed, untracked, err
}

// isPlainFolder is false for a submodule.
func (w worktree) isPlainFolder(path string) bool {
	path = filepath.Join(w.root, path)
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && !InGit(path)
}

// Untracked files beyond these limits are taken for build output, and not read.
const (
	maxNewFiles = 1000
	maxNewBytes = 16 << 20
)

// newFiles lists what `git add --all` would add of the untracked files and folders.
func (w worktree) newFiles(untracked []string) []string {
	if len(untracked) == 0 || len(untracked) > maxNewFiles {
		return nil
	}
	files := splitNUL(git(w.root, "ls-files", "--others", "--exclude-standard", "-z"))
	if len(files) > maxNewFiles {
		return nil
	}
	var size int64
	for _, file := range files {
		if info, err := os.Lstat(filepath.Join(w.root, file)); err == nil {
			size += info.Size()
		}
	}
	if size > maxNewBytes {
		return nil
	}
	return files
}

// contentDigests brings the index's entries up to date with the disk, and returns
// their digest without and with the new files. A digest that cannot be made is empty.
func (w worktree) contentDigests(entries map[string]string, changed, added []string) (tracked, withUntracked string) {
	// A file that `git rm --cached` dropped is listed as changed, and is no longer tracked.
	changed = slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return entries[path] == "" })
	onDisk, err := w.entriesOnDisk(slices.Concat(changed, added))
	if err != nil && len(added) > 0 {
		return w.contentDigests(entries, changed, nil)
	}
	if err != nil {
		return "", ""
	}
	for _, path := range changed {
		delete(entries, path)
		if entry, exists := onDisk[path]; exists {
			entries[path] = entry
		}
	}
	tracked = w.digest(entries)
	maps.Copy(entries, onDisk)
	if all := w.digest(entries); all != tracked {
		return tracked, all
	}
	return tracked, ""
}

// entriesOnDisk has git hash files as it would for a commit, line endings
// included. It uses an index of its own, and writes nothing to the repository.
func (w worktree) entriesOnDisk(paths []string) (map[string]string, error) {
	// git refuses a path at which a folder has taken a file's place.
	paths = slices.DeleteFunc(paths, w.isPlainFolder)
	if len(paths) == 0 {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "acrec-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if owner := ownerToBecome(w.root); owner != nil {
		if err := os.Chown(dir, int(owner.Uid), int(owner.Gid)); err != nil {
			return nil, err
		}
	}
	w.env = append(slices.Clip(w.env), "GIT_INDEX_FILE="+filepath.Join(dir, "index"))
	if _, err := w.git(paths, "update-index", "--no-split-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin"); err != nil {
		return nil, err
	}
	index, err := w.git(nil, "ls-files", "--stage", "-v", "-z")
	entries, _ := parseIndex(index)
	return entries, err
}

// parseIndex maps each path in the output of `git ls-files --stage -v` to its mode and hash. It also
// lists the files that `git status` does not look at: those marked assume-unchanged or skip-worktree.
func parseIndex(listing string) (entries map[string]string, unwatched []string) {
	entries = map[string]string{}
	for _, line := range splitNUL(listing) {
		tag, line, _ := strings.Cut(line, " ")
		entry, path, _ := strings.Cut(line, "\t")
		entries[path] = entry
		if slices.Contains([]string{"h", "s", "S"}, tag) {
			unwatched = append(unwatched, path)
		}
	}
	return entries, unwatched
}

// present leaves out the files that are not on disk, as in a sparse checkout.
func (w worktree) present(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Lstat(filepath.Join(w.root, path))
		return err != nil || info.IsDir()
	})
}

// judgingFiles say how runs are judged, and are no part of the code that ran.
// Adding a waiver to the policy must not call for a new recording.
var judgingFiles = []string{"acrec.policy.yaml", "acrec.fixes.yaml", "acrec.yaml"}

func (w worktree) digest(entries map[string]string) string {
	digest := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		if !slices.Contains(judgingFiles, filepath.Base(path)) {
			fmt.Fprintf(digest, "%s%s\t%s\x00", entries[path], w.editedSubmodules[path], path)
		}
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// changesDigest covers tracked files only. Logs and build output are untracked,
// and would make two runs of the same source look like a before and an after.
func (w worktree) changesDigest(changed []string) string {
	if len(changed)+len(w.editedSubmodules) == 0 {
		return ""
	}
	digest := sha256.New()
	for _, name := range changed {
		fmt.Fprintf(digest, "%q %x\n", name, fileDigest(filepath.Join(w.root, name)))
	}
	for _, name := range slices.Sorted(maps.Keys(w.editedSubmodules)) {
		fmt.Fprintf(digest, "%q %s\n", name, w.editedSubmodules[name])
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

func fileDigest(path string) []byte {
	if target, err := os.Readlink(path); err == nil {
		return []byte(target)
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	digest := sha256.New()
	fmt.Fprint(digest, info.Mode()&0o100)
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(digest, file) // a file that cannot be read still counts as changed
	}
	return digest.Sum(nil)
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}
