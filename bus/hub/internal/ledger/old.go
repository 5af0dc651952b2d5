package ledger

import (
	"context"
	"errors"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// The first format kept frames in a stream that forbids deleting, and JetStream never lifts that.
// Its runs stay there, no others are added, and the stream goes when the last of them has expired.
const (
	oldStream       = "ACREC_FRAMES"
	oldFramesPrefix = "acrec.frames"
	oldPiecesPrefix = "acrec.pieces"
)

// openOld finds the runs in the first format, and marks the catalog so that a release which knows no other keeps off.
func (l *Ledger) openOld(ctx context.Context) error {
	if config := l.catalog.CachedInfo().Config; config.Metadata[FormatKey] != strconv.Itoa(format) {
		if config.Metadata == nil {
			config.Metadata = map[string]string{}
		}
		config.Metadata[FormatKey] = strconv.Itoa(format)
		if _, err := l.js.UpdateStream(ctx, config); err != nil {
			return err
		}
	}
	stream, err := l.js.Stream(ctx, oldStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := checkConfig(stream.CachedInfo().Config); err != nil {
		return err
	}
	l.old = stream
	l.oldRuns, err = runsIn(ctx, stream, oldFramesPrefix, ".>")
	return err
}

// home says where a run's frames are.
func (l *Ledger) home(run wire.Name) (jetstream.Stream, string) {
	if l.oldRuns[run] {
		return l.old, subjectOf(oldFramesPrefix, run)
	}
	return l.runs, subjectOf(runsPrefix, run) + framesSuffix
}

// measureOld notes the sizes that the first format did not.
func (l *Ledger) measureOld(ctx context.Context) error {
	for name := range l.oldRuns {
		if run, ok := l.index.find(name); !ok || run.size > 0 {
			continue
		}
		size, err := l.measure(ctx, name)
		if err == nil {
			err = l.noteSize(ctx, name, size)
		}
		if err != nil {
			return err
		}
	}
	return l.CatchUp(ctx)
}

// measure reads a run, or as much of it as comes before any damage.
func (l *Ledger) measure(ctx context.Context, run wire.Name) (size int64, err error) {
	for reply := (wire.Reply{More: true}); reply.More && err == nil; {
		reply, err = l.Read(ctx, run, reply.Cursor)
		size += SizeOf(reply.Frames...) + int64(len(reply.Seal))
	}
	if errors.Is(err, wire.ErrRefused) {
		err = nil
	}
	return size, err
}

func (l *Ledger) dropOld(ctx context.Context) error {
	if l.old == nil || l.oldDropped {
		return nil
	}
	for run := range l.oldRuns {
		if l.Expired(run) == nil {
			return nil
		}
	}
	// A node of the first release may have added runs since this one started.
	now, err := runsIn(ctx, l.old, oldFramesPrefix, ".>")
	maps.DeleteFunc(now, func(run wire.Name, _ bool) bool { return l.Expired(run) != nil })
	if err == nil && len(now) == 0 {
		err = l.js.DeleteStream(ctx, oldStream)
	}
	if l.oldDropped = err == nil || errors.Is(err, jetstream.ErrStreamNotFound); l.oldDropped {
		return nil
	}
	return err
}
