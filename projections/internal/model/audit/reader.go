package audit

import (
	"cmp"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// defaultWindow is for a claim whose log was never described.
const defaultWindow = 5 * time.Second

// A reader gathers the records of a run's logs into claims.
type reader struct {
	audit    *Audit
	logs     map[string]*Log
	byID     map[claimKey]*Claim
	headings map[Heading]*Heading
	start    caseStart
}

// claimKey holds what two records must share to be about one call. An agent's
// stream and its file name a call alike; other logs each number their own.
type claimKey struct{ scope, session, id string }

var noDetails = new(Details)

func newReader(a *Audit) *reader {
	return &reader{audit: a, logs: map[string]*Log{}, byID: map[claimKey]*Claim{}, headings: map[Heading]*Heading{}}
}

func (r *reader) see(s *model.Step) {
	switch s.Kind {
	case event.KindClaim:
		r.record(s.Event)
		r.logAt(s.Claim.Log).lastRead = s.Time
	case event.KindGap:
		if isTruncation(s.Gap) {
			r.noteLoss(s)
		}
	case event.KindCheck:
		r.start.see(s.Event)
	case event.KindNote:
		if s.Note.Log != nil {
			r.describe(*s.Note.Log, s)
		}
		if s.Note.Topic == "attached" && r.audit.attached == 0 {
			r.audit.attached = s.Time
		}
		if said := s.Note.Statement; said != nil {
			at := r.momentOf(said.Time, s.Time)
			r.audit.statements = append(r.audit.statements, &statement{*said, r.logAt(said.Log), s.Seq, at.latest()})
		}
	}
}

func (r *reader) logAt(path string) *Log {
	l := r.logs[path]
	if l == nil {
		l = &Log{LogFile: event.LogFile{Path: path, Window: defaultWindow}}
		r.logs[path], r.audit.Logs = l, append(r.audit.Logs, l)
	}
	return l
}

// describe adds up the counts of all the files that rotation put at one path.
func (r *reader) describe(file event.LogFile, note *model.Step) {
	l := r.logAt(file.Path)
	l.described, l.hasRecords = note.Seq, l.hasRecords || file.Records > 0
	if note.Carried {
		file.Records, file.Unknown, file.Untimed = 0, 0, 0
	}
	file.Records, file.Unknown, file.Untimed = file.Records+l.Records, file.Unknown+l.Unknown, file.Untimed+l.Untimed
	file.Latest = max(file.Latest, l.Latest)
	if file.Format == "auto" && l.Format != "" {
		file.Format, file.Agent = l.Format, l.Agent
	}
	l.LogFile = file
}

func (r *reader) record(e *event.Event) {
	record, log, at := e.Claim, r.logAt(e.Claim.Log), r.momentOf(e.Claim.Logged, e.Time)
	key := claimKey{log.Spec, record.Session, record.ID}
	if log.Agent && record.Session != "" {
		key.scope = log.Format
	} else if log.Agent {
		key.scope = log.Path
	}
	claim := r.byID[key]
	if claim == nil || !claim.continuedBy(record) {
		if record.Result || record.Rewrite {
			return // its call was logged before the run began
		}
		claim = &Claim{
			id: record.ID, Time: cmp.Or(record.Logged, e.Time), Untimed: record.Logged == 0, Outcome: event.Unknown,
			Offset: record.Offset, Digest: record.Digest, begin: at, tooLate: at.latest() < r.audit.forgottenUntil,
		}
		r.setAct(claim, Heading{Log: log, Actor: record.Actor, Impersonator: record.Impersonator, Tool: record.Tool, session: record.Session}, e)
		log.read++
		if r.audit.read = append(r.audit.read, claim); record.ID != "" {
			r.byID[key] = claim
		}
	}
	claim.Events = append(claim.Events, e.Seq)
	if record.Rewrite {
		r.setAct(claim, *claim.Heading, e) // a hook changed the call before it ran
		return
	}
	if at.logged || !claim.end.logged {
		claim.end = at
	}
	claim.conclude(record)
}

// setAct gives a claim the action and the targets of a record.
func (r *reader) setAct(claim *Claim, heading Heading, e *event.Event) {
	heading.Action = e.Claim.Action
	if claim.Heading = r.headings[heading]; claim.Heading == nil {
		claim.Heading = new(heading)
		r.headings[heading] = claim.Heading
	}
	claim.Target, claim.Details = e.Claim.Target, noDetails
	if len(e.Claim.Files)+len(e.Claim.Commands) > 0 || e.Fingerprint != nil {
		claim.Details = &Details{Files: e.Claim.Files, Commands: e.Claim.Commands, fingerprint: e.Fingerprint}
	}
}

// longestBuffering is how long before acrec attached a record may have been made, and not yet written.
// It is less than any two time zones differ by.
const longestBuffering = 10 * time.Minute

// momentOf believes a record's time only if it lies within the run. A wrong zone
// or clock then costs some precision, and no more.
func (r *reader) momentOf(logged, read event.Time) recordTime {
	earliest, latest := logged, logged
	if earliest%event.Time(time.Second) == 0 { // the log may give whole seconds only
		latest = earliest.Add(time.Second)
	}
	slack := time.Second
	if r.audit.model.Start.Attached != "" {
		slack = longestBuffering
	}
	beforeRun, inFuture := latest < r.audit.began().Add(-slack), earliest > read.Add(time.Second)
	if earliest == 0 || beforeRun || inFuture {
		return recordTime{earliest: read}
	}
	return recordTime{earliest, int32(max(0, min(latest, read)-earliest)), true}
}

// continuedBy reports whether a record with the claim's id is about the same act.
// Logs reuse ids, and one that did must not hide a second act behind the first.
func (c *Claim) continuedBy(r *event.Claim) bool {
	if r.Result || r.Rewrite {
		return true
	}
	otherOutcome := decided(c.Outcome) && decided(r.Outcome) && c.Outcome != r.Outcome
	if otherOutcome && !c.Log.Agent {
		return false
	}
	sameActor := c.Actor == r.Actor && c.Impersonator == r.Impersonator
	return sameActor && c.Action == r.Action && c.Target == r.Target
}

func decided(o event.Outcome) bool { return o == event.OK || o == event.Denied || o == event.Failed }

// conclude takes a record's outcome, unless an earlier record was more definite.
// An exit status is the most definite, and then a refusal, which only a success undoes.
func (c *Claim) conclude(r *event.Claim) {
	c.started, c.answered = c.started || r.Ran, c.answered || r.Result
	staysRefused := c.Refused && r.Outcome != event.OK
	moreDefinite := r.Exit != nil || c.Exit == nil && !staysRefused
	if decided(r.Outcome) && moreDefinite {
		c.Outcome, c.Exit, c.Refused = r.Outcome, r.Exit, r.Refused
	} else if c.Exit == nil {
		c.Exit = r.Exit
	}
	if r.Refusal != "" {
		c.Details = new(*c.Details) // claims with none share theirs
		c.Refusal = r.Refusal
	}
}
