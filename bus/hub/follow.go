package hub

import (
	"context"
	"errors"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

const (
	// pollPause is the time between two requests that brought nothing. For a quiet run it grows
	// to a fiftieth of the silence, up to longestPause.
	pollPause    = 80 * time.Millisecond
	longestPause = 2 * time.Second
	// relistPause is how often all runs are listed again, since a hub that was restored from a backup counts them anew.
	relistPause = 10 * time.Minute
)

// A source is a hub as a follower sees it. It outlasts any outage, and fails only if it is refused.
type source struct {
	client           *Client
	trust            token.Trust
	cursor           uint64
	asked, listedAll time.Time
}

// Source lets a follower read the hub.
func (c *Client) Source(trust token.Trust) follow.Source { return &source{client: c, trust: trust} }

func (*source) Key(host, id string) string { return host + "/" + id }

// persist tries until the hub answers.
func persist(ctx context.Context, try func() error) error {
	for {
		if err := try(); !worthRetrying(ctx, err) {
			return err
		}
	}
}

func (s *source) Scan(ctx context.Context) (found []follow.Listed, err error) {
	if time.Since(s.asked) < pollPause {
		return nil, nil
	}
	if s.asked = time.Now(); time.Since(s.listedAll) > relistPause {
		s.cursor, s.listedAll = 0, time.Now()
	}
	err = persist(ctx, func() error {
		entries, last, err := s.client.list(ctx, "", s.cursor, s.trust)
		if err != nil {
			return err
		}
		s.cursor = last.Cursor
		for _, entry := range entries {
			run := entry.Run
			found = append(found, follow.Listed{
				Key: s.Key(run.Start.Host, run.Start.ID), Live: run.State == event.Live,
				Describe: func() (event.Run, bool) { return run, true },
				Open: func() follow.Tail {
					return &tail{source: s, entry: entry, download: download{client: s.client, listed: run}, heard: time.Now()}
				},
			})
		}
		return nil
	})
	return found, err
}

// load does not take an outage, or a token that has been revoked, for damage to the run.
func (s *source) load(ctx context.Context, entry archive.Entry) (run event.Run, err error) {
	err = persist(ctx, func() error {
		// Each run gets a file of its own, which goes when the run is no longer used.
		s.client.spool, s.client.unreachable = spool{}, nil
		if run = entry.Load(); s.client.unreachable != nil || run.State != event.Damaged {
			return s.client.unreachable
		}
		_, err := s.client.call(ctx, wire.Request{Verb: wire.Hello})
		return err
	})
	return run, err
}

// A tail reads a run's frames as they reach the hub, and then the whole run.
type tail struct {
	source       *source
	entry        archive.Entry
	download     download
	chain        runfile.Chain
	heard, askAt time.Time
}

func (t *tail) Next(ctx context.Context) (batch follow.Batch, err error) {
	d := &t.download
	if d.listed.State != event.Live || d.seal != nil {
		return t.end(ctx)
	}
	if time.Now().Before(t.askAt) {
		return batch, nil
	}
	cursor := d.cursor
	err = persist(ctx, func() (err error) {
		batch.Frames, batch.More, err = d.next(ctx)
		return err
	})
	if errors.Is(err, ErrRefused) {
		return t.end(ctx)
	}
	for _, data := range batch.Frames {
		_ = t.chain.Add(data) // the follower stops at such a frame too
	}
	if d.cursor == cursor {
		t.askAt = time.Now().Add(min(max(pollPause, time.Since(t.heard)/50), longestPause))
	} else if t.heard = time.Now(); d.mark != 0 {
		batch.Frames = append(batch.Frames, frame.Mark(d.mark))
	}
	batch.More = batch.More || d.seal != nil
	return batch, err
}

func (t *tail) end(ctx context.Context) (follow.Batch, error) {
	run, err := t.source.load(ctx, t.entry)
	seal := t.download.seal
	return follow.Batch{Ended: &run, Altered: seal != nil && t.chain.Check(seal) != nil}, err
}

func (*tail) Close() {}
