package timeline

import (
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// Events is a sequence of events, each with its run.
type Events = iter.Seq2[*event.Run, *event.Event]

// Steps is a sequence of events with what they mean, such as who made them.
type Steps = iter.Seq2[*event.Run, *model.Step]

// Select yields the events that the filter allows. It must be given all the events of each run.
func (f *Filter) Select(events Events) Steps {
	return func(yield func(*event.Run, *model.Step) bool) {
		models := map[*event.Run]*model.Model{}
		var current *event.Run
		var m *model.Model
		more := true
		see := func(s *model.Step) {
			if f.match(current, s.Event) {
				more = yield(current, s)
			} else if s.Kind == event.KindGap {
				f.gapsLeftOut++
			}
		}
		for run, e := range events {
			if run != current {
				if models[run] == nil {
					models[run] = newModel(run)
					models[run].ReadCarried()
					models[run].OnStep(see)
				}
				current, m = run, models[run]
			}
			if m.Add(e); !more {
				return
			}
			if e.Kind == event.KindRunEnd && (run.Parts == nil || e.End.Next == "") {
				delete(models, run)
			}
		}
	}
}

// GapsLeftOut counts the gaps that Select did not yield.
func (f *Filter) GapsLeftOut() int { return f.gapsLeftOut }

// newModel reads an agent's log first, unless the run's events are only now arriving.
func newModel(run *event.Run) *model.Model {
	m := model.New(*run)
	if run.Events != nil {
		m.Hindsight = audit.Hindsight(*run)
	}
	return m
}

// A Layout says how a line places its event.
type Layout int

// The layouts.
const (
	OneRun   Layout = iota // seconds since the run began
	ManyRuns               // the time of day, the host and the run
)

// WriteLines writes one line an event. Unlike a table it holds nothing back,
// and never folds a line, so that grep finds a path whole.
func WriteLines(w io.Writer, steps Steps, layout Layout) error {
	const line = "%s %7s %7s  %-9s %s\n"
	place := "     TIME"
	if layout == ManyRuns {
		place = fmt.Sprintf("%-23s %-10s %-12s", "TIME (UTC)", "HOST", "RUN")
	}
	if _, err := fmt.Fprintf(w, line, place, "SEQ", "PID", "EVENT", "DETAIL"); err != nil {
		return err
	}
	for run, s := range steps {
		e := s.Event
		place = fmt.Sprintf("%8.3fs", e.Time.Sub(run.Start.Time).Seconds())
		if layout == ManyRuns {
			place = fmt.Sprintf("%s %-10s %s", e.Time.UTC().Format("2006-01-02 15:04:05.000"), render.Text(run.Start.Host), render.Text(run.SegmentOf(e.Seq)))
		}
		pid := ""
		if e.PID != 0 {
			pid = strconv.Itoa(int(e.PID))
		}
		if _, err := fmt.Fprintf(w, line, place, strconv.FormatUint(e.Seq, 10), pid, wording.Verb(e), detail(e)); err != nil {
			return err
		}
	}
	return nil
}

// longest bounds a line's detail. JSON has the whole of it.
const longest = 1000

func detail(e *event.Event) string {
	text := render.Text(render.Shorten(wording.Object(e), longest))
	if e.Flags&event.Existing != 0 {
		return text + "  [existing]"
	}
	if result := wording.Result(e); result != "" {
		return text + "  [" + result + "]"
	}
	return strings.TrimRight(text, " ")
}
