// Package recorder wires a run together: it starts the stream and the witnesses,
// runs commands under them, drains them and seals the result. It judges nothing.
package recorder

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder/daemon/folder"
)

// A Site is the place where acrec was started: its project, settings, store and
// key. It is looked up once, and serves any number of recordings at a time.
type Site struct {
	// Cwd is the current folder, and Project the git top level above it. Outside
	// git, Project is the nearest folder that has a policy, or else Cwd.
	Cwd, Project string
	Host         string
	Settings     Settings
	Store        *store.Store
	// Key returns the signing key, making it on first use.
	Key func() (token.Key, error)
	// Revision returns the state of the project's source when it was first asked for.
	Revision func() event.Revision

	// Nesting says whether this process is itself being recorded.
	Nesting func() Nesting

	inGit   bool
	keyPath string
	// storeName is the store's folder as it was named, with its symlinks.
	storeName  string
	caseFiles  func() []string
	repository func() runner.Repository
}

// OpenSite looks the site up. An empty storeDir means ACREC_STORE, or else the
// project's default store. Nothing is written.
func OpenSite(storeDir string) (*Site, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the current folder: %w", err)
	}
	s := &Site{Cwd: runner.Real(cwd), Host: HostName()}
	top := runner.ProjectRoot(s.Cwd)
	s.Project, s.inGit = top, runner.InGit(top)
	if !s.inGit {
		s.Project = cmp.Or(firstHolding(FoldersAbove(s.Cwd), policy.FileName), s.Cwd)
	}
	if s.Settings, err = readSettings(s.Find(settingsFile)); err != nil {
		return nil, err
	}
	storeDir = cmp.Or(storeDir, os.Getenv("ACREC_STORE"))
	if storeDir == "" {
		if storeDir, err = defaultStore(top); err != nil {
			return nil, err
		}
	}
	s.Store, s.storeName = store.At(runner.Real(storeDir)), storeDir
	s.keyPath = keyPath()
	s.Nesting = sync.OnceValue(findNesting)
	s.Key = sync.OnceValues(s.loadKey)
	s.Revision = sync.OnceValue(func() event.Revision { return runner.Revision(s.Project) })
	s.caseFiles = sync.OnceValue(func() []string { return runner.CaseFiles(s.Project, cases.IsFile) })
	s.repository = sync.OnceValue(func() runner.Repository { return runner.OpenRepository(s.Project) })
	return s, nil
}

// WithStore returns the same site with another store.
func (s Site) WithStore(dir string) *Site {
	s.Store, s.storeName = store.At(runner.Real(dir)), dir
	return &s
}

// Find returns the path of one of the project's files, such as
// acrec.policy.yaml: the nearest from the current folder up to the project's
// root. If there is none, it returns where one would be at the root.
func (s *Site) Find(name string) string {
	return filepath.Join(cmp.Or(firstHolding(s.searchPath(), name), s.Project), name)
}

// firstHolding returns the first of some folders that has an entry of this name, or "".
func firstHolding(dirs []string, name string) string {
	for _, dir := range dirs {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return dir
		}
	}
	return ""
}

func (s *Site) searchPath() []string {
	dirs := []string{s.Cwd}
	for dir := s.Cwd; dir != s.Project; {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// FoldersAbove lists dir and the folders above it. It stops short of one such as
// /tmp, where any user could leave a policy.
func FoldersAbove(dir string) []string {
	folders := []string{dir}
	for dir != "/" {
		dir = filepath.Dir(dir)
		if info, err := os.Stat(dir); err != nil || info.Mode()&os.ModeSticky != 0 {
			break
		}
		folders = append(folders, dir)
	}
	return folders
}

// HostName is this machine's name in runs.
func HostName() string {
	name, _ := os.Hostname()
	return cmp.Or(os.Getenv("ACREC_HOST"), name, "localhost")
}

// StateFolder is where the user's stores are by default, or "" if HOME is not set.
func StateFolder() string {
	if state := xdg("XDG_STATE_HOME", ".local/state"); state != "" {
		return filepath.Join(state, "acrec")
	}
	return ""
}

func defaultStore(project string) (string, error) {
	state := StateFolder()
	if state == "" {
		return "", errors.New("HOME is not set, so there is no default store; give --store DIR")
	}
	digest := sha256.Sum256([]byte(project))
	return filepath.Join(state, fmt.Sprintf("%.40s-%x", filepath.Base(project), digest[:4])), nil
}

func xdg(variable, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	if home := os.Getenv("HOME"); home != "" {
		return filepath.Join(home, fallback)
	}
	return ""
}

// StorePaths returns the paths by which a run may know the store: each step from its name to its real path.
// A program that moves the store and leaves a symlink changes the real path, but the old one is still a step.
func (s *Site) StorePaths() []string {
	const maxLinks = 40
	paths := []string{s.Store.Dir()}
	path, _ := filepath.Abs(s.storeName) // the current folder is known
	for ; path != "" && len(paths) <= maxLinks; path = followFirstLink(path) {
		if slices.Contains(paths, path) {
			break
		}
		paths = append(paths, path)
	}
	return paths
}

// followFirstLink puts its target in place of a path's first symlink. It returns "" if there is none.
func followFirstLink(path string) string {
	names := strings.Split(path, "/")
	for n := 2; n <= len(names); n++ {
		link := strings.Join(names[:n], "/")
		target, err := os.Readlink(link)
		if err != nil {
			continue
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		return filepath.Join(target, filepath.Join(names[n:]...))
	}
	return ""
}

// Recover seals the runs that a crash left behind, and returns their ids.
func (s *Site) Recover() ([]string, error) {
	if folder.Around(s.Store.Dir()) != "" {
		return nil, nil // the daemon seals its own, when it next starts
	}
	if s.Nesting().Inside {
		return nil, nil // a recorded program must leave the key and other runs alone
	}
	return s.Store.Recover(s.Key)
}

// protected names what a recorded program must leave alone. Each file is named
// both where it would be looked for and where a symlink there leads.
func (s *Site) protected(extra []string) event.Protected {
	files := slices.Clone(s.caseFiles())
	for _, dir := range s.searchPath() {
		for _, name := range []string{settingsFile, policy.FileName, cases.FixesFile} {
			files = append(files, filepath.Join(dir, name))
		}
	}
	for _, path := range extra {
		files = append(files, filepath.Join(runner.Real(filepath.Dir(path)), filepath.Base(path)))
	}
	for _, path := range files {
		files = append(files, runner.Real(path))
	}
	slices.Sort(files)
	return event.Protected{Store: s.Store.Dir(), Key: s.keyPath, Files: slices.Compact(files)}
}
