package runner

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
)

// Inherited returns the descriptors that this process was started with, each
// at its own number. A command needs them all: make passes its job server so.
// From then on, a child gets one only if it is handed it.
func Inherited() []*os.File {
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		// Whatever Go opens is closed on exec.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			files = append(files, make([]*os.File, max(0, fd+1-len(files)))...)
			unix.CloseOnExec(fd)
			files[fd] = os.NewFile(uintptr(fd), "inherited")
		}
	}
	return files
}

// Descriptors describes the files that a command is given.
func Descriptors(files []*os.File) []event.Descriptor {
	var described []event.Descriptor
	for i, file := range files {
		if file == nil {
			continue
		}
		// Fd would put the descriptor into blocking mode, which the command would notice.
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { described = append(described, describe(i, fd)) }) // fails only if closed
		}
	}
	return described
}

func describe(number int, fd uintptr) event.Descriptor {
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(fd)))
	flags, _ := unix.FcntlInt(fd, unix.F_GETFL, 0)
	access := map[int]event.Access{unix.O_RDONLY: event.Read, unix.O_WRONLY: event.Write, unix.O_RDWR: event.Read | event.Write}
	return event.Descriptor{FD: number, Path: path, Access: access[flags&unix.O_ACCMODE]}
}

// ReplaceWithNull closes standard descriptors, and keeps other files from getting their numbers.
func ReplaceWithNull(fds ...int) {
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		for _, fd := range fds {
			_ = unix.Dup2(int(null.Fd()), fd) // at worst it stays open until acrec exits
		}
		null.Close()
	}
}
