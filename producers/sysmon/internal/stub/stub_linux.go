package stub

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"unsafe"
)

// Name is the stub's first argument. The second is the number of its control socket.
const Name = "acrec: starting"

// A Step is a point from which the stub reports to its parent, with an errno.
type Step byte

// The steps.
const (
	StepReady Step = iota
	StepChdir
	StepFind
	StepFilter
	StepUser
	StepExec
)

// Initialisers run on the first thread, which is the one that a monitor attaches to.
func init() {
	if len(os.Args) != 2 || os.Args[0] != Name {
		return
	}
	fd, _ := strconv.Atoi(os.Args[1])
	syscall.CloseOnExec(fd)
	control := os.NewFile(uintptr(fd), "control")
	if o, err := readOrder(control); err == nil {
		failed, err := o.carryOut(control)
		errno, _ := errors.AsType[syscall.Errno](err)
		_, _ = control.Write([]byte{byte(failed), byte(errno)}) // the parent may be gone
	}
	syscall.Exit(127)
}

// carryOut returns only if it fails.
func (o *Order) carryOut(control *os.File) (Step, error) {
	if err := syscall.Chdir(cmp.Or(o.Dir, ".")); err != nil && o.Dir != "" {
		return StepChdir, err
	}
	path, found := o.find()
	if !found {
		return StepFind, syscall.ENOENT
	}
	if _, err := control.Write([]byte{byte(StepReady), 0}); err != nil {
		return StepExec, err
	}
	if _, err := control.Read(make([]byte, 1)); err != nil {
		return StepExec, err
	}
	if err := installFilter(o.Filter); err != nil {
		return StepFilter, err
	}
	if err := become(o.Credential); err != nil {
		return StepUser, err
	}
	return StepExec, o.exec(path)
}

func (o *Order) exec(path string) error {
	for fd := range 3 {
		if o.Closed&(1<<fd) != 0 {
			syscall.CloseOnExec(fd)
		}
	}
	o.Signals.Apply()
	// Exec also puts back the limit on open files, which the Go runtime raises.
	err := syscall.Exec(path, o.Argv, o.Env)
	if errors.Is(err, syscall.ENOEXEC) && isText(path) {
		return syscall.Exec("/bin/sh", append([]string{"sh", path}, o.Argv[1:]...), o.Env)
	}
	return err
}

// isText tells a script with no #! line, which a shell would run, from a program for another machine.
func isText(path string) bool {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	head := make([]byte, 80)
	n, err := syscall.Read(fd, head)
	return err == nil && !slices.Contains(head[:n], 0)
}

// find prefers a file that can be run, and falls back on one that merely exists.
func (o *Order) find() (path string, found bool) {
	const exists, runnable = 0, 1 // F_OK, X_OK
	name := o.Argv[0]
	if slices.Contains([]byte(name), '/') {
		return name, !errors.Is(syscall.Access(name, exists), syscall.ENOENT)
	}
	for _, dir := range split(o.searchPath(), ':') {
		candidate := cmp.Or(dir, ".") + "/" + name
		var stat syscall.Stat_t
		if syscall.Stat(candidate, &stat) != nil || stat.Mode&syscall.S_IFMT == syscall.S_IFDIR {
			continue
		}
		if syscall.Access(candidate, runnable) == nil {
			return candidate, true
		}
		path = cmp.Or(path, candidate)
	}
	return path, path != ""
}

func (o *Order) searchPath() string {
	const prefix = "PATH="
	for _, variable := range o.Env {
		if len(variable) >= len(prefix) && variable[:len(prefix)] == prefix {
			return variable[len(prefix):]
		}
	}
	return "/usr/local/bin:/usr/bin:/bin"
}

func split(list string, separator byte) []string {
	if at := slices.Index([]byte(list), separator); at >= 0 {
		return append([]string{list[:at]}, split(list[at+1:], separator)...)
	}
	return []string{list}
}

// installFilter gives up the right to gain privileges only if the kernel insists.
func installFilter(filter []byte) error {
	if len(filter) == 0 {
		return nil
	}
	const setModeFilter, specAllow, setNoNewPrivs = 1, 4, 38 // SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, PR_SET_NO_NEW_PRIVS
	program := syscall.SockFprog{Len: uint16(len(filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0]))}
	install := func() syscall.Errno {
		_, _, errno := syscall.RawSyscall(seccompCall, setModeFilter, specAllow, uintptr(unsafe.Pointer(&program)))
		return errno
	}
	if install() == 0 {
		return nil
	}
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
		return errno
	}
	return asError(install())
}

// become changes only this thread's user. The exec ends the other threads.
func become(c *syscall.Credential) error {
	if c == nil {
		return nil
	}
	_, _, errno := syscall.RawSyscall(syscall.SYS_SETGROUPS, uintptr(len(c.Groups)), uintptr(unsafe.Pointer(unsafe.SliceData(c.Groups))), 0)
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(syscall.SYS_SETGID, uintptr(c.Gid), 0, 0)
	}
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(syscall.SYS_SETUID, uintptr(c.Uid), 0, 0)
	}
	return asError(errno)
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
