package recorder

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A daemonLink is a recording's connection to the daemon, which is then both its keeper and its sysmon.Remote.
// The methods that only tell the daemon something do nothing on a nil link.
type daemonLink struct {
	conn   *protocol.Conn
	mirror *store.Mirror
	// prompts and bubblewrap are set before Start.
	prompts    agents.Prompts
	bubblewrap bool
	// closed means that it was this side that ended the connection.
	closed atomic.Bool

	mu    sync.Mutex
	level protocol.Level
}

func newDaemonLink(conn *protocol.Conn, into *store.Store) *daemonLink {
	return &daemonLink{conn: conn, mirror: into.Mirror(conn.Fetch)}
}

// A refusal is the daemon's error for a run that it would not begin.
type refusal struct{ error }

func (d *daemonLink) Start(start event.RunStart, tap store.Tap) (event.RunStart, error) {
	stored, err := d.conn.Begin(protocol.Begin{Start: start, Prompts: d.prompts}, func(run string, frame []byte) {
		d.mirror.Add(run, frame)
		if tap != nil {
			tap(run, frame)
		}
	})
	if err != nil {
		return start, refusal{refusedBy(err.Error())}
	}
	return stored, d.mirror.Show(&stored)
}

// storedByDaemon is the Seq of the events that the daemon hands over. Those that are made here have none.
const storedByDaemon = 1

func markingStored(pub event.Publisher) event.PublisherFunc {
	return func(e *event.Event) {
		e.Seq = storedByDaemon
		pub.Publish(e)
	}
}

func (d *daemonLink) Publish(e *event.Event) {
	if e.Seq != storedByDaemon {
		d.conn.Publish(e)
	}
}

func (d *daemonLink) Cut(end event.RunEnd, next event.RunStart) (string, error) {
	sealed, err := d.conn.Cut(protocol.Cut{End: end, Resolvers: next.Resolvers, SearchDomains: next.SearchDomains})
	if err != nil {
		return "", err
	}
	return d.mirror.Seal(sealed.Run, sealed.Seal)
}

func (d *daemonLink) Seal(end event.RunEnd) (string, error) {
	defer d.mirror.Abandon()
	defer d.close()
	sealed, err := d.conn.Seal(end)
	if err != nil {
		return "", fmt.Errorf("the run is interrupted: %w%s", err, commandOutcome(end.Exit))
	}
	return d.mirror.Seal(sealed.Run, sealed.Seal)
}

func commandOutcome(exit *event.Exit) string {
	if exit == nil {
		return ""
	}
	return fmt.Sprintf("; the command ran on, and ended with status %d", exit.Status())
}

func (d *daemonLink) Discard() {
	_ = d.conn.Discard() // if the daemon keeps the run after all, readers notice that the store lacks it
	d.close()
	d.mirror.Discard()
}

// close returns once no more frames can come.
func (d *daemonLink) close() {
	d.closed.Store(true)
	d.conn.Close()
	<-d.conn.Lost()
}

func (d *daemonLink) Deleted() bool { return d.mirror.Deleted() }

func (d *daemonLink) Signer() token.PublicKey { return d.conn.Key }

func (d *daemonLink) Watch(target sysmon.Target, pub event.Publisher) (sysmon.Attachment, error) {
	return d.conn.Watch(target.Process, protocol.Watch{Agent: target.Agent, Bubblewrap: d.bubblewrap}, markingStored(pub))
}

func (d *daemonLink) Attach(target sysmon.Target, pub event.Publisher) (sysmon.Attachment, error) {
	return d.conn.Attach(target.Process, protocol.Attach{Cgroup: target.Cgroup, Agent: target.Agent}, markingStored(pub), target.Environment)
}

func (d *daemonLink) Sync() { _ = d.conn.Sync() } // Seal reports a lost connection

func (d *daemonLink) Pausing() bool { return d.conn.Pausing() }

// Lost is never closed on a nil link.
func (d *daemonLink) Lost() <-chan struct{} {
	if d == nil {
		return nil
	}
	return d.conn.Lost()
}

func isDaemonLost(err error) bool { return errors.Is(err, protocol.ErrLost) }

// need has the daemon hand over at least these events from now on.
func (d *daemonLink) need(level protocol.Level) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if level > d.level {
		d.level = level
		d.conn.Forward(level)
	}
}

func (d *daemonLink) learn(environ []string) {
	if d != nil {
		d.conn.Learn(environ)
	}
}

func (d *daemonLink) nameServers(servers []agents.Server) {
	if d != nil {
		d.conn.Servers(servers)
	}
}
