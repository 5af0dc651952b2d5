package digests

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
)

func stat(name string) (*fileState, error) {
	return statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW)
}

func statOpen(f *os.File) (*fileState, error) { return statx(int(f.Fd()), "", unix.AT_EMPTY_PATH) }

func statx(fd int, name string, flags int) (*fileState, error) {
	var x unix.Statx_t
	// A network filesystem would otherwise answer from its cache.
	if err := unix.Statx(fd, name, flags|unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &x); err != nil {
		return nil, err
	}
	at := func(t unix.StatxTimestamp) event.Time { return event.At(time.Unix(t.Sec, int64(t.Nsec))) }
	state := &fileState{
		device: unix.Mkdev(x.Dev_major, x.Dev_minor), inode: x.Ino, mode: uint32(x.Mode), size: int64(x.Size),
		modified: at(x.Mtime), changed: at(x.Ctime),
	}
	if x.Mask&unix.STATX_BTIME != 0 {
		state.born = at(x.Btime)
	}
	return state, nil
}

// awaitClockTick returns once the kernel stamps files with a later time than t.
func awaitClockTick(t time.Time) {
	for time.Since(t) < time.Second { // the clock may be set back meanwhile
		var coarse unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse) == nil && coarse.Nano() > t.UnixNano() {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// umask does not ask umask(2), which would have to change it.
func umask() (mask uint32) {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "\nUmask:")
	_, _ = fmt.Sscanf(line, "%o", &mask) // zero errs toward hashing less
	return mask
}

// asUser does some work with no more rights to files than a user has. Only the calling thread changes,
// so the work must open no file in another goroutine.
func asUser(user *syscall.Credential, work func()) error {
	if user == nil {
		work()
		return nil
	}
	own, err := unix.Getgroups()
	if err != nil {
		return err
	}
	var groups []int
	for _, group := range user.Groups {
		groups = append(groups, int(group))
	}
	runtime.LockOSThread()
	if err = setFileRights(int(user.Uid), int(user.Gid), groups); err == nil {
		work()
	}
	if failed := setFileRights(os.Geteuid(), os.Getegid(), own); failed != nil {
		return errors.Join(err, failed) // the thread stays locked, so that nothing else runs on it
	}
	runtime.UnlockOSThread()
	return err
}

func setFileRights(uid, gid int, groups []int) error {
	if err := unix.Setgroups(groups); err != nil {
		return fmt.Errorf("cannot take the groups of uid %d: %w", uid, err)
	}
	// These calls never fail. Each returns the id that the thread had before it.
	_, _ = unix.Setfsgid(gid), unix.Setfsuid(uid)
	gotGID, _ := unix.SetfsgidRetGid(gid)
	gotUID, _ := unix.SetfsuidRetUid(uid)
	if gotUID != uid || gotGID != gid {
		return fmt.Errorf("cannot read files as uid %d", uid)
	}
	return nil
}
