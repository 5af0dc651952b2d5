package mounts

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// Own is this process's mount table.
const Own = "/proc/self/mountinfo"

// A Host is the recorder's own mounts: those that it began with and still has,
// and those of filesystems that are new since. A later bind mount is left out,
// so that a recorded program cannot give a file a new name with one.
type Host struct {
	Table
	// changes is an open mountinfo, which polls as urgent once after each change.
	changes int
}

// OpenHost reads the mounts, and starts to watch them.
func OpenHost() (*Host, error) {
	changes, err := unix.Open(Own, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", Own, err)
	}
	table, err := Read(Own)
	if err != nil {
		unix.Close(changes)
		return nil, err
	}
	return &Host{table, changes}, nil
}

// Refresh reports whether the table may have changed. Call it before Locate: the
// numbers of an unmounted filesystem soon go to another, such as a sandbox's tmpfs.
func (h *Host) Refresh() bool {
	if n, err := unix.Poll([]unix.PollFd{{Fd: int32(h.changes), Events: unix.POLLPRI}}, 0); n == 0 && err == nil {
		return false
	}
	now, err := Read(Own)
	if err != nil {
		return false
	}
	present, known := map[Mount]bool{}, map[Device]bool{}
	for _, m := range now {
		present[m] = true
	}
	kept := slices.DeleteFunc(slices.Clone(h.Table), func(m Mount) bool { return !present[m] })
	for _, m := range kept {
		known[m.Device] = true
	}
	h.Table = append(kept, slices.DeleteFunc(now, func(m Mount) bool { return known[m.Device] })...)
	return true
}

// Close stops watching.
func (h *Host) Close() { unix.Close(h.changes) }
