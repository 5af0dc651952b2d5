package event

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Source is the witness that reported an event.
type Source uint8

// The witnesses, and acrec itself.
const (
	SourceRunner Source = iota + 1
	SourceKernel
	SourceApp
	SourceRecorder
)

var sourceNames = []string{"", "runner", "kernel", "app", "recorder"}

// Kind says which of an event's fields apply.
type Kind uint8

// The kinds of event, each with the fields that it uses.
const (
	KindRunStart  Kind = iota + 1 // Start
	KindRunEnd                    // End
	KindFork                      // PID, Parent; Parent is 0 for a process that acrec started
	KindExec                      // PID, Path, Given, Outcome, Exec
	KindExit                      // PID, Exit
	KindFile                      // PID, Op, Access, Outcome, the paths, Flags
	KindNet                       // PID, Op, Outcome, Net
	KindPrivilege                 // PID, Op, Outcome, Privilege; a mount also has paths
	KindClaim                     // Claim
	KindCheck                     // Check
	KindStep                      // Step
	KindGap                       // Gap
	KindNote                      // Note
	KindCase                      // Case
	KindDigest                    // Path, Digest
)

var kindNames = []string{
	"", "run.start", "run.end", "fork", "exec", "exit", "file", "net", "privilege",
	"claim", "check", "step", "gap", "note", "case", "digest",
}

// Op is what a process asked of the kernel, whichever syscall it used.
type Op uint8

// Operations on files, on the network, and on privilege.
const (
	OpOpen   Op = iota + 1
	OpCreate    // an open with O_CREAT, or mknod
	OpTruncate
	OpRename
	OpLink
	OpSymlink
	OpUnlink
	OpMkdir
	OpRmdir
	OpChmod
	OpChown
	OpUtime
	OpXattr

	OpConnect
	OpAccept
	OpBind
	OpSend   // a datagram with its own destination
	OpSocket // recorded only when refused, or raw

	OpSetID     // setuid, setgid and their relatives, or running a setuid program
	OpCapset    // a change of capabilities
	OpNamespace // unshare, setns, or a clone into new namespaces
	OpMount     // mount, umount, pivot_root, chroot
	OpSandbox   // seccomp, Landlock, no_new_privs
	OpTrace     // ptrace, or access to another process's memory or descriptors
	OpKernel    // modules, kexec, bpf, the clock, the host name

	OpLookup // a question to a name server; a network operation
)

var opNames = []string{
	"", "open", "create", "truncate", "rename", "link", "symlink", "unlink", "mkdir", "rmdir",
	"chmod", "chown", "utime", "xattr",
	"connect", "accept", "bind", "send", "socket",
	"setid", "capset", "namespace", "mount", "sandbox", "trace", "kernel",
	"lookup",
}

// Outcome is how a call ended.
type Outcome uint8

// The outcomes.
const (
	OK      Outcome = iota + 1
	Denied          // EACCES, EPERM, EROFS, or killed by seccomp
	Failed          // any other error
	Pending         // begun, and its end was never seen
	Unknown
)

var outcomeNames = []string{"", "ok", "denied", "failed", "pending", "unknown"}

// Access is what a file event asked for. Every operation but an open is a
// write. An O_PATH open asks for neither.
type Access uint8

// The bits of an Access.
const (
	Read Access = 1 << iota
	Write
)

// Flags qualify a file or exec event.
type Flags uint16

// The bits of Flags.
const (
	// Private means that the file lives on a mount that the recorder's host does not see.
	Private Flags = 1 << iota
	// Shadowed goes with Private: that mount hides a folder that exists on the host.
	Shadowed
	// Folder means that the file is known to be a folder.
	Folder
	// Exchange marks a rename that swapped its two ends.
	Exchange
	// Cut means that a path or the arguments were too long to keep whole.
	Cut
	// Anonymous marks a file with no name: a pipe, socket or memfd reached through /proc.
	Anonymous
	// Truncating marks an open that empties the file, as with O_TRUNC.
	Truncating
	// Existing marks a process, program or open file that acrec found when it attached. The call itself was not seen.
	Existing
	// OtherCredentials marks any event of a process that has gained credentials which the recording's
	// user lacks, as under sudo. The daemon keeps such events out of that user's copy of the run.
	OtherCredentials
	// Excused marks a carried write that had left its file's content as it was at the seam, and may yet change it.
	Excused
)

func (s Source) String() string  { return name(sourceNames, s) }
func (k Kind) String() string    { return name(kindNames, k) }
func (o Op) String() string      { return name(opNames, o) }
func (o Outcome) String() string { return name(outcomeNames, o) }

// MarshalText implements encoding.TextMarshaler.
func (s Source) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (o Op) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText accepts a source's name in any letter case.
func (s *Source) UnmarshalText(text []byte) error { return parse("source", sourceNames, text, s) }

// UnmarshalText accepts a kind's name in any letter case.
func (k *Kind) UnmarshalText(text []byte) error { return parse("kind", kindNames, text, k) }

// UnmarshalText accepts an operation's name in any letter case.
func (o *Op) UnmarshalText(text []byte) error { return parse("operation", opNames, text, o) }

// UnmarshalText accepts an outcome's name in any letter case.
func (o *Outcome) UnmarshalText(text []byte) error { return parse("outcome", outcomeNames, text, o) }

// Names lists the bits that are set.
func (a Access) Names() []string {
	names := []string{}
	if a&Read != 0 {
		names = append(names, "read")
	}
	if a&Write != 0 {
		names = append(names, "write")
	}
	return names
}

func (a Access) String() string { return strings.Join(a.Names(), "+") }

// MarshalJSON writes the list of names.
func (a Access) MarshalJSON() ([]byte, error) { return json.Marshal(a.Names()) }

func name[T ~uint8](names []string, v T) string {
	if int(v) < len(names) {
		return names[v]
	}
	return "#" + strconv.Itoa(int(v))
}

func parse[T ~uint8](what string, names []string, text []byte, v *T) error {
	i := slices.Index(names, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown %s %q (use %s)", what, text, strings.Join(names[1:], ", "))
	}
	*v = T(i)
	return nil
}
