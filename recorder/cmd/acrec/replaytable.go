package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"syscall"

	"golang.org/x/term"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/timeline"
)

// tableWriters has replay's formats for other tools.
var tableWriters = map[string]func(io.Writer, timeline.Steps) error{"csv": timeline.WriteCSV, "parquet": timeline.WriteParquet}

func (r *replay) checkTable() error {
	switch format := r.out.format(); {
	case tableWriters[format] == nil:
		return nil
	case r.tree:
		return fmt.Errorf("--tree writes table or json, not %s", format)
	case r.follow.on:
		return fmt.Errorf("--follow writes table or json, not %s", format)
	case format == "parquet" && r.out.isTerminal():
		return errors.New("parquet is binary, and is not written to a terminal; add --output events.parquet")
	default:
		return nil
	}
}

func (o *output) isTerminal() bool {
	if o.isStdout() {
		return term.IsTerminal(int(os.Stdout.Fd()))
	}
	if info, err := os.Stat(o.path); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return false
	}
	device, err := os.OpenFile(o.path, os.O_WRONLY|syscall.O_NOCTTY, 0)
	if err != nil {
		return false // writing will say why
	}
	defer device.Close()
	return term.IsTerminal(int(device.Fd()))
}

// writeTable does not align the machines' clocks, so an event has the same row whichever runs go with it.
func (r *replay) writeTable(runs []event.Run) error {
	ctx := context.Background()
	if !r.out.isStdout() { // a signal must not leave the unfinished file behind
		var stop context.CancelFunc
		ctx, stop = interruptible()
		defer stop()
	}
	runs = slices.Clone(runs)
	for i := range runs {
		runs[i].Events = untilDone(ctx, runs[i].Events)
	}
	err := r.out.write(func(w io.Writer) error {
		return cmp.Or(tableWriters[r.out.format()](failsWhenDone{ctx, w}, r.filter.InTurn(runs)), context.Cause(ctx))
	})
	if n := r.filter.GapsLeftOut(); err == nil && n > 0 {
		say("the filter left out %s, so events may be missing; --kind gap shows them", render.Count(n, "gap"))
	}
	return err
}

func untilDone(ctx context.Context, events iter.Seq[*event.Event]) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		events(func(e *event.Event) bool { return ctx.Err() == nil && yield(e) })
	}
}

// failsWhenDone keeps an interrupted table from getting a proper end, even in a pipe.
type failsWhenDone struct {
	ctx context.Context
	w   io.Writer
}

func (f failsWhenDone) Write(data []byte) (int, error) {
	if f.ctx.Err() != nil {
		return 0, context.Cause(f.ctx)
	}
	return f.w.Write(data)
}
