package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A process is as /proc showed it, while its pidfd showed that the number was still its own.
type process struct {
	pidfd       *os.File
	pid, parent int
	// uids and gids are the real, effective, saved and file system ones.
	uids, gids, groups []uint32
	// capabilities is the permitted set, which holds in the user namespace.
	capabilities uint64
	dumpable     bool
	traced       bool
	namespaces   map[string]string
}

// sharedNamespaces are those that give uids, pids and paths their meaning.
var sharedNamespaces = []string{"user", "pid", "mnt"}

func inspect(pidfd *os.File) (*process, error) {
	pid, err := protocol.PID(int(pidfd.Fd()))
	if err != nil {
		return nil, err
	}
	p, err := readProcess(pid)
	if _, ended := protocol.PID(int(pidfd.Fd())); ended != nil || err != nil {
		return nil, os.ErrProcessDone
	}
	p.pidfd = pidfd
	return p, nil
}

func readProcess(pid int) (*process, error) {
	folder := fmt.Sprintf("/proc/%d/", pid)
	status, err := os.ReadFile(folder + "status")
	info, statErr := os.Stat(folder + "status")
	if err := cmp.Or(err, statErr); err != nil {
		return nil, err
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(status)) { // a line break in the name is escaped
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	p := &process{
		pid: pid, uids: numbers(fields["Uid"]), gids: numbers(fields["Gid"]), groups: numbers(fields["Groups"]),
		traced: fields["TracerPid"] != "0", namespaces: namespacesOf(folder),
	}
	p.parent, _ = strconv.Atoi(fields["PPid"])
	if p.capabilities, err = strconv.ParseUint(fields["CapPrm"], 16, 64); err != nil || len(p.uids) != 4 || len(p.gids) != 4 {
		return nil, errors.New("the status of the process cannot be read")
	}
	// The kernel gives root the files of a process that is not dumpable.
	p.dumpable = info.Sys().(*syscall.Stat_t).Uid == p.uids[1]
	return p, nil
}

func namespacesOf(folder string) map[string]string {
	namespaces := map[string]string{}
	for _, kind := range sharedNamespaces {
		namespaces[kind], _ = os.Readlink(folder + "ns/" + kind) // an unknown one equals no other
	}
	return namespaces
}

func numbers(text string) (all []uint32) {
	for word := range strings.FieldsSeq(text) {
		if n, err := strconv.ParseUint(word, 10, 32); err == nil {
			all = append(all, uint32(n))
		}
	}
	return all
}

func (p *process) sharesNamespace(kind string, other map[string]string) bool {
	return p.namespaces[kind] != "" && p.namespaces[kind] == other[kind]
}

// A caller is the process that connected, with the credentials that it had then.
type caller struct {
	*process
	uid, gid uint32
}

func identify(socket *net.UnixConn, peer *unix.Ucred) (*caller, error) {
	pidfd, err := peerPidfd(socket, peer)
	if err != nil {
		return nil, fmt.Errorf("the daemon cannot tell which process called: %w", err)
	}
	p, err := inspect(pidfd)
	if err == nil && (p.uids[1] != peer.Uid || p.gids[1] != peer.Gid) {
		err = errors.New("the caller has changed its credentials since it connected")
	}
	if err != nil {
		pidfd.Close()
		return nil, err
	}
	return &caller{process: p, uid: peer.Uid, gid: peer.Gid}, nil
}

// peerPidfd goes by the pid before Linux 6.5. If that has been reused, it is by a process with the same uid and gid.
func peerPidfd(socket *net.UnixConn, peer *unix.Ucred) (*os.File, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var pidfd int
	closed := raw.Control(func(fd uintptr) { pidfd, err = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PEERPIDFD) })
	if errors.Is(err, unix.ENOPROTOOPT) {
		pidfd, err = unix.PidfdOpen(int(peer.Pid), 0)
	}
	if err := cmp.Or(closed, err); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(pidfd), "pidfd"), nil
}

// checkNamespaces refuses a caller to whom the daemon's pids and paths would mean something else.
func (c *caller) checkNamespaces() error {
	own := namespacesOf("/proc/self/")
	for _, kind := range sharedNamespaces {
		if !c.sharesNamespace(kind, own) && !c.sharesNamespace(kind, namespacesOf("/proc/1/")) {
			return fmt.Errorf("acrec runs in another %s namespace than the daemon, as in a container or a sandbox", kind)
		}
	}
	return nil
}

// isRoot is false of a uid 0 that may not trace others.
func (c *caller) isRoot() bool { return c.uid == 0 && c.capabilities&(1<<unix.CAP_SYS_PTRACE) != 0 }

// owner is nil for root, from whom nothing is withheld.
func (c *caller) owner() *sysmon.Owner {
	if c.isRoot() {
		return nil
	}
	return &sysmon.Owner{UID: c.uid, GID: c.gid, Groups: c.groups, Capabilities: c.capabilities}
}

// checkChild allows a child of the caller's, with nothing that the caller lacks.
func (c *caller) checkChild(pidfd *os.File) error {
	p, err := inspect(pidfd)
	if err != nil {
		return err
	}
	if _, ended := protocol.PID(int(c.pidfd.Fd())); ended != nil || p.parent != c.pid {
		return fmt.Errorf("process %d is no child of the caller", p.pid)
	}
	return c.checkCredentials(p)
}

// checkTraceable allows a process on which the caller could use ptrace. Only the kernel knows what Yama
// and other security modules say to that, so the caller shows that it was let open the process's memory.
func (c *caller) checkTraceable(pidfd *os.File, memory int) error {
	p, err := inspect(pidfd)
	if err != nil {
		return err
	}
	if !isMemoryOf(memory, p.pid) {
		return fmt.Errorf("the caller has not shown that it could use ptrace on process %d", p.pid)
	}
	if p, err = inspect(pidfd); err != nil { // it may have changed since its memory was opened
		return err
	}
	return c.checkCredentials(p)
}

// isMemoryOf does not wait for a file system, which may be the caller's own. A descriptor with O_PATH proves nothing.
func isMemoryOf(fd, pid int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || flags&unix.O_PATH != 0 {
		return false
	}
	var given, wanted unix.Statx_t
	givenErr := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &given)
	wantedErr := unix.Statx(unix.AT_FDCWD, fmt.Sprintf("/proc/%d/mem", pid), 0, unix.STATX_INO, &wanted)
	sameDevice := given.Dev_major == wanted.Dev_major && given.Dev_minor == wanted.Dev_minor
	return cmp.Or(givenErr, wantedErr) == nil && sameDevice && given.Ino == wanted.Ino
}

func (c *caller) checkCredentials(p *process) error {
	isOtherUser := func(uid uint32) bool { return uid != c.uid }
	isOtherGroup := func(gid uint32) bool { return gid != c.gid && !slices.Contains(c.groups, gid) }
	switch {
	case c.isRoot():
		return nil
	case slices.ContainsFunc(p.uids, isOtherUser):
		return fmt.Errorf("process %d is another user's", p.pid)
	case slices.ContainsFunc(slices.Concat(p.gids, p.groups), isOtherGroup):
		return fmt.Errorf("process %d is in a group that the caller is not in", p.pid)
	case p.sharesNamespace("user", c.namespaces) && p.capabilities&^c.capabilities != 0:
		return fmt.Errorf("process %d has capabilities that the caller lacks", p.pid)
	case !p.dumpable:
		return fmt.Errorf("process %d is not dumpable, so its user may not look into it", p.pid)
	}
	return nil
}
