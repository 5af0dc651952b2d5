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
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/producers/runner"
)

// A Site is the place where acrec was started: its project, settings, store and
// key. It is looked up once, and serves any number of recordings at a time.
type Site struct {
	// Cwd is the current folder, and Project the git top level above it, or Cwd.
	Cwd, Project string
	Host         string
	Settings     Settings
	Store        *store.Store
	// Key returns the signing key, making it on first use.
	Key func() (token.Key, error)
	// Revision returns the state of the project's source when it was first asked for.
	Revision func() event.Revision

	keyPath   string
	caseFiles func() []string
}

// OpenSite looks the site up. An empty storeDir means ACREC_STORE, or else the
// project's default store. Nothing is written.
func OpenSite(storeDir string) (*Site, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the current folder: %w", err)
	}
	s := &Site{Cwd: runner.Real(cwd), Host: hostName()}
	s.Project = runner.ProjectRoot(s.Cwd)
	if s.Settings, err = readSettings(s.Find(settingsFile)); err != nil {
		return nil, err
	}
	if storeDir = cmp.Or(storeDir, os.Getenv("ACREC_STORE")); storeDir == "" {
		if storeDir, err = defaultStore(s.Project); err != nil {
			return nil, err
		}
	}
	s.Store = store.At(runner.Real(storeDir))
	s.keyPath = keyPath()
	s.Key = sync.OnceValues(s.loadKey)
	s.Revision = sync.OnceValue(func() event.Revision { return runner.Revision(s.Project) })
	s.caseFiles = sync.OnceValue(func() []string { return runner.CaseFiles(s.Project, cases.IsFile) })
	return s, nil
}

// Find returns the path of one of the project's files, such as
// acrec.policy.yaml: the nearest from the current folder up to the project's
// root. If there is none, it returns where one would be at the root.
func (s *Site) Find(name string) string {
	for _, dir := range s.searchPath() {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return filepath.Join(s.Project, name)
}

func (s *Site) searchPath() []string {
	dirs := []string{s.Cwd}
	for dir := s.Cwd; dir != s.Project; {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func hostName() string {
	name, _ := os.Hostname()
	return cmp.Or(os.Getenv("ACREC_HOST"), name, "localhost")
}

func defaultStore(project string) (string, error) {
	state := xdg("XDG_STATE_HOME", ".local/state")
	if state == "" {
		return "", errors.New("HOME is not set, so there is no default store; give --store DIR")
	}
	digest := sha256.Sum256([]byte(project))
	return filepath.Join(state, "acrec", fmt.Sprintf("%.40s-%x", filepath.Base(project), digest[:4])), nil
}

func keyPath() string {
	if path := os.Getenv("ACREC_SIGNING_KEY"); path != "" {
		return runner.Real(path)
	}
	if config := xdg("XDG_CONFIG_HOME", ".config"); config != "" {
		return runner.Real(filepath.Join(config, "acrec", "signing.key"))
	}
	return ""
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

func (s *Site) loadKey() (token.Key, error) {
	// CI systems hand secrets over as text, and an error must not print one.
	if strings.Contains(s.keyPath, "PRIVATE KEY") {
		return token.Key{}, errors.New("ACREC_SIGNING_KEY holds a key, and must hold the name of a file with the key in it")
	}
	if s.keyPath == "" {
		return token.Key{}, errors.New("HOME is not set, so there is no place for the signing key; set ACREC_SIGNING_KEY")
	}
	return token.LoadOrCreateKey(s.keyPath)
}

// Trust accepts this machine's key, those in the settings, and the extra ones.
// An extra one is a public key, a file of them, or "any".
func (s *Site) Trust(extra []string) (token.Trust, error) {
	keys := append([]token.PublicKey(nil), s.Settings.Trust...)
	if own, err := token.LoadKey(s.keyPath); err == nil {
		keys = append(keys, own.Public())
	}
	for _, text := range extra {
		if strings.EqualFold(text, "any") {
			return token.TrustAny, nil
		}
		more, err := publicKeys(text)
		if err != nil {
			return nil, fmt.Errorf("--trust: %w", err)
		}
		keys = append(keys, more...)
	}
	return token.TrustKeys(keys...), nil
}

func publicKeys(keyOrFile string) ([]token.PublicKey, error) {
	text := keyOrFile
	if data, err := yamlfile.ReadBytes(keyOrFile); err == nil {
		if text, err = yamlfile.Text(keyOrFile, data); err != nil {
			return nil, err
		}
	}
	var keys []token.PublicKey
	for word := range strings.FieldsSeq(text) {
		key, err := token.ParsePublicKey(word)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// Recover seals the runs that a crash left behind, and returns their ids.
func (s *Site) Recover() ([]string, error) { return s.Store.Recover(s.Key) }

// protected names what a recorded program must leave alone. Each file is named
// both where it would be looked for and where a symlink there leads.
func (s *Site) protected(extra []string) event.Protected {
	files := slices.Clone(s.caseFiles())
	for _, dir := range s.searchPath() {
		for _, name := range []string{settingsFile, "acrec.policy.yaml", "acrec.fixes.yaml"} {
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
