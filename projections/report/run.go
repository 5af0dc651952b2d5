package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/claims"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/summary"
	"github.com/acrec/acrec/projections/verdicts"
)

// A run is one row of the table of runs, and what the page keeps of its events.
type run struct {
	ID, Name, Host, Commit string
	// Status is the worst that the page says of the run.
	Status                      status.Status
	State                       event.State
	Signer, Problem             string
	Trusted                     bool
	Began, Ending, Monitor, Job string
	Events                      uint64
	// Superseded means that a later run of the same case gives the verdict.
	Superseded bool

	index int
	// probe marks a cell of the permission matrix.
	probe bool
	start event.RunStart
	// pinned are the events that the page links to, which must be in the sample.
	pinned map[uint64]bool
	proofs []proof
	trace  *trace

	// These come from the first reading of the run.
	judged     compliance.Result
	verdict    verdicts.Case
	isCase     bool
	violations violations
	accountant *claims.Accountant
	log        *audit.Audit
	hindsight  model.Hindsight
	// serverTimes holds the time of each event of an MCP server, before clocks are aligned. That ties it to a call.
	serverTimes map[uint64]event.Time
	ends        *flows.Ends
	summary     string
}

func newRun(index int, source event.Run) *run {
	start := source.Start
	name := render.Shorten(cmp.Or(start.Case, "run "+start.ID), 100)
	r := &run{
		ID: start.ID, Name: naming.Labelled(name, start.Labels), Host: start.Host, Status: status.Pass,
		State: source.State, Signer: source.Signer, Problem: source.Problem, Trusted: source.Trusted,
		Began: day(start.Time), Ending: wording.Ending(source.End), Monitor: start.Monitor, Job: start.Job, Events: source.Count,
		index: index, start: start, pinned: map[uint64]bool{}, serverTimes: map[uint64]event.Time{}, violations: violations{},
	}
	if rev := source.Source(); rev.Commit != "" {
		if r.Commit = fmt.Sprintf("commit %.8s", rev.Commit); rev.Changes != "" {
			r.Commit += "+changes"
		}
	}
	if source.End != nil {
		r.Ending += ", " + source.End.Time.Sub(start.Time).Round(time.Millisecond).String()
	}
	if !r.Verified() {
		r.Status = status.Inconclusive
	}
	return r
}

// read judges the run in every way at once.
func (r *run) read(source event.Run, opts compliance.Options) {
	m := model.New(source)
	r.log, r.ends = audit.Follow(m, opts.Policies), flows.Follow(m)
	did, asCase := summary.Follow(m), verdicts.Follow(m, r.log, verdicts.Options{Policies: opts.Policies, AsOf: opts.AsOf})
	r.accountant = claims.Follow(m, r.log)
	r.probe = isProbe(&source)
	opts.Each = func(_ *event.RunStart, seq uint64, f *compliance.Finding) {
		r.proofs = append(r.proofs, proof{seq, r.violations.of(f)})
	}
	judge := compliance.Follow(m, r.log, opts)
	m.OnStep(func(s *model.Step) {
		if s.Role().Kind == policy.RoleMCPServer {
			r.serverTimes[s.Seq] = s.Time
		}
	})
	m.Read()
	r.hindsight = m.Hindsight
	r.judged, r.summary = judge.Result(), summary.Document(*did).String()
	r.verdict, r.isCase = asCase.Verdict()
}

// isProbe reports whether a run is a cell of the permission matrix.
func isProbe(run *event.Run) bool {
	_, hasCellName := agents.ParseCellName(run.Start.Case)
	return hasCellName && run.Case() != nil
}

// Verified reports whether the run is whole and authentic.
func (r *run) Verified() bool { return len(r.problems()) == 0 }

func (r *run) problems() []string {
	var problems []string
	if r.State != event.Sealed {
		problems = append(problems, string(r.State))
	} else if r.Problem != "" {
		problems = append(problems, "incomplete")
	}
	if !r.Trusted && (r.Signer != "" || r.State == event.Sealed) {
		problems = append(problems, "by an untrusted signer")
	}
	return problems
}

// Answer is the status of the run, or "superseded" where a pass would rest on a verdict that no longer counts.
func (r *run) Answer() string {
	if r.Superseded && r.Status == status.Pass {
		return "superseded"
	}
	return string(r.Status)
}

func (r *run) worsen(to status.Status) { r.Status = status.Worst(r.Status, to) }

// Link leads to the run's timeline. Links are made of numbers, never of recorded text.
func (r *run) Link() string { return fmt.Sprintf("#run=%d", r.index) }

// pin keeps events in the sample, and returns a link to the first, or else to the run.
func (r *run) pin(events []uint64, most int) string {
	if len(events) == 0 {
		return r.Link()
	}
	for _, seq := range events[:min(most, len(events))] {
		r.pinned[seq] = true
	}
	return fmt.Sprintf("%s&event=%d", r.Link(), events[0])
}

func day(t event.Time) string {
	if t == 0 {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}
