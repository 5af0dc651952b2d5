package calls

import (
	"encoding/binary"
	"net/netip"
	"path"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A Call is one syscall that has ended, with all that a backend found out about
// it. The decoder keeps nothing of it but strings, so it may be reused.
type Call struct {
	Time event.Time // zero for now
	PID  int32
	ABI  ABI
	Spec *Spec
	Args [6]uint64
	// Result is negative for an error, and counts only if the call Returned.
	Result int64
	End    End

	// Files follow Spec.Paths. After a successful open, the first is taken from
	// the new descriptor. For a Unix socket's address, the first is that path.
	Files  [2]File
	Text   string
	Struct []byte

	// Address is the sockaddr that was passed, or for an accept the peer's if
	// Socket.Peer is not known. A sendmmsg is one Call for each message.
	Address []byte
	// Socket is the call's socket as it is afterwards; for an accept, the new one.
	Socket Sock

	// Program goes with an exec.
	Program Program
	// Before goes with SetUID, SetGID, Capset and an exec that may gain; After with that exec.
	Before, After Creds
	// Outsider means that a Trace call's target is not in the recorded tree.
	Outsider bool
	// Isolated means that the namespace of Spec.Scope is not the recorder's.
	Isolated bool
}

// End is the way in which a call ended.
type End uint8

// The ends of a call.
const (
	Returned End = iota
	Killed       // by the program's own seccomp filter, with TRAP or KILL
	Unseen       // the process died in it, or a signal broke it off
)

// A File is a path argument, and where it led.
type File struct {
	// Text is the argument. Base is the folder that it is relative to, as the
	// process sees it, and is not needed for an absolute Text.
	Text, Base string
	// Path is as in event.Event. Where only the first part of the path exists,
	// the rest is appended. It is empty if it could not be worked out.
	Path  string
	Flags event.Flags
	// Layered means that the file is on an overlay that the host does not see,
	// and so may be any host file.
	Layered bool
}

// Spelled is the argument made absolute and tidied, with no symlink resolved.
func (f *File) Spelled() string {
	if f.isAsSpelled() {
		return f.Path
	}
	text := f.Text
	if !strings.HasPrefix(text, "/") {
		if f.Base == "" {
			return ""
		}
		text = strings.TrimSuffix(f.Base, "/") + "/" + text
	}
	return path.Clean(text)
}

// isAsSpelled recognises the usual case, in which there is nothing to tidy or to resolve.
func (f *File) isAsSpelled() bool {
	if !strings.HasPrefix(f.Path, "/") {
		return false
	}
	if strings.HasPrefix(f.Text, "/") {
		return f.Path == f.Text
	}
	folder, found := strings.CutSuffix(f.Path, f.Text)
	folder, inFolder := strings.CutSuffix(folder, "/")
	isBase := folder != "" && folder == f.Base
	return found && inFolder && isBase
}

// A Sock is what is known of a socket.
type Sock struct {
	// ID tells it from every other open socket, as its inode does.
	ID                     uint64
	Family, Type, Protocol int
	Namespace              uint64
	Local, Peer            netip.AddrPort
	// Name is the address of an accepted Unix socket, as in event.Net.
	Name string
}

// A Program is what an exec ran.
type Program struct {
	// Argv and Env are strings that each end in NUL.
	Argv, Env []byte
	Cut       bool
	Cwd       string
	// Image is the host path of the file that was mapped: for a script, its interpreter.
	Image string
}

// Creds are a process's ids, as the recorder's user namespace numbers them.
type Creds struct {
	Known      bool
	UIDs, GIDs [4]uint32 // real, effective, saved, filesystem
	Permitted  uint64
	// Nested means that the process is in a user namespace below the recorder's.
	Nested bool
}

// Arg returns an argument, or zero for none.
func (c *Call) Arg(a Arg) uint64 {
	if a == 0 {
		return 0
	}
	return c.Args[a-1]
}

// Flags returns the call's flags, wherever it keeps them.
func (c *Call) Flags() uint64 {
	switch {
	case c.Spec.Flags != 0:
		return uint64(uint32(c.Arg(c.Spec.Flags)))
	case c.Spec.Class != Capset && len(c.Struct) >= 8:
		return binary.LittleEndian.Uint64(c.Struct)
	case c.Spec.Name == "creat":
		return OCreate | OWriteOnly | OTruncate
	}
	return 0
}

// Flags of open.
const (
	OWriteOnly  = 0x1
	OAccessMode = 0x3
	OCreate     = 0x40
	OExclusive  = 0x80
	OTruncate   = 0x200
	OPath       = 0x200000
	OTmpFile    = 0x400000
)

// Follows reports whether a symlink at the end of a path argument is followed.
func (c *Call) Follows(p Path) bool {
	const atNoFollow, atFollow = 0x100, 0x400
	flags := c.Flags()
	switch p.Follow {
	case UnlessFlagged:
		return flags&atNoFollow == 0
	case IfFlagged:
		return flags&atFollow != 0
	case AsOpen:
		noFollow := uint64(0x20000)
		if c.ABI == ARM64 {
			noFollow = 0x8000
		}
		return flags&noFollow == 0 && flags&(OCreate|OExclusive) != OCreate|OExclusive
	}
	return p.Follow == Always
}

// Succeeded reports whether the call is known to have returned without error.
func (c *Call) Succeeded() bool { return c.End == Returned && c.Result >= 0 }

// Errno is the error that the call returned, if any.
func (c *Call) Errno() event.Errno {
	if c.End != Returned || c.Result >= 0 {
		return 0
	}
	return event.Errno(-c.Result)
}

// Outcome classifies the call's end.
func (c *Call) Outcome() event.Outcome {
	switch c.End {
	case Killed:
		return event.Denied
	case Unseen:
		return event.Unknown
	}
	return c.Errno().Outcome()
}

// RemovesFolder tells the unlinkat that is an rmdir.
func (c *Call) RemovesFolder() bool {
	const atRemoveDir = 0x200
	return c.Spec.Op == event.OpUnlink && c.Flags()&atRemoveDir != 0
}

// Restarts reports whether a result is one of the errors by which the kernel tells
// itself to restart a call. The program sees at most EINTR.
func Restarts(result int64) bool {
	const first, last = -516, -512
	return result >= first && result <= last
}

// InstallsFilter reports whether the call asks for a seccomp mode.
func (c *Call) InstallsFilter() bool {
	byPrctl := c.Spec.Name == "prctl" && uint32(c.Args[0]) == prSetSeccomp
	return byPrctl || c.Spec.Name == "seccomp"
}
