package hub

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// List returns the hub's runs whose ids start with prefix, in no order. Of each
// it knows only what choosing needs, on the hub's word. Load fetches the run and
// checks it against its seal, and a run that cannot be fetched loads as damaged.
//
// Besides those that trust accepts, a signer is trusted for the machine that it
// was enrolled as, unless that enrolment has been revoked.
func (c *Client) List(ctx context.Context, prefix string, trust token.Trust) ([]archive.Entry, error) {
	entries, last, err := c.list(ctx, prefix, 0, trust)
	if last.Lost > 0 && prefix == "" {
		lost := archive.Missing("lost-on-hub", "hub:",
			fmt.Sprintf("entries are gone from the hub's list of runs (%d); restore the hub from a backup", last.Lost))
		for _, e := range entries { // the newest run may be among them
			lost.Run.Start.Time = max(lost.Run.Start.Time, e.Run.Start.Time+1)
		}
		entries = append(entries, lost)
	}
	return entries, err
}

func (c *Client) list(ctx context.Context, prefix string, cursor uint64, trust token.Trust) (entries []archive.Entry, last wire.Reply, err error) {
	var summaries []wire.Summary
	for last = (wire.Reply{Cursor: cursor, More: true}); last.More; {
		if last, err = c.call(ctx, wire.Request{Verb: wire.List, Prefix: prefix, Cursor: last.Cursor, Fresh: !c.listed}); err != nil {
			return nil, last, err
		}
		summaries, c.listed = append(summaries, last.Summaries...), true
	}
	entries = make([]archive.Entry, len(summaries))
	for i := range summaries {
		if s := &summaries[i]; s.Segment != nil && s.ExpiredThrough > 0 {
			c.expiredThrough[wire.Name{Host: s.Run.Host, ID: s.Segment.Series}] = s.ExpiredThrough
		}
		entries[i] = archive.Entry{
			Run:  listed(&summaries[i]),
			Load: c.loader(ctx, &summaries[i], trust),
			Open: func() (*archive.File, error) { return c.fetch(ctx, listed(&summaries[i])) },
		}
	}
	return entries, last, nil
}

// Holds reports whether a run was listed by a hub.
func Holds(run event.Run) bool { return run.File == fileOf(run.Start.Host, run.Start.ID) }

func fileOf(host, id string) string { return "hub:" + host + "/" + id }

func listed(s *wire.Summary) event.Run {
	return event.Run{Start: s.Start(), End: s.End(), State: s.State, File: fileOf(s.Run.Host, s.Run.ID)}
}

// loader fetches a sealed run only once, however often it is loaded.
func (c *Client) loader(ctx context.Context, summary *wire.Summary, trust token.Trust) func() event.Run {
	var sealed func() event.Run
	return func() event.Run {
		if sealed != nil {
			return sealed()
		}
		d := &download{client: c, listed: listed(summary)}
		file, err := d.save(ctx)
		if err != nil || d.seal == nil {
			return d.unsealed(file, err)
		}
		sealed = func() event.Run { return file.Run(d.trust(trust)) }
		return sealed()
	}
}

// unsealed returns what there is of a run that is live, or could not be fetched whole.
func (d *download) unsealed(file *archive.File, err error) event.Run {
	switch {
	case file == nil:
		return runfile.Spoil(d.listed, "it could not be fetched: "+err.Error())
	case err != nil:
		run := file.Unsealed(event.Sealed) // the frames before the damage can still show a violation
		run.Start = d.start()
		return runfile.Spoil(run, "on the hub, "+err.Error())
	default:
		run := file.Unsealed(event.Live)
		run.Start = d.start()
		return run
	}
}

// fetch returns a copy of a sealed run's file, checked against its seal.
func (c *Client) fetch(ctx context.Context, listed event.Run) (*archive.File, error) {
	d := &download{client: c, listed: listed}
	file, err := d.save(ctx)
	if err == nil && d.seal == nil {
		err = errors.New("the run is not sealed")
	}
	return file, err
}

