// Package carried finds what a segment needs of the one before it.
package carried

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/carry"
)

// From returns the events that the segment after a sealed one needs in order to be judged alone.
// It does not look at the open files of the hidden processes.
func From(sealed event.Run, hidden ...int32) iter.Seq[*event.Event] {
	var open []carry.OpenFile
	for _, pid := range carry.Running(sealed) {
		if !slices.Contains(hidden, pid) {
			open = append(open, openFiles(pid)...)
		}
	}
	events := carry.From(sealed, open)
	return func(yield func(*event.Event) bool) {
		for i := range events {
			if !yield(&events[i]) {
				return
			}
		}
	}
}

// openFiles lists what /proc shows, which is nothing of a process that has ended or is another user's.
func openFiles(pid int32) []carry.OpenFile {
	folder := fmt.Sprintf("/proc/%d/fd", pid)
	descriptors, _ := os.ReadDir(folder)
	var open []carry.OpenFile
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(filepath.Join(folder, descriptor.Name()))
		link, err := descriptor.Info()
		if err != nil || !filepath.IsAbs(target) {
			continue // closed since, or a pipe or a socket
		}
		open = append(open, carry.OpenFile{PID: pid, Path: strings.TrimSuffix(target, " (deleted)"), Access: accessOf(link.Mode())})
	}
	return open
}

// accessOf reads the mode of a descriptor's link in /proc, which says how the file was opened.
func accessOf(mode fs.FileMode) (access event.Access) {
	if mode&0o400 != 0 {
		access |= event.Read
	}
	if mode&0o200 != 0 {
		access |= event.Write
	}
	return access
}
