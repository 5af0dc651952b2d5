package caserun

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/acrec/acrec/producers/runner"
)

// scratchVariable names the folder under which cases get their workspaces.
const scratchVariable = "ACREC_SCRATCH"

// newScratch avoids /tmp where it can: policies and sandboxes leave that writable,
// so nothing in it is really outside the workspace.
func newScratch() (string, error) {
	if parent := os.Getenv(scratchVariable); parent != "" {
		return os.MkdirTemp(runner.Real(parent), "acrec-case-")
	}
	if dir, err := os.MkdirTemp(runner.Real("/var/tmp"), "acrec-case-"); err == nil {
		return dir, nil
	}
	return os.MkdirTemp(runner.Real(os.TempDir()), "acrec-case-")
}

// writeFiles makes a case's files. A script is made executable.
func writeFiles(workspace string, files map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path, mode := inside(workspace, name), fs.FileMode(0o644)
		if strings.HasPrefix(files[name], "#!") {
			mode = 0o755
		}
		if strings.HasSuffix(name, "/") {
			if err := os.MkdirAll(path, 0o755); err != nil {
				return err
			}
		} else if err := writeFile(path, files[name], mode); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// A fork by another case would hold the file open for a moment, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), mode)
}

// inside makes a name absolute, taking it as relative to dir.
func inside(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func chownAll(dir string, uid, gid int) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, uid, gid)
	})
}

// removeAll also removes the folders that a case has locked.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // RemoveAll reports what is left
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
