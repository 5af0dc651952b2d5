package sandbox

import (
	"cmp"
	"crypto/rand"
	_ "embed" // for the Dockerfile
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// DefaultImage is the name under which Dockerfile's image is looked for.
const DefaultImage = "acrec-sandbox"

// Dockerfile builds the default image.
//
//go:embed Dockerfile
var Dockerfile string

// Where a container finds the two files that it is given.
const (
	entryPoint = "/.acrec/acrec"
	Channel    = "/.acrec/channel"
)

// A Container is one run of an image.
type Container struct {
	// Argv starts the container and waits for it. Killing that process leaves the
	// container running: use Remove.
	Argv []string
	// Limits are what Inside must check.
	Limits Limits

	remove []string
}

// Container prepares a container whose first process is program, a static
// binary on the host, with the one variable given. The socket appears in it as Channel.
func (s *Sandbox) Container(program, socket, variable string) (*Container, error) {
	if err := s.handOver(); err != nil {
		return nil, err
	}
	mounts, err := s.volumes(program, socket)
	if err != nil {
		return nil, err
	}
	engine, name := engineCommand(s.opts.Engine, s.program), "acrec-"+strings.ToLower(rand.Text()[:12])
	memory := strconv.FormatInt(int64(s.opts.Memory), 10)
	run := []string{
		"run", "--rm", "--interactive", "--name", name, "--pull", "never", "--log-driver", "none", "--sig-proxy=false",
		"--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--security-opt", "label=disable",
		"--memory", memory, "--memory-swap", memory, "--cpus", fmt.Sprint(min(s.opts.CPUs, float64(runtime.NumCPU()))),
		"--pids-limit", strconv.Itoa(s.opts.Processes),
		"--network", s.network(), "--env", variable, "--workdir", "/", "--entrypoint", entryPoint,
	}
	return &Container{
		Argv:   slices.Concat(engine, run, s.userArguments(), mounts, []string{"--", cmp.Or(s.opts.Image, DefaultImage)}),
		Limits: s.opts.Limits,
		remove: slices.Concat(engine, removeArguments(s.opts.Engine), []string{name}),
	}, nil
}

// Remove ends the container and everything in it.
func (c *Container) Remove() {
	_ = exec.Command(c.remove[0], c.remove[1:]...).Run() // it fails if the container is gone
}

func removeArguments(engine Engine) []string {
	if engine == Podman {
		return []string{"rm", "--force", "--time", "0"}
	}
	return []string{"rm", "--force"}
}

func (s *Sandbox) network() string {
	if s.opts.AllowNetwork {
		return "host"
	}
	return "none"
}

func (s *Sandbox) userArguments() []string {
	user := cmp.Or(s.opts.User, &syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())})
	args := []string{"--user", fmt.Sprintf("%d:%d", user.Uid, user.Gid)}
	if s.opts.Engine != Podman {
		return args
	}
	args = append(args, "--http-proxy=false", "--read-only-tmpfs=false")
	if os.Geteuid() != 0 {
		return append(args, "--userns", "keep-id")
	}
	// As root, Podman asks for more of these than a machine may allow. It also
	// lowers its own limit on processes to pid_max, which is at least 32768.
	return append(args, "--ulimit", ulimit("nofile", unix.RLIMIT_NOFILE, 1<<20), "--ulimit", ulimit("nproc", unix.RLIMIT_NPROC, 32768))
}

func ulimit(name string, resource int, most uint64) string {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) == nil {
		most = min(most, limit.Max)
	}
	return fmt.Sprintf("%s=%d:%[2]d", name, most)
}

func (s *Sandbox) volumes(program, socket string) (args []string, err error) {
	add := func(from, to, mode string) {
		if strings.Contains(from+to, ":") {
			err = fmt.Errorf("%s cannot mount %s, because of the colon in it", s.opts.Engine, from)
		}
		args = append(args, "--volume", from+":"+to+":"+mode)
	}
	add(program, entryPoint, "ro")
	add(socket, Channel, "rw")
	add(s.Tmp(), "/tmp", "rw")
	for _, dir := range s.tools.mounts {
		add(dir, dir, "ro")
	}
	for _, dir := range s.writable() {
		add(dir, dir, "rw")
	}
	for _, path := range s.hidden(slices.Concat(s.tools.mounts, s.writable())) {
		blank := os.DevNull
		if isFolder(path) {
			blank = filepath.Join(s.scratch, "empty")
		}
		add(blank, path, "ro")
	}
	return args, err
}

// engineCommand adds what Podman needs on a machine without systemd, and on one
// with cgroups of both versions, which its default runtime refuses.
func engineCommand(engine Engine, program string) []string {
	args := []string{program}
	if engine == Podman && !isFolder("/run/systemd/system") {
		args = append(args, "--cgroup-manager", "cgroupfs")
	}
	if _, err := exec.LookPath("runc"); engine == Podman && err == nil && isFolder("/sys/fs/cgroup/unified") {
		args = append(args, "--runtime", "runc")
	}
	return args
}

func probeContainer(opts Options) (string, error) {
	program, err := exec.LookPath(string(opts.Engine))
	if err != nil {
		return "", fmt.Errorf("no sandbox is available: %s is not installed", opts.Engine)
	}
	image := cmp.Or(opts.Image, DefaultImage)
	args := append(engineCommand(opts.Engine, program), "image", "inspect", "--format", "{{.Id}}", "--", image)
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("no sandbox is available: %s has no image %s (%s); build it with `acrec doctor --dockerfile | %[1]s build -t %[2]s -`",
			opts.Engine, image, reason(out, err))
	}
	return program, nil
}

// Shows reports whether a path lies in a folder that has the same path inside as on the host.
func (s *Sandbox) Shows(path string) bool {
	return slices.ContainsFunc(slices.Concat(s.tools.mounts, s.writable()), func(dir string) bool { return holds(dir, path) })
}
