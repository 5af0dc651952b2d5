package daemon

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
)

func TestUsersTogetherCannotFillTheDisk(t *testing.T) {
	need.Root(t)
	dir := t.TempDir()
	if syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m") != nil {
		need.Missing(t, "the right to mount")
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, 0)) })
	server := &Server{Config: Config{Folder: Folder(dir), Limits: DefaultLimits}}
	for uid := range uint32(4) {
		q, runs := newQuota(server, uid), 0
		for ; q.reserve(streamSize) == nil; runs++ {
			check(t, os.WriteFile(fmt.Sprint(dir, "/", uid, "-", runs), make([]byte, streamSize), 0o600))
		}
		if refused(t, q.reserve(streamSize), "more than is free"); runs == 0 {
			t.Errorf("user %d was left no room", uid)
		}
	}
}

func TestADiscardedRunLeavesNothingInTheIndex(t *testing.T) {
	k := &archiver{folder: Folder(t.TempDir()), log: logBugs(t)}
	start := &event.RunStart{ID: "id", Daemon: &event.Daemon{UID: alice}, Protected: event.Protected{Store: "/any"}}
	entries := func() int { return len(must(filepath.Glob(string(k.folder) + "/index/*/*"))(t)) }
	k.index(start, true)
	if before := entries(); !k.mayDiscard(start) || before != 1 || entries() != 0 {
		t.Errorf("the index had %d folders, and has %d", before, entries())
	}
}

func TestALingeringSocketHoldsNoThread(t *testing.T) {
	deaf := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer deaf.Close()
	lingering := must(net.DialTCP("tcp", nil, deaf.Addr().(*net.TCPAddr)))(t)
	check(t, lingering.SetLinger(3600))
	file := must(lingering.File())(t)
	pair := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))(t)
	for isFull := false; !isFull; {
		isFull = syscall.Sendto(int(file.Fd()), make([]byte, 1<<16), syscall.MSG_DONTWAIT, nil) != nil
	}
	check(t, syscall.Sendmsg(pair[0], []byte{0}, syscall.UnixRights(int(file.Fd())), nil, 0), syscall.Close(pair[0]), file.Close(), lingering.Close())
	accepted := os.NewFile(uintptr(pair[1]), "socket")
	socket := must(net.FileConn(accepted))(t).(*net.UnixConn)
	accepted.Close()

	done := make(chan struct{})
	go func() {
		turnAway(socket, errStopping)
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Error("the connection is still being closed")
	}
}
