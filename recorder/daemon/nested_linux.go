package daemon

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
)

// treesAround returns the trees that the caller is in, the innermost first.
func (s *session) treesAround() (around []*tree) {
	for _, attachment := range s.server.Monitor.Around(s.caller.pidfd) {
		if found, ok := s.server.trees.Load(attachment); ok {
			around = append(around, found.(*tree))
		}
	}
	return around
}

// outerID names a recording around the caller, unless that is another user's.
func (s *session) outerID(outer *tree) string {
	if outer.run.caller.uid != s.caller.uid && !s.caller.isRoot() {
		return ""
	}
	return outer.run.start.ID
}

// welcomeNested tells a recorded caller that it is one, and vouches for it to the runs around it.
// It returns the refusal that it was given, or one of its own.
func (s *session) welcomeNested(refusal error) error {
	around := s.treesAround()
	if len(around) == 0 {
		return refusal
	}
	s.welcome.Nested, s.welcome.Outer = true, s.outerID(around[0])
	if refusal != nil {
		return refusal
	}
	program, err := s.caller.genuineProgram()
	if err == nil {
		s.tellOuterRuns(event.Note{Topic: event.TopicAcrec, Text: "acrec called the daemon", Program: program})
	}
	return err
}

// announceRun tells the runs around the caller of a run or a segment, before the caller learns its id.
func (s *session) announceRun(id string) {
	s.tellOuterRuns(event.Note{Topic: event.TopicNested, Text: "a recorded process began the run " + id, Run: id})
}

func (s *session) tellOuterRuns(note event.Note) {
	note.Quiet = true
	for _, outer := range s.treesAround() {
		e := &event.Event{Source: event.SourceKernel, Kind: event.KindNote, PID: int32(s.caller.pid), Detail: event.Detail{Note: new(note)}}
		if !outer.run.caller.isRoot() && outer.run.caller.uid != s.caller.uid {
			e.Flags = event.OtherCredentials
		}
		outer.run.monitor.Sync() // so that the note comes after all that the caller has done
		outer.Publish(e)
	}
}

// genuineProgram returns the path of the caller's program, if that is the daemon's own and runs no other code.
func (c *caller) genuineProgram() (string, error) {
	folder := fmt.Sprintf("/proc/%d/", c.pid)
	program, _ := os.Readlink(folder + "exe") // the checks fail too, if this does
	switch {
	case c.traced:
		return "", errors.New("a recorded acrec must not be traced; run it without the debugger, or the outer recording without --monitor ptrace")
	case !isOwnProgram(folder + "exe"):
		own, _ := os.Executable()
		return "", fmt.Errorf("a recorded acrec must be the daemon's own program; run %s", own)
	case hasForeignCode(folder + "maps"):
		return "", errors.New("a recorded acrec must load no other libraries than the daemon does; unset LD_PRELOAD and LD_LIBRARY_PATH")
	}
	return program, nil
}

const ownProgram = "/proc/self/exe"

var ownDigest = sync.OnceValues(func() ([]byte, error) { return digestOf(ownProgram) })

type fileVersion struct {
	major, minor uint32
	inode        uint64
	changed      unix.StatxTimestamp
}

// lastCopy is the copy that was last found to be true, as a batch of cases calls once for each.
var lastCopy atomic.Pointer[fileVersion]

// isOwnProgram also takes a copy, unless it is on a file system that a user can make show one thing and run another.
func isOwnProgram(link string) bool {
	var own, other unix.Statx_t
	const wanted = unix.STATX_INO | unix.STATX_SIZE | unix.STATX_CTIME
	if unix.Statx(unix.AT_FDCWD, ownProgram, 0, wanted, &own) != nil || unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, wanted, &other) != nil {
		return false
	}
	if own.Ino == other.Ino && own.Dev_major == other.Dev_major && own.Dev_minor == other.Dev_minor {
		return true
	}
	var system unix.Statfs_t
	if own.Size != other.Size || unix.Statfs(link, &system) != nil || system.Type == unix.FUSE_SUPER_MAGIC {
		return false
	}
	version := fileVersion{other.Dev_major, other.Dev_minor, other.Ino, other.Ctime}
	if known := lastCopy.Load(); known != nil && *known == version {
		return true
	}
	expected, ownErr := ownDigest()
	found, err := digestOf(link)
	if ownErr != nil || err != nil || !bytes.Equal(expected, found) {
		return false
	}
	lastCopy.Store(&version)
	return true
}

func digestOf(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return digest.Sum(nil), err
}

// hasForeignCode matters only for a build that is not static, as no other loads a library.
func hasForeignCode(maps string) bool {
	own, others := librariesIn("/proc/self/maps"), librariesIn(maps)
	return slices.ContainsFunc(others, func(library string) bool { return !slices.Contains(own, library) })
}

// librariesIn names what can be executed in a process, apart from its program, which is mapped first.
func librariesIn(maps string) (names []string) {
	text, _ := os.ReadFile(maps) // a process that has ended needs no answer
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) >= 5 && strings.Contains(fields[1], "x") {
			names = append(names, strings.TrimSuffix(strings.Join(fields[5:], " "), " (deleted)"))
		}
	}
	return names[min(1, len(names)):]
}
