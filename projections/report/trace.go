package report

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/wording"
)

// A trace is what the page's script knows of a run. assets/model.js has the same
// types. Times are microseconds since the start of the run's scene.
type trace struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Host    string `json:"host"`
	Status  string `json:"status"`
	Summary string `json:"summary"`
	// Workspace and Home are the folders that rows write as . and ~.
	Workspace string `json:"workspace"`
	Home      string `json:"home"`
	// Scene is the first of the runs that this one shares connections with, and so a timeline.
	Scene int `json:"scene"`

	Events           []row      `json:"events"`
	Processes        []*process `json:"processes"`
	Calls            []call     `json:"calls,omitempty"`
	OmittedCalls     int        `json:"omittedCalls,omitempty"`
	OmittedEvents    []omission `json:"omittedEvents,omitempty"`
	OmittedProcesses int        `json:"omittedProcesses,omitempty"`
}

// A row is one event, in words.
type row struct {
	Seq uint64 `json:"seq"`
	At  int64  `json:"at"`
	// Kind and SecondKind name the filters that show it.
	Kind       class `json:"kind"`
	SecondKind class `json:"secondKind,omitempty"`
	Routine    bool  `json:"routine,omitempty"`
	PID        int32 `json:"pid,omitempty"`
	// Process is the number of a process, or 0 if the page lacks it.
	Process int `json:"process,omitempty"`
	// Program and Command say what the process was running at that moment, if its entry in Processes does not.
	Program string `json:"program,omitempty"`
	Command string `json:"command,omitempty"`
	// Role is a phrase, such as "MCP server notes, during call X". It is empty for a plain command.
	Role   string `json:"role,omitempty"`
	Verb   string `json:"verb"`
	Object string `json:"object"`
	Result string `json:"result,omitempty"`
	// Host is the other end of a connection, and Peer a link to its event there.
	Host string `json:"host,omitempty"`
	Peer string `json:"peer,omitempty"`
	// Judgement is the gravest of what the event proves, and Findings holds the numbers of those listed.
	Judgement judgement `json:"judgement,omitempty"`
	Findings  []int     `json:"findings,omitempty"`
	// Rules has the rule and the id of each, listed or not.
	Rules []string `json:"rules,omitempty"`
	// Claim is the seq of the claim that the event belongs to, and Call its id. Ambiguous means that it could be another.
	Claim     uint64 `json:"claim,omitempty"`
	Call      string `json:"call,omitempty"`
	Ambiguous bool   `json:"ambiguous,omitempty"`
	// Kernel is the kernel's answer to a claim.
	Kernel string `json:"kernel,omitempty"`

	class   class
	by      *process
	program *model.Program
}

// A tracer reads one run into a trace.
type tracer struct {
	run     *run
	origin  event.Time
	model   *model.Model
	notable func(*model.Step) bool
	peers   map[uint64]string
	sample  sample
	ranker  *ranker
	tree    processTree
}

func (t *tracer) read(source event.Run, room budget) *trace {
	m := model.New(source)
	m.Hindsight, t.model = t.run.hindsight, m
	t.tree.byNumber = map[int]*process{}
	t.notable = activity.Notable(m)
	t.sample, t.ranker = sample{budget: room.events, events: source.Count}, newRanker()
	out := &trace{
		ID: plain(t.run.ID), Name: plain(t.run.Name), Host: plain(t.run.Host), Status: t.run.Answer(), Summary: t.run.summary,
		Workspace: plain(source.Start.Workspace), Home: plain(source.Start.Home),
	}
	out.OmittedCalls = t.run.chooseCalls(room.calls)
	t.run.proofs = slices.DeleteFunc(t.run.proofs, func(p proof) bool { return p.violation.judgement == "" })
	slices.SortStableFunc(t.run.proofs, func(a, b proof) int { return cmp.Compare(a.seq, b.seq) })
	m.OnStep(t.see)
	m.Read()
	out.Calls = t.run.calls()
	out.Events, out.OmittedEvents = t.sample.take()
	out.Processes = t.tree.choose(t.important(out.Events), room.processes)
	out.OmittedProcesses = len(t.tree.all) - len(out.Processes)
	for i, r := range out.Events {
		if r.by == nil {
			continue
		}
		out.Events[i].Process = r.by.number
		switch isListed := r.by.number > 0; {
		case isListed && r.program == r.by.program:
		case r.program == nil:
			out.Events[i].Program, out.Events[i].Command = "process", "(before its first exec)"
		default:
			out.Events[i].Program, out.Events[i].Command = plain(r.program.Name()), plain(event.CommandLine(r.program.Argv))
		}
	}
	out.attribute(t.run)
	return out
}

