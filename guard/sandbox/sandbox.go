// Package sandbox confines a command: no privileges, no network, no home folder,
// a clean environment, limits on memory, CPU and processes, and a copy of the
// workspace in place of the original. It builds the commands that do so, and
// leaves running and watching them to its caller.
//
// Every folder has the same path inside as on the host, but for /tmp.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/acrec/acrec/guard/pattern"
)

// An Engine is the program that does the confining.
type Engine string

// The engines.
const (
	Bubblewrap Engine = "bubblewrap"
	Podman     Engine = "podman"
	Docker     Engine = "docker"
	// None gives the copy and the clean environment, and confines nothing.
	None Engine = "none"
)

// IsContainer reports whether the engine runs an image, in processes that are
// not its caller's descendants.
func (e Engine) IsContainer() bool { return e == Podman || e == Docker }

// Options describe a sandbox. The zero Options is the default one.
type Options struct {
	Engine Engine
	// Image is for Podman and Docker.
	Image        string
	AllowNetwork bool
	Limits
	// Mounts are further folders to show read-only.
	Mounts []string
	// InPlace uses the workspace itself, and Writable shows further folders
	// read-write. Both are for throw-away folders: they are handed to the
	// sandbox's user, and the command can destroy them.
	InPlace  bool
	Writable []string
	// Hide lists files and folders that must be neither copied nor shown.
	Hide []string
	// User is who the command runs as when the caller is root. The default is nobody.
	User *syscall.Credential
}

// A Sandbox holds the folders and limits that its commands share.
type Sandbox struct {
	opts     Options
	engine   installation
	original string
	scratch  string
	tools    tools
	limiter  *Limiter
}

const nobody = 65534

func (opts Options) withDefaults() Options {
	opts.Engine, opts.Limits = cmp.Or(opts.Engine, Bubblewrap), opts.Limits.withDefaults()
	if os.Geteuid() != 0 || opts.Engine == None {
		opts.User = nil
	} else if opts.User == nil {
		opts.User = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return opts
}

// New checks that the engine works here, and copies the workspace, whose path
// must be real. Close undoes it.
func New(opts Options, workspace string) (*Sandbox, error) {
	s := &Sandbox{opts: opts.withDefaults(), original: workspace}
	if err := s.setUp(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) setUp() (err error) {
	if s.opts.Image != "" && !s.opts.Engine.IsContainer() {
		return errors.New("an image needs --engine podman or --engine docker")
	}
	if s.tools, err = findTools(s.opts, s.original); err != nil {
		return err
	}
	if err := s.prepareEngine(); err != nil {
		return err
	}
	if s.scratch, err = makeScratch(s.opts.User); err != nil {
		return fmt.Errorf("cannot make the sandbox's folders: %w", err)
	}
	return s.Refresh()
}

// Probe tries an engine. Its error names the cause and the remedy.
func Probe(opts Options) error {
	_, err := findEngine(opts.withDefaults())
	return err
}

// ProbeLimits tries an engine, and says how it would enforce the default limits.
func ProbeLimits(engine Engine) (string, error) {
	s := &Sandbox{opts: Options{Engine: engine}.withDefaults()}
	defer s.Close()
	if err := s.prepareEngine(); err != nil {
		return "", err
	}
	if l := s.limiter; l != nil {
		if slices.Contains([]cgroup{l.memory, l.cpu, l.pids}, "") {
			return l.Enforcement() + ". A cgroup is missing: " + l.noCgroup, nil
		}
		return l.Enforcement(), nil
	}
	for _, controller := range allControllers {
		if !slices.Contains(s.engine.controllers, controller) {
			return fmt.Sprintf("the %s limit has no cgroup: %s", controller, rootlessRemedy), nil
		}
	}
	return "limits by cgroup", nil
}

func (s *Sandbox) prepareEngine() (err error) {
	if s.engine, err = findEngine(s.opts); err == nil && s.opts.Engine == Bubblewrap {
		s.limiter, err = newLimiter(s.opts.Limits, s.UID())
	}
	return err
}

// makeScratch avoids /tmp, which the sandbox replaces, and which is often too small for a copy.
func makeScratch(user *syscall.Credential) (string, error) {
	dir, err := os.MkdirTemp("/var/tmp", "acrec-sandbox-")
	if err != nil {
		dir, err = os.MkdirTemp("", "acrec-sandbox-")
	}
	if err == nil && user != nil {
		err = os.Chmod(dir, 0o711)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Engine is the engine in use.
func (s *Sandbox) Engine() Engine { return s.opts.Engine }

// Limiter enforces the limits under bubblewrap, and is nil under any other engine.
// In a container, Inside makes one.
func (s *Sandbox) Limiter() *Limiter { return s.limiter }

// Workspace is the copy that commands work on.
func (s *Sandbox) Workspace() string {
	if s.opts.InPlace {
		return s.original
	}
	return filepath.Join(s.scratch, "workspace")
}

// Original is the folder that Workspace is a copy of, or "" if it is used in place.
func (s *Sandbox) Original() string {
	if s.opts.InPlace {
		return ""
	}
	return s.original
}

// home is the empty folder that stands in for the home folder.
func (s *Sandbox) home() string { return filepath.Join(s.scratch, "home") }

// Tmp is the folder that commands see as /tmp.
func (s *Sandbox) Tmp() string { return filepath.Join(s.scratch, "tmp") }

// User is who commands run as, or nil for the caller.
func (s *Sandbox) User() *syscall.Credential { return s.opts.User }

// UID is the user that commands run as.
func (s *Sandbox) UID() int {
	if s.opts.User != nil {
		return int(s.opts.User.Uid)
	}
	return os.Geteuid()
}

// Translate returns the place in the copy of a folder in the original
// workspace. For any other folder it returns the copy itself.
func (s *Sandbox) Translate(dir string) string {
	for _, root := range []string{s.Workspace(), s.original} {
		if inCopy, ok := pattern.Rebase(filepath.Clean(dir), root, s.Workspace()); ok {
			return inCopy
		}
	}
	return s.Workspace()
}

// Refresh replaces the copy, the home folder and /tmp with new ones, so that
// nothing an earlier command did can reach a later one.
func (s *Sandbox) Refresh() error {
	for _, name := range []string{"workspace", "home", "tmp", "empty"} {
		dir := filepath.Join(s.scratch, name)
		if err := errors.Join(RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return fmt.Errorf("cannot make the sandbox's folders: %w", err)
		}
	}
	if s.opts.InPlace {
		return nil
	}
	skip := slices.Concat(s.opts.Hide, []string{s.scratch, realPath(os.Getenv("HOME"))})
	if err := copyWorkspace(s.original, s.Workspace(), skip, s.tools.mounts); err != nil {
		return fmt.Errorf("cannot copy the workspace into the sandbox: %w", err)
	}
	return nil
}

// writable lists the folders that commands may change, but for /tmp.
func (s *Sandbox) writable() []string {
	return append([]string{s.Workspace(), s.home()}, s.opts.Writable...)
}

// handOver gives the writable folders to the sandbox's user.
func (s *Sandbox) handOver() error {
	if s.opts.User == nil {
		return nil
	}
	for _, dir := range append(s.writable(), s.Tmp()) {
		if err := ChownAll(dir, s.opts.User); err != nil {
			return fmt.Errorf("cannot hand %s to the sandbox's user: %w", dir, err)
		}
	}
	return nil
}

// Close deletes the copy and lifts the limits. End every command first.
func (s *Sandbox) Close() error {
	if s.limiter != nil {
		s.limiter.close()
	}
	if s.scratch == "" {
		return nil
	}
	return RemoveAll(s.scratch)
}
