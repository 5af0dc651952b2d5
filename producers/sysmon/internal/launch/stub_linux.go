package launch

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const stubName = "acrec: starting"

// A step is a point from which the stub reports to its parent, with an errno.
type step byte

const (
	stepReady step = iota
	stepChdir
	stepFind
	stepFilter
	stepUser
	stepExec
)

// Initialisers run on the first thread, which is the one that a monitor attaches to.
func init() {
	if len(os.Args) != 2 || os.Args[0] != stubName {
		inherited = signalsAtStart()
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
func (o *order) carryOut(control *os.File) (step, error) {
	if err := syscall.Chdir(cmp.Or(o.dir, ".")); err != nil && o.dir != "" {
		return stepChdir, err
	}
	path, found := o.find()
	if !found {
		return stepFind, syscall.ENOENT
	}
	if _, err := control.Write([]byte{byte(stepReady), 0}); err != nil {
		return stepExec, err
	}
	if _, err := control.Read(make([]byte, 1)); err != nil {
		return stepExec, err
	}
	if err := installFilter(o.filter); err != nil {
		return stepFilter, err
	}
	if err := become(o.credential); err != nil {
		return stepUser, err
	}
	return stepExec, o.exec(path)
}

func (o *order) exec(path string) error {
	for fd := range 3 {
		if o.closed&(1<<fd) != 0 {
			syscall.CloseOnExec(fd)
		}
	}
	o.signals.apply()
	// Exec also puts back the limit on open files, which the Go runtime raises.
	err := syscall.Exec(path, o.argv, o.env)
	if errors.Is(err, syscall.ENOEXEC) && isText(path) {
		return syscall.Exec("/bin/sh", append([]string{"sh", path}, o.argv[1:]...), o.env)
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
	return err == nil && !strings.Contains(string(head[:n]), "\x00")
}

// find prefers a file that can be run, and falls back on one that merely exists.
func (o *order) find() (path string, found bool) {
	name := o.argv[0]
	if strings.Contains(name, "/") {
		return name, !errors.Is(syscall.Access(name, unix.F_OK), syscall.ENOENT)
	}
	for dir := range strings.SplitSeq(o.searchPath(), ":") {
		candidate := cmp.Or(dir, ".") + "/" + name
		var stat syscall.Stat_t
		if syscall.Stat(candidate, &stat) != nil || stat.Mode&syscall.S_IFMT == syscall.S_IFDIR {
			continue
		}
		if syscall.Access(candidate, unix.X_OK) == nil {
			return candidate, true
		}
		path = cmp.Or(path, candidate)
	}
	return path, path != ""
}

func (o *order) searchPath() string {
	for _, variable := range o.env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			return value
		}
	}
	return "/usr/local/bin:/usr/bin:/bin"
}

// installFilter gives up the right to gain privileges only if the kernel insists.
func installFilter(filter []byte) error {
	if len(filter) == 0 {
		return nil
	}
	program := unix.SockFprog{Len: uint16(len(filter) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	install := func() syscall.Errno {
		_, _, errno := syscall.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
			unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
		return errno
	}
	if install() == 0 {
		return nil
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return asError(install())
}

// become changes only this thread's user. The exec ends the other threads.
func become(c *syscall.Credential) error {
	if c == nil {
		return nil
	}
	_, _, errno := syscall.RawSyscall(unix.SYS_SETGROUPS, uintptr(len(c.Groups)), uintptr(unsafe.Pointer(unsafe.SliceData(c.Groups))), 0)
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(unix.SYS_SETGID, uintptr(c.Gid), 0, 0)
	}
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(unix.SYS_SETUID, uintptr(c.Uid), 0, 0)
	}
	return asError(errno)
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
