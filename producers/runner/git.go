package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// ProjectRoot returns the git top level above dir, or else dir.
func ProjectRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if inGit(at) {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// inGit is not taken in by an empty .git, such as a sandbox leaves in /tmp to
// mount on. The project, and so its store, would change while that is there.
func inGit(root string) bool {
	info, err := os.Stat(filepath.Join(root, ".git"))
	if err != nil || !info.IsDir() {
		return err == nil && info.Size() > 0
	}
	_, err = os.Lstat(filepath.Join(root, ".git", "HEAD"))
	return err == nil
}

// Revision returns the state of the source at a project's root. It is zero
// outside git, before the first commit, and where git is not installed.
func Revision(root string) event.Revision {
	if !inGit(root) {
		return event.Revision{}
	}
	changes := make(chan string, 1)
	go func() { changes <- changesDigest(root) }()
	commit, seconds, _ := strings.Cut(strings.TrimSpace(git(root, "log", "-1", "--no-show-signature", "--format=%H %ct")), " ")
	committed, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return event.Revision{}
	}
	return event.Revision{Commit: commit, Committed: event.At(time.Unix(committed, 0)), Changes: <-changes}
}

// ResolveRevision returns the commit that a name such as HEAD~1 stands for, or "".
func ResolveRevision(root, name string) string {
	return strings.TrimSpace(git(root, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}"))
}

// changesDigest covers tracked files only. Logs and build output are untracked,
// and would make two runs of the same source look like a before and an after.
func changesDigest(root string) string {
	status := git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
	if status == "" {
		return ""
	}
	digest := sha256.New()
	for entry := range strings.SplitSeq(strings.TrimSuffix(status, "\x00"), "\x00") {
		name := entry[min(len("XY "), len(entry)):]
		fmt.Fprintf(digest, "%q %x\n", name, contentDigest(filepath.Join(root, name)))
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

func contentDigest(path string) []byte {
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

// git returns what a command printed, or "" if it failed.
func git(root string, args ...string) string {
	out, err := tryGit(root, args...)
	if err != nil {
		return ""
	}
	return out
}

// tryGit takes no lock and starts no daemon.
func tryGit(root string, args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"-C", root, "--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)...).Output()
	return string(out), err
}
