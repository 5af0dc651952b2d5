package claims

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// A listing is one run's claims, and what each of them and of its discrepancies did.
type listing struct {
	model      *model.Model
	audit      *audit.Audit
	effects    effects
	classifier *activity.Classifier
}

// Project holds each run's log against its kernel's record.
func Project(runs []event.Run, opts Options) Result {
	r := Result{opts: opts}
	for _, run := range runs {
		l := &listing{model: model.New(run)}
		l.audit = audit.Follow(l.model, opts.Policies)
		l.classifier = activity.NewClassifier(l.model)
		l.model.Read()
		l.effects = l.gatherEffects(opts.AllEffects)
		r.add(l)
	}
	r.Whole = len(r.Logs) > 0 && len(r.Gaps) == 0
	return r
}

func (r *Result) add(l *listing) {
	run := l.model.Start.ID
	r.runs = append(r.runs, l)
	for _, d := range l.audit.Discrepancies {
		r.Discrepancies = append(r.Discrepancies, l.describeDiscrepancy(d))
	}
	for _, log := range l.audit.Logs {
		r.Logs = append(r.Logs, Log{
			Run: run, Path: log.Path, Format: log.Format, Zone: log.Zone, Window: log.Window, Records: log.Records, Unknown: log.Unknown,
			Untimed: log.Untimed, Claims: log.Claims, Earlier: log.Earlier, Foreign: log.Foreign, PassedOver: log.PassedOver(),
		})
	}
	needed := []event.Evidence{event.Log}
	if l.model.Monitored() && len(l.audit.Logs) > 0 {
		needed = append(needed, event.Files, event.Execs)
	}
	for _, g := range l.model.Gaps.All {
		if g.Affects(needed...) {
			r.Gaps = append(r.Gaps, Gap{Kind: g.Kind, Run: l.model.Run.SegmentOf(g.Seq()), Reason: g.Reason, Spoils: g.Spoils, Seq: g.Seq(), Log: g.Log, Offset: g.Offset})
		}
	}
}

// Claims yields the claims of all the runs.
func (r Result) Claims(yield func(Claim) bool) {
	for _, l := range r.runs {
		for _, c := range l.audit.Claims {
			if !yield(l.describe(c)) {
				return
			}
		}
	}
}

// segmentOf returns the id of the stored run that holds the first of some events.
func (l *listing) segmentOf(events []uint64) string {
	if len(events) == 0 {
		return l.model.Start.ID
	}
	return l.model.Run.SegmentOf(events[0])
}

func (l *listing) describe(c *audit.Claim) Claim {
	return Claim{
		ID: c.ID(), Run: l.segmentOf(c.Events), Time: c.Time, Untimed: c.Untimed, Actor: c.Actor, Impersonator: c.Impersonator,
		Action: c.Action, Target: c.Target, Tool: c.Tool, Files: c.Files, Commands: c.Commands, Outcome: c.Outcome, Exit: c.Exit, Refused: c.Refused,
		Kernel: c.Kernel.String(), Basis: c.By.String(), Ambiguous: c.Ambiguous, Effects: l.effects.of(c),
		Log: c.Log.Path, Offset: c.Offset, Digest: c.Digest, Events: c.Events, Foreign: c.Log.Foreign,
	}
}

func (l *listing) describeDiscrepancy(d *audit.Discrepancy) Discrepancy {
	shown := Discrepancy{
		Rule: string(d.Rule), Run: l.segmentOf(d.Events), Target: d.Target, Message: d.Message, Time: d.Time, PID: d.PID, Events: d.Events, Effects: l.effects.of(d),
	}
	if d.Claim != nil {
		shown.ClaimID = d.Claim.ID()
	}
	return shown
}
