package ptrace

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Requests never block, so they bypass the Go scheduler.

func request(op, tid int, data uintptr) error {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(op), uintptr(tid), 0, data, 0, 0)
	return asError(errno)
}

func requestInto[T any](op, tid int, addr uintptr, data *T) error {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(op), uintptr(tid), addr, uintptr(unsafe.Pointer(data)), 0, 0)
	return asError(errno)
}

func asError(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func eventMessage(tid int) (int, error) {
	var message uint64
	err := requestInto(unix.PTRACE_GETEVENTMSG, tid, 0, &message)
	return int(message), err
}

// syscallInfo is struct ptrace_syscall_info.
type syscallInfo struct {
	op   uint8
	arch uint32
	_    [2]uint64
	// number is the result at an exit stop.
	number uint64
	args   [6]uint64
	mark   uint32
}

func (info *syscallInfo) read(tid int) error {
	return requestInto(unix.PTRACE_GET_SYSCALL_INFO, tid, unsafe.Sizeof(*info), info)
}

// statx never asks a filesystem's server, which may be a task that is waiting for us.
func statx(dir int, name string, flags int, stat *unix.Statx_t) error {
	const mask = unix.STATX_TYPE | unix.STATX_MODE | unix.STATX_INO | unix.STATX_NLINK | unix.STATX_UID | unix.STATX_GID | unix.STATX_MNT_ID
	return unix.Statx(dir, name, flags|unix.AT_STATX_DONT_SYNC|unix.AT_EMPTY_PATH, mask, stat)
}

func sameFile(a, b *unix.Statx_t) bool {
	return a.Ino == b.Ino && a.Dev_major == b.Dev_major && a.Dev_minor == b.Dev_minor
}

func readlink(dir int, name string) (string, error) {
	var buf [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buf[:])
	if err != nil {
		return "", err
	}
	return string(buf[:n]), nil
}

// readProc returns nothing if the task is gone or hidden. It makes
// half the syscalls of os.ReadFile, which would offer the file to the poller.
func readProc(tid int, name string) []byte {
	fd, err := unix.Open(procPath(tid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var data []byte
	for {
		data = slices.Grow(data, pageSize/2)
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if n > 0 {
			data = data[:len(data)+n]
		} else if !errors.Is(err, unix.EINTR) {
			return data
		}
	}
}

func procPath(tid int, name string) string { return "/proc/" + strconv.Itoa(tid) + "/" + name }

// namespaceOf returns zero if the task is gone or hidden.
func namespaceOf(tid int, kind string) uint64 {
	var stat unix.Statx_t
	if statx(unix.AT_FDCWD, procPath(tid, "ns/"+kind), 0, &stat) != nil {
		return 0
	}
	return stat.Ino
}

// A status is the text of /proc/TID/status. It is empty if the task is gone.
type status []byte

func readStatus(tid int) status {
	return readProc(tid, "status")
}

func (s status) fields(key string) []string {
	_, rest, _ := bytes.Cut(s, []byte("\n"+key+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return strings.Fields(string(line))
}

func (s status) number(key string, base int) uint64 {
	n, _ := strconv.ParseUint(strings.Join(s.fields(key), ""), base, 64)
	return n
}

func (s status) ids(key string) (ids [4]uint32) {
	for i, field := range s.fields(key) {
		id, _ := strconv.ParseUint(field, 10, 32)
		ids[i%len(ids)] = uint32(id)
	}
	return ids
}
