package recorder

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/carry"
)

// carriedFrom returns the events that the segment after a sealed one needs in order to be judged alone.
func carriedFrom(sealed event.Run) []event.Event {
	var open []carry.OpenFile
	for _, pid := range carry.Running(sealed) {
		open = append(open, openFiles(pid)...)
	}
	return carry.From(sealed, open)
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
