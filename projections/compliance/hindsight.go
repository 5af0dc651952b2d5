package compliance

import (
	"iter"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// An agent's log tells whose an earlier event was: a read by the agent's own process becomes
// that of its Read tool. So a live judge keeps a session's events, and judges them again as records come.

const (
	// maxHistory bounds the events that are kept of a session, and maxEarlyHistory those of a run that may yet start an agent.
	maxHistory, maxEarlyHistory = 2_000_000, 50_000
	// restPerEvent keeps judging again to about a tenth of a core.
	restPerEvent = 10 * time.Microsecond
)

// A history is all the events of a live run, until there are too many.
type history struct {
	all  []*event.Event
	lost bool
	// isSession means that the run has an agent.
	isSession bool
	// needsHindsight means that an agent's record has been read since judgedAt.
	needsHindsight bool
	judgedAt       event.Time
}

func (h *history) events(yield func(*event.Event) bool) { slices.Values(h.all)(yield) }

func (h *history) hasRested(now event.Time) bool {
	return now >= h.judgedAt.Add(restPerEvent*time.Duration(len(h.all)))
}

func copies(events iter.Seq[*event.Event]) (all []*event.Event) {
	for e := range events {
		all = append(all, new(*e))
	}
	return all
}

func (l *Live) remember(e *event.Event) {
	if e.Source == event.SourceApp && l.judge.log.HasAgentLog() {
		l.isSession, l.needsHindsight = true, true
	}
	limit := maxEarlyHistory
	if l.isSession || l.judge.sawAgent {
		limit = maxHistory
	}
	if l.lost = l.lost || len(l.all) >= limit; l.lost {
		l.all = nil
	} else {
		l.all = append(l.all, new(*e))
	}
}

// judgeAgain starts anew, with what the agent's log has told by the end that is given.
func (l *Live) judgeAgain(end *event.RunEnd) {
	l.needsHindsight, l.judgedAt = false, l.now
	if l.lost {
		const reason = "the run is too long to follow its agent's log live; judge it once it is sealed"
		if !slices.ContainsFunc(l.model.Gaps.All, func(g *model.Gap) bool { return g.Reason == reason }) {
			l.model.Gaps.Add(0, event.Gap{Kind: event.GapUnresolved, Reason: reason, Spoils: []event.Evidence{event.Log, event.Files, event.Execs}})
		}
		return
	}
	known := *end
	known.Unchanged, known.Committed = nil, nil // held writes are settled as they were the first time
	if len(known.Agents) == 0 && len(l.run.Start.AuditLogs) == 0 {
		known.Agents = []string{"the one whose log was found"}
	}
	l.run.End = &known
	l.begin()
}
