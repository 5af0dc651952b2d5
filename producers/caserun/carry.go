package caserun

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/runner"
)

// Carry gives the worktree what the cases need and its revision lacks: today's
// tests, and the dependencies that git does not hold.
func (w *Worktree) Carry(all []*cases.Case, tests TestFiles) error {
	if err := w.carryFiles(tests.names(all)); err != nil {
		return err
	}
	setsUpItself := func(c *cases.Case) bool { return c.Test == nil && len(c.Setup) > 0 }
	if len(slices.DeleteFunc(slices.Clone(all), setsUpItself)) == 0 {
		return nil
	}
	return w.carryDependencies()
}

// carryFiles makes the named files as they are today. One that has been deleted is deleted here too.
func (w *Worktree) carryFiles(names []string) error {
	// Through a root, no symlink of the old revision can lead a write outside.
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		from := filepath.Join(w.project, name)
		if _, err := os.Lstat(from); err != nil {
			_ = root.Remove(name) // it may have gone with its folder
			continue
		}
		err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name))
		if err == nil {
			err = w.copy(root, from, name)
		}
		if err != nil {
			return fmt.Errorf("carrying today's %s to the worktree: %w", name, err)
		}
	}
	return nil
}

// carryDependencies copies each virtualenv and node_modules. A link to them would not do: their own
// links lead to today's code, and an installer that ran in the worktree would change the user's.
func (w *Worktree) carryDependencies() error {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	untracked, err := git(w.project, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(untracked, "\x00") {
		name = path.Clean(name)
		from := runner.Real(filepath.Join(w.project, name))
		isDependency := path.Base(name) == "node_modules" || isVirtualenv(from)
		hasPlace := exists(filepath.Join(w.Dir, path.Dir(name))) && !exists(filepath.Join(w.Dir, name))
		if !isDependency || !hasPlace || !exists(from) {
			continue
		}
		err := filepath.WalkDir(from, func(file string, entry fs.DirEntry, err error) error {
			to := name + strings.TrimPrefix(file, from)
			switch {
			case err != nil:
				return err
			case !entry.IsDir():
				return w.copy(root, file, to)
			case slices.Contains(toolCaches, entry.Name()):
				return fs.SkipDir
			}
			return root.Mkdir(to, 0o755)
		})
		if err != nil {
			return fmt.Errorf("copying %s to the older revision: %w", name, err)
		}
	}
	return nil
}

// maxLacks bounds what a run stores of the files that its worktree lacks.
const maxLacks = 2000

// lacks lists what the checkout has and the worktree has not, each by its topmost missing folder. A
// new file that git holds may be a test's data. Without a test, it is taken for part of the program.
func (w *Worktree) lacks(c *cases.Case) (names []string) {
	args := []string{"ls-files", "-z", "--others", "--directory"}
	if c.Test != nil {
		args = append(args, "--cached")
	}
	listed, _ := git(w.project, args...) // it has just made the worktree
	isMissing := func(name string) bool { return !exists(filepath.Join(w.Dir, name)) }
	for name := range strings.SplitSeq(listed, "\x00") {
		if name = path.Clean(name); cases.InClutter(name) || !isMissing(name) {
			continue
		}
		for name != "." && isMissing(path.Dir(name)) {
			name = path.Dir(name)
		}
		names = append(names, name)
	}
	names = slices.Compact(names)
	return names[:min(len(names), maxLacks)]
}

// toolCaches may hold today's code, compiled.
var toolCaches = []string{".cache", ".vite", ".vitest"}

func isVirtualenv(folder string) bool { return exists(filepath.Join(folder, "pyvenv.cfg")) }

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// locator matches the files in which installers write where the project is:
// editable installs, and the scripts that start programs.
var locator = regexp.MustCompile(`/site-packages/([^/]+\.(pth|egg-link)|_+editable[^/]*\.py)$|/\.?bin/[^/]+$`)

// maxLocator tells a script from a program.
const maxLocator = 1 << 20

// copy copies a file or a symlink. What points into the project then points into the worktree.
func (w *Worktree) copy(root *os.Root, from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		return root.Symlink(w.linkTarget(from, target), to)
	}
	info, err := os.Stat(from)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if locator.MatchString(from) && info.Size() < maxLocator {
		text, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		if !slices.Contains(text, 0) {
			text = []byte(w.rebase(string(text)))
		}
		return root.WriteFile(to, text, info.Mode().Perm())
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	// With its time, Python still takes the bytecode that was made from it.
	return errors.Join(err, copied.Close(), root.Chtimes(to, info.ModTime(), info.ModTime()))
}

func (w *Worktree) linkTarget(link, target string) string {
	absolute := pattern.Absolute(filepath.Dir(link), target)
	if inWorktree, ok := pattern.Rebase(absolute, w.project, w.Dir); ok {
		return inWorktree
	}
	return absolute
}

// rebase puts the worktree in the project's place, wherever a text names that.
func (w *Worktree) rebase(text string) string {
	if !strings.Contains(text, w.project) {
		return text
	}
	project := regexp.MustCompile(`(^|[^\w./-])` + regexp.QuoteMeta(w.project) + `($|[^\w.-])`)
	return project.ReplaceAllString(text, "${1}"+strings.ReplaceAll(w.Dir, "$", "$$")+"${2}")
}

// searchPaths are the variables by which a program finds code.
var searchPaths = []string{"PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "GOWORK"}

// environment returns those of acrec's own search paths that must change to lead into the worktree.
func (w *Worktree) environment() map[string]string {
	changed := map[string]string{}
	for _, name := range searchPaths {
		folders := filepath.SplitList(os.Getenv(name))
		for i, folder := range folders {
			if moved, ok := pattern.Rebase(folder, w.project, w.Dir); ok && exists(moved) {
				folders[i] = moved
				changed[name] = strings.Join(folders, ":")
			}
		}
	}
	return changed
}