// A download is the reading of one run.
type download struct {
	client *Client
	listed event.Run
	cursor uint64
	mark   event.Time
	record wire.Record
	seal   *archive.Seal // set when the last frame has come
}

// next returns some more frames, and whether to ask again at once.
func (d *download) next(ctx context.Context) (frames [][]byte, more bool, err error) {
	name := wire.Name{Host: d.listed.Start.Host, ID: d.listed.Start.ID}
	reply, err := d.client.call(ctx, wire.Request{Verb: wire.Read, Run: name, Cursor: d.cursor})
	if err != nil {
		return nil, false, err
	}
	if d.cursor, d.mark = reply.Cursor, reply.Mark; reply.Record != nil {
		d.record = *reply.Record
	}
	if reply.Seal == "" && !reply.More {
		reply.Seal = d.record.Seal
	}
	if reply.Seal != "" {
		d.seal, err = runfile.ParseSeal(reply.Seal)
		if err != nil || d.seal.Start.Host != name.Host || d.seal.Start.ID != name.ID {
			d.seal, err = nil, wire.Refuse("the seal is not that of this run")
		}
	}
	return reply.Frames, reply.More, err
}

// start describes the run as well as it is known.
func (d *download) start() event.RunStart {
	switch {
	case d.seal != nil:
		return d.seal.Start
	case d.record.Start != nil:
		return *d.record.Start
	}
	return d.listed.Start
}

// trust adds the run's machine, if the hub's key vouches for it. The token is
// checked here, so whoever merely runs the hub's storage cannot make up a run.
func (d *download) trust(others token.Trust) token.Trust {
	return func(signer token.PublicKey, host string) bool {
		e, err := d.client.enrolments.Parse(d.record.Token)
		inForce := err == nil && !d.record.Revoked && e.MayPush()
		enrolled := inForce && e.Key == signer && e.Subject == host
		return enrolled || others(signer, host)
	}
}

// save rebuilds the run's file. If the hub's copy is damaged it returns both the start of the file and an error.
func (d *download) save(ctx context.Context) (*archive.File, error) {
	if d.client.unreachable != nil {
		return nil, d.client.unreachable
	}
	var fault error
	file, err := d.client.spool.add(d.listed.File, func(w io.Writer) { fault = d.copyTo(ctx, runfile.NewWriter(w)) })
	if err != nil {
		return nil, fmt.Errorf("cannot keep it in the temporary folder: %w", err)
	}
	if fault != nil && !errors.Is(fault, ErrRefused) {
		d.client.unreachable = fault
		return nil, fault
	}
	return file, fault
}

func (d *download) copyTo(ctx context.Context, w *runfile.Writer) error {
	for more := true; more; {
		frames, again, err := d.next(ctx)
		for _, data := range frames {
			if err := w.Add(data); err != nil {
				return wire.Refusal(err.Error())
			}
		}
		if err != nil {
			return err
		}
		more = again
	}
	if d.seal != nil {
		if err := w.Finish(d.seal); err != nil {
			return wire.Refusal(err.Error())
		}
	}
	return nil
}

// A spool keeps fetched runs in one nameless file, which lasts as long as they are in use.
type spool struct {
	file *os.File
	size int64
}

func (s *spool) add(name string, write func(io.Writer)) (_ *archive.File, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "acrec-hub-"); err != nil {
			return nil, err
		}
		os.Remove(s.file.Name())
	}
	end := io.NewOffsetWriter(s.file, s.size)
	buffer := bufio.NewWriter(end)
	write(buffer)
	if err := buffer.Flush(); err != nil {
		return nil, err
	}
	size, err := end.Seek(0, io.SeekCurrent)
	section := io.NewSectionReader(s.file, s.size, size)
	s.size += size
	return archive.OpenReader(name, section, size), err
}