func (t *tracer) see(s *model.Step) {
	by, proofs := t.tree.see(s, t.since(s.Event)), t.proofsOf(s.Seq)
	c := classify(s, len(proofs) > 0, t.notable)
	rank := t.ranker.rank(s, c)
	t.run.accountant.See(t.model, s, audit.Origin{Seq: s.Seq, Time: t.run.serverTimes[s.Seq], Program: s.Program})
	isFirst, isLast := s.Start != nil && t.model.Events == 1, s.End != nil && s.End.Next == ""
	if t.run.pinned[s.Seq] || isFirst || isLast {
		t.sample.pinned = append(t.sample.pinned, t.describe(s, c, by, proofs))
	} else {
		t.sample.offer(c, rank, func() row { return t.describe(s, c, by, proofs) })
	}
}

func (t *tracer) since(e *event.Event) int64 { return max(0, e.Time.Sub(t.origin).Microseconds()) }

// proofsOf consumes the run's proofs up to an event's.
func (t *tracer) proofsOf(seq uint64) (own []proof) {
	for ; len(t.run.proofs) > 0 && t.run.proofs[0].seq <= seq; t.run.proofs = t.run.proofs[1:] {
		if t.run.proofs[0].seq == seq {
			own = append(own, t.run.proofs[0])
		}
	}
	return own
}

func (t *tracer) describe(s *model.Step, c class, by *process, proofs []proof) row {
	e := *s.Event
	e.Path, e.Given, e.To = t.model.Names.Short(e.Path), t.model.Names.Short(e.Given), t.model.Names.Short(e.To)
	if e.Claim != nil {
		e.Claim = new(*e.Claim)
		e.Claim.Target = t.model.Names.Short(e.Claim.Target)
	}
	r := row{
		Seq: e.Seq, At: t.since(&e), PID: e.PID, Peer: t.peers[e.Seq], by: by, program: s.Program,
		class: c, Kind: kindOf(s), SecondKind: secondKindOf(s, c == classProof), Routine: c == classRoutine,
		Verb: wording.Verb(&e), Object: plain(wording.Object(&e)), Result: wording.Result(&e),
	}
	if s.Process != nil {
		unaligned := *s
		unaligned.Event, e.Time = &e, t.run.serverTimes[e.Seq]
		r.Role = plain(activity.RolePhrase(s.Role(), t.model.CallOf(&unaligned)))
	}
	if s.Is(model.Connected, model.Sent) {
		r.Host = plain(t.model.Names.Address(e.Net))
	}
	for _, p := range proofs {
		if r.Judgement != found {
			r.Judgement = p.violation.judgement
		}
		r.Rules = append(r.Rules, string(p.violation.rule), p.violation.id)
		if p.violation.listed != nil {
			r.Findings = append(r.Findings, p.violation.listed.Number)
		}
	}
	return r
}

// important returns the events whose processes should have a lane, the most deserving first.
func (t *tracer) important(rows []row) []row {
	notable := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.class != classProof && r.class != classDenied })
	return slices.Concat(t.sample.pinned, notable)
}

func (t *trace) find(seq uint64) *row {
	i, ok := slices.BinarySearchFunc(t.Events, seq, func(r row, seq uint64) int { return cmp.Compare(r.Seq, seq) })
	if !ok {
		return nil
	}
	return &t.Events[i]
}
