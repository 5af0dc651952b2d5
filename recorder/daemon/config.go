// Package daemon records for the users of a machine. It runs as root and takes nothing that a
// client says on trust: docs/reference/daemon.md has the threat model.
package daemon

import (
	"log/slog"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/folder"
)

// A Config is what a Server works with.
type Config struct {
	Folder  Folder
	Key     token.Key
	Monitor *sysmon.Shared
	// Version is this acrec's, and Host the machine's name in runs.
	Version, Host string
	Limits        Limits
	Log           *slog.Logger

	// These may be nil.

	// Frames is given each frame and mark of the whole copies. It must not block.
	Frames store.Tap
	// Sealed is given the path of each whole copy once it is sealed, as interrupted too.
	Sealed func(uid uint32, path string)
	// MayDiscard is asked before a run is discarded. If it says no, the run is kept as interrupted.
	MayDiscard func(*event.RunStart) bool
	// MakeRoom is called when a user is short of that many bytes. It may delete some of their runs.
	MakeRoom func(uid uint32, bytes int64)
}

// Limits bound what each user can take of the daemon.
type Limits struct {
	Connections int
	// AllConnections is for all users together. Root's do not count.
	AllConnections int
	// Trees are those that are watched at once.
	Trees int
	// Rate is in bytes of requests a second. A request that is much work counts for more.
	Rate int
	// Disk is in bytes, for runs and for what waits to be sent. A run that would exceed it is interrupted.
	Disk int64
	// Memory is in bytes, for reading a segment at a seam.
	Memory int64
}

// DefaultLimits are far above what honest work takes.
var DefaultLimits = Limits{Connections: 128, AllConnections: 2048, Trees: 512, Rate: 32 << 20, Disk: 4 << 30, Memory: 2 << 30}

// A Folder is where the daemon keeps runs.
type Folder = folder.Folder
