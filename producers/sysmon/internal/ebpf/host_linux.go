package ebpf

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon/internal/mounts"
)

const ownMountinfo = "/proc/self/mountinfo"

// hostMounts is the recorder's mount table as it was when a tree began, less
// what has been unmounted since, plus the filesystems that are new. A later bind
// mount is left out, so that it gives no file a new name.
type hostMounts struct {
	table mounts.Table
	// changes is an open mountinfo, which polls as urgent after each change.
	changes int
	// checked is the monotonic time of the last poll.
	checked uint64
}

func openHostMounts() (*hostMounts, error) {
	changes, err := unix.Open(ownMountinfo, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	table, err := mounts.Read(ownMountinfo)
	if err != nil {
		unix.Close(changes)
		return nil, err
	}
	return &hostMounts{table: table, changes: changes}, nil
}

// asOf returns a table that is no older than the given time. The device number
// of an unmounted filesystem is soon given to another, such as a sandbox's tmpfs.
func (h *hostMounts) asOf(time uint64) mounts.Table {
	if time <= h.checked {
		return h.table
	}
	h.checked = monotonic()
	poll := []unix.PollFd{{Fd: int32(h.changes), Events: unix.POLLPRI}}
	if n, err := unix.Poll(poll, 0); n == 0 && err == nil {
		return h.table
	}
	if now, err := mounts.Read(ownMountinfo); err == nil {
		h.table = update(h.table, now)
	}
	return h.table
}

func update(old, now mounts.Table) mounts.Table {
	present, known := map[mounts.Mount]bool{}, map[mounts.Device]bool{}
	for _, m := range now {
		present[m] = true
	}
	kept := slices.DeleteFunc(old, func(m mounts.Mount) bool { return !present[m] })
	for _, m := range kept {
		known[m.Device] = true
	}
	return append(kept, slices.DeleteFunc(now, func(m mounts.Mount) bool { return known[m.Device] })...)
}

func (h *hostMounts) close() { unix.Close(h.changes) }
