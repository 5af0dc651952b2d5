package protocol

import (
	"cmp"
	"io"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/redact"
)

// Begin starts the connection's run, and returns its first event as the daemon stores it.
// frames is given each stored frame and each mark, with the id of its run or segment.
func (c *Conn) Begin(begin Begin, frames func(run string, frame []byte)) (event.RunStart, error) {
	c.mu.Lock()
	c.frames = frames
	c.mu.Unlock()
	reply, err := c.call(&Request{Begin: &begin})
	if err != nil {
		return event.RunStart{}, err
	}
	return *reply.Start, nil
}

// Events wait for up to batchDelay, so that batchSize of them can be sent at once.
const (
	batchDelay = 5 * time.Millisecond
	batchSize  = 256
)

// Publish implements event.Publisher, for the masked events of the runner, the logs and the recorder.
// A gap or a note from the client's side of a monitor becomes the recorder's: only the daemon speaks for the kernel.
func (c *Conn) Publish(e *event.Event) {
	packed := Pack(e)
	packed.Time = cmp.Or(e.Time, event.At(time.Now()))
	if isRemark := e.Kind == event.KindGap || e.Kind == event.KindNote; isRemark && e.Source == event.SourceKernel {
		packed.Source = event.SourceRecorder
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	switch c.batch = append(c.batch, packed); len(c.batch) {
	case 1:
		time.AfterFunc(batchDelay, func() {
			c.sending.Lock()
			defer c.sending.Unlock()
			c.sendBatch()
		})
	case batchSize:
		c.sendBatch()
	}
}

func (c *Conn) sendBatch() {
	if len(c.batch) > 0 {
		c.sendEvents(c.batch)
		c.batch = nil
	}
}

func (c *Conn) sendEvents(events []Event) {
	const usualSize = 256 << 10
	data, err := encodeRequest(&Request{Publish: events})
	switch {
	case len(events) > 1 && (err != nil || len(data) > usualSize):
		c.sendEvents(events[:len(events)/2])
		c.sendEvents(events[len(events)/2:])
	case err != nil:
		c.sendEvents([]Event{Pack(event.NewGap(event.SourceRecorder, event.GapLostEvents, "an event could not be sent to the daemon: "+err.Error(), event.Everything))})
	default:
		c.write(data)
	}
}

// Learn has the daemon mask the values of an environment's secret variables. Only those are sent.
func (c *Conn) Learn(environ []string) {
	if secrets := redact.SecretVariables(environ); len(secrets) > 0 {
		c.tell(&Request{Learn: secrets})
	}
}

// Servers replaces the list of MCP servers, by which the daemon names their execs.
func (c *Conn) Servers(servers []agents.Server) {
	if len(servers) > 0 {
		c.tell(&Request{Servers: servers})
	}
}

// Forward says which events the connection's trees hand over from now on.
func (c *Conn) Forward(level Level) { c.tell(&Request{Forward: level}) }

// Sync returns once all that the kernel has reported so far is handed over, with a gap for what was lost.
func (c *Conn) Sync() error {
	_, err := c.call(&Request{Sync: true})
	return err
}

// Pausing reports whether the daemon has fallen behind, and so has stopped some of the user's processes for a moment.
func (c *Conn) Pausing() bool {
	reply, _ := c.call(&Request{Pausing: true}) // a daemon that has gone stops nothing
	return reply.Pausing
}

// Flush returns once all that was published is durable, and its frames are handed over.
func (c *Conn) Flush() error {
	_, err := c.call(&Request{Flush: true})
	return err
}

// Cut seals a segment, and has the daemon carry what the next one needs. Some of that one's frames come before Cut returns.
// After an error that matches store.ErrNotCut, the segment goes on. After any other but ErrLost, the next has begun.
func (c *Conn) Cut(cut Cut) (Sealed, error) { return sealed(c.call(&Request{Cut: &cut})) }

// Seal ends the run. A tree that is not finished by then is let go, with a gap.
func (c *Conn) Seal(end event.RunEnd) (Sealed, error) { return sealed(c.call(&Request{Seal: &end})) }

func sealed(reply *Reply, err error) (Sealed, error) {
	if err != nil {
		return Sealed{}, err
	}
	return *reply.Sealed, nil
}

// Discard ends a run and leaves no trace of it. One in which the kernel saw anything stays, as interrupted, and that is an error.
func (c *Conn) Discard() error {
	_, err := c.call(&Request{Discard: true})
	return err
}

// List returns the caller's runs of a project, or of all projects for "".
func (c *Conn) List(project string) ([]Held, error) {
	var all []Held
	for after := ""; ; after = all[len(all)-1].Start.ID {
		reply, err := c.call(&Request{List: &List{Project: project, After: after}})
		if err != nil || len(reply.Held) == 0 {
			return all, err
		}
		all = append(all, reply.Held...)
	}
}

// Fetch writes the caller's copy of a sealed run, as a run file.
func (c *Conn) Fetch(id string, w io.Writer) error {
	for offset := int64(0); ; {
		reply, err := c.call(&Request{Fetch: &Fetch{ID: id, Offset: offset}})
		if err != nil || len(reply.Data) == 0 {
			return err
		}
		if _, err := w.Write(reply.Data); err != nil {
			return err
		}
		offset += int64(len(reply.Data))
	}
}
