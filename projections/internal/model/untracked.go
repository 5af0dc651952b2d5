package model

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// Untracked names the folders in which the run wrote more files than are remembered. Nobody
// can say whether the run made a program there, so to start one is a gap.
//
// A key is "FOLDER/*" for the files in a folder, or "FOLDER/**" for all beneath it. Its value is
// the seq after which that holds.
type Untracked map[string]uint64

// maxUntracked bounds the keys. Beyond it, neighbours are merged.
const maxUntracked = 256

// untrackedTopic is that of the note which carries them to the next segment.
const untrackedTopic = "untracked-folders"

// Add gives up on the files that lie beside one or, if it is a folder, beneath it.
func (u Untracked) Add(file string, isFolder bool, since uint64) {
	key := beside(file)
	if isFolder {
		key, file = file+"/**", file+"/any/file"
	}
	if _, covered := u.Since(file); !covered {
		u[key] = since
	}
	for len(u) > maxUntracked {
		u.merge()
	}
}

func beside(file string) string { return file[:max(0, strings.LastIndexByte(file, '/'))] + "/*" }

// Since returns the seq after which a file is not tracked, if there is one.
func (u Untracked) Since(file string) (seq uint64, covered bool) {
	if len(u) == 0 {
		return 0, false
	}
	seq, covered = u[beside(file)]
	for end := strings.LastIndexByte(file, '/'); end >= 0 && !covered; end = strings.LastIndexByte(file[:end], '/') {
		seq, covered = u[file[:end]+"/**"]
	}
	return seq, covered
}

// merge puts one key in the place of many: that of the deepest folder which holds an eighth of them.
func (u Untracked) merge() {
	beneath, crowded := map[string]int{}, ""
	keys := slices.Sorted(maps.Keys(u))
	for _, key := range keys {
		for end := strings.LastIndexByte(key, '/'); end > 0; end = strings.LastIndexByte(key[:end], '/') {
			if beneath[key[:end]]++; beneath[key[:end]] >= maxUntracked/8 && end > len(crowded) {
				crowded = key[:end]
			}
		}
	}
	since := ^uint64(0)
	for _, key := range keys {
		if crowded == "" || strings.HasPrefix(key, crowded+"/") {
			since = min(since, u[key])
			delete(u, key)
		}
	}
	u[crowded+"/**"] = since
}

// Note returns the event that tells a later segment of the folders.
func (u Untracked) Note() *event.Event {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(u)) {
		entries = append(entries, fmt.Sprint(u[key], " ", key))
	}
	return event.NewNote(event.SourceRecorder, untrackedTopic, strings.Join(entries, "\x00"))
}

func (u Untracked) read(note *event.Note) {
	if note.Topic != untrackedTopic {
		return
	}
	for entry := range strings.SplitSeq(note.Text, "\x00") {
		since, key, _ := strings.Cut(entry, " ")
		u[key], _ = strconv.ParseUint(since, 10, 64) // if it is no number, the folder was never tracked
	}
}

// checkTracked doubts a program that was started from a file which the run may have written.
func (m *Model) checkTracked(s *Step, p *Program, file string) {
	since, covered := m.Untracked.Since(file)
	isUntracked := covered && file != "" && s.Seq > since
	if !isUntracked || m.written.has(file) {
		return
	}
	reason := fmt.Sprintf("the run wrote more files in %s than acrec remembers, so %s may be one of them", m.Names.Short(path.Dir(file)), path.Base(file))
	if m.Run.Carried != nil {
		reason += "; judge this segment together with the earlier ones"
	}
	m.doubt(s, p, reason)
}

// doubt reports that a program, and all that it starts, may be something else than it seems.
func (m *Model) doubt(s *Step, p *Program, reason string) {
	p.doubt = &event.Gap{Kind: event.GapUnresolved, Reason: reason, Spoils: event.KernelEvidence()}
	if !s.Carried {
		m.Gaps.Add(s.Seq, *p.doubt)
	}
}
