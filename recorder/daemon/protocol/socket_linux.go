package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Peer returns who was at the other end of a socket when it was connected.
func Peer(socket *net.UnixConn) (peer *unix.Ucred, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	closed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	return peer, cmp.Or(closed, err)
}

func checkPeer(socket *net.UnixConn) error {
	peer, err := Peer(socket)
	if err == nil && peer.Uid != 0 {
		return fmt.Errorf("it is run by uid %d, and only root's is trusted", peer.Uid)
	}
	return err
}

func rights(files []*os.File) []byte {
	if len(files) == 0 {
		return nil
	}
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	return unix.UnixRights(descriptors...)
}

// PID gives this process's number for the process behind a pidfd, or os.ErrProcessDone.
// It asks nothing of the file itself, which may be any that a stranger has sent.
func PID(pidfd int) (int, error) {
	if kind, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", pidfd)); kind != "anon_inode:[pidfd]" {
		return 0, errors.New("the descriptor is no pidfd")
	}
	info, err := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", pidfd))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info), "\nPid:\t")
	line, _, _ := strings.Cut(rest, "\n")
	if pid, _ := strconv.Atoi(line); pid > 0 {
		return pid, nil
	}
	return 0, os.ErrProcessDone
}

// openMemory gets the kernel's word that this process could use ptrace on another.
func openMemory(pidfd *os.File) (*os.File, error) {
	pid, err := PID(int(pidfd.Fd()))
	if err != nil {
		return nil, err
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if os.IsPermission(err) {
		return nil, fmt.Errorf("you may attach only where you could use ptrace, and not to process %d%s; attach as root", pid, yamaHint())
	}
	if err != nil {
		return nil, os.ErrProcessDone
	}
	return memory, nil
}

func yamaHint() string {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if text := strings.TrimSpace(string(scope)); text != "" && text != "0" {
		return " (kernel.yama.ptrace_scope is " + text + ")"
	}
	return ""
}
