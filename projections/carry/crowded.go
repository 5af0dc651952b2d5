package carry

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// A run may write files without end. The folders with the most become [model.Untracked]:
// their files are not carried, and a segment that starts a program from one has a gap.

const (
	// maxFileEvents bounds the events that are carried for the sake of written files.
	maxFileEvents = 8000
	// maxFilesInMemory bounds the files that are followed while a segment is read.
	maxFilesInMemory = 200_000
	// maxSpared bounds the files that are carried from untracked folders all the same.
	maxSpared = 1000
)

// forgetCrowdedFolders gives up on the folders with the most files, until the rest is small enough to carry.
func (h *history) forgetCrowdedFolders() {
	spared := maxSpared
	h.forgetUntracked(spared)
	for !h.filesFit() {
		byFolder, before := map[string][]string{}, len(h.files)
		for name := range h.files {
			byFolder[path.Dir(name)] = append(byFolder[path.Dir(name)], name)
		}
		folders := slices.SortedFunc(maps.Keys(byFolder), func(a, b string) int {
			return cmp.Or(len(byFolder[b])-len(byFolder[a]), strings.Compare(a, b))
		})
		for left := before; left > before*3/4; folders = folders[1:] {
			h.model.Untracked.Add(byFolder[folders[0]][0], false, h.last)
			left -= len(byFolder[folders[0]])
		}
		if h.forgetUntracked(spared); len(h.files) == before {
			spared /= 2
		}
	}
}

func (h *history) filesFit() bool {
	if len(h.files) > maxFileEvents {
		return false
	}
	s := newSelection()
	for _, f := range h.files {
		s.addFile(f)
	}
	return len(s.nodes) <= maxFileEvents
}

// forgetUntracked drops the files in untracked folders, but for so many of those that matter most.
func (h *history) forgetUntracked(spared int) {
	worth := h.worthSparing()
	var names []string
	for name := range h.files {
		switch _, covered := h.model.Untracked.Since(name); {
		case !covered:
		case worth[name] > 0:
			names = append(names, name)
		default:
			delete(h.files, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(worth[b]-worth[a], cmp.Compare(h.files[b].lastWriter.Seq, h.files[a].lastWriter.Seq), strings.Compare(a, b))
	})
	for _, name := range names[min(spared, len(names)):] {
		h.model.Untracked.Add(name, h.files[name].lastWriter.Flags&event.Folder != 0, h.last)
		delete(h.files, name)
	}
}

// worthSparing ranks the files that are likely to be run, or that decide how others are judged.
func (h *history) worthSparing() map[string]int {
	const hardLink, movedFolder, command = 1, 2, 3
	worth := map[string]int{}
	for name, f := range h.files {
		folder, by := path.Dir(name), f.lastWriter
		rank := 0
		switch {
		case path.Base(folder) == "bin", path.Base(folder) == ".bin":
			if rank = command; by.Op == event.OpSymlink {
				worth[pattern.Absolute(folder, by.To)] = command
			}
		case path.Base(name) == ".git", by.Op == event.OpRename && by.Flags&event.Folder != 0:
			rank = movedFolder
		case f.writes[0].Op == event.OpLink:
			rank = hardLink
		}
		if rank > worth[name] {
			worth[name] = rank
		}
	}
	return worth
}
