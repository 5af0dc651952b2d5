package daemon

import (
	"errors"
	"fmt"
	"time"
)

// Options are what an administrator chooses.
type Options struct {
	Socket, Dir string
	// Version is this acrec's, and Host the machine's name in runs.
	Version, Host string
	Retention     Retention
	// Hub and Creds, if set, are a hub's addresses and the file with this machine's credentials.
	Hub, Creds string
}

// A Retention says how long the daemon keeps its copy of a run, from when that was sealed.
type Retention struct {
	// A run goes at MaxAge, or from MinAge on if its user needs the room.
	MinAge, MaxAge time.Duration
	// MaxSize is in bytes, for each user.
	MaxSize int64
}

const day = 24 * time.Hour

// DefaultRetention gives an administrator a week to look at a run, whatever its user does.
var DefaultRetention = Retention{MinAge: 7 * day, MaxAge: 30 * day, MaxSize: DefaultLimits.Disk}

func (o Options) check() error {
	const longestSocket = 107
	switch {
	case o.Socket == "" || o.Dir == "":
		return errors.New("--socket and --dir cannot be empty")
	case len(o.Socket) > longestSocket:
		return fmt.Errorf("--socket has %d bytes, and Linux allows %d", len(o.Socket), longestSocket)
	case (o.Hub == "") != (o.Creds == ""):
		return errors.New("a hub needs both --hub nats://HOST:PORT and --creds FILE, which `acrec hub enroll` prints")
	case o.Retention.MaxAge <= 0:
		return errors.New("--max-age must be above 0")
	}
	return nil
}
