package audit

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// maxOldOpens bounds the old opens that are kept to bear out later claims, for each action.
const maxOldOpens = 4096

// A selection is the events that are needed to judge what comes next. A claim and
// its effects are taken together, or either would seem to lack the other.
type selection struct {
	*Audit
	seqs     map[uint64]bool
	programs map[*model.Program]bool
}

// Carry adds to some events that the next segment will carry, by their seq, those that its
// audit needs: what is not settled, what later records may refer to, and the claims
// that account for any of them. It reports whether it added a claim. The model must be finished.
func (a *Audit) Carry(seqs map[uint64]bool) (addedClaim bool) {
	keptBefore := len(filter(a.Claims, (*Claim).isKept))
	now := a.model.Start.Time
	if end := a.model.Run.End; end != nil {
		now = end.Time
	}
	s, since := selection{a, seqs, map[*model.Program]bool{}}, now.Add(-a.window)
	for _, l := range a.Logs {
		if l.described != 0 {
			seqs[l.described] = true
		}
	}
	for _, c := range a.Claims {
		if c.due() > now && !c.complete || c.showsPace {
			s.addClaim(c)
		}
	}
	for e := range a.kernel.entries {
		mayGetRecord := e.time > since && (e.claim == nil || !e.claim.complete)
		mayBePhantom := e.flags&event.Shadowed != 0 && e.action.Changes() && a.afterCall(e.origin()) > now
		if mayGetRecord || mayBePhantom {
			seqs[e.seq] = true
		}
	}
	s.addPrograms(since)
	s.addOldOpens(since)
	s.complete()
	return len(filter(a.Claims, (*Claim).isKept)) > keptBefore
}

// addPrograms adds those that have run since a time, and a logged command in each style, by which unlogged ones are known.
func (s *selection) addPrograms(since event.Time) {
	for p := range s.kernel.alive {
		s.addProgram(p.Program)
	}
	for _, p := range s.kernel.programs {
		if max(p.Time, p.Process.Ended) > since {
			s.addProgram(p)
		}
	}
	styles := map[launchStyle]bool{}
	for _, l := range slices.Backward(s.launches) {
		isExample := l.claim != nil && l.claim.IsShellCall() && !l.nested
		if isExample && !styles[l.style()] {
			styles[l.style()] = true
			s.addClaim(l.claim)
		}
	}
}

// addOldOpens adds those that show who writes each log, and the last open of each file by each process
// that has run since a time. It returns the actions for which there were too many.
func (s *selection) addOldOpens(since event.Time) (tooMany []model.Action) {
	type open struct {
		name    string
		action  model.Action
		process *model.Process
	}
	added, counts := map[open]bool{}, map[model.Action]int{}
	for e := range s.kernel.newestFirst {
		key := open{s.kernel.nameOf(e), e.action, e.process}
		isRunning := e.process.Exit == nil || e.process.Ended > since
		writesLog := e.opensToWrite() && s.IsLog(key.name)
		if writesLog && e.process.Exit != nil && e.program != s.writers.first {
			key.process = nil // one of those that have ended will do
		}
		isNeeded := writesLog || isRunning && e.bearsOutLater()
		switch {
		case !isNeeded, added[key]:
			continue
		case writesLog:
			added[open{key.name, key.action, nil}] = true
		case e.process.Exit != nil && s.seqs[e.seq]:
			continue
		case counts[e.action] < maxOldOpens:
			counts[e.action]++
		default:
			if !slices.Contains(tooMany, e.action) {
				tooMany = append(tooMany, e.action)
			}
			continue
		}
		added[key], s.seqs[e.seq] = true, true
	}
	return tooMany
}

func (e *entry) bearsOutLater() bool {
	isUse := e.action != 0 && e.action != model.Delete
	return e.succeeded() && !e.readHalf && isUse
}

// complete adds all that goes with what has been selected.
func (s *selection) complete() {
	for size := -1; size != len(s.seqs); {
		size = len(s.seqs)
		for _, p := range s.kernel.programs {
			if s.seqs[p.Seq] {
				s.addProgram(p)
			}
		}
		for e := range s.kernel.entries {
			cause := s.matched[e.seq]
			if s.seqs[e.seq] || e.claim.isKept() || cause.isKept() {
				s.seqs[e.seq] = true
				s.addClaim(e.claim)
				s.addClaim(cause)
				s.addProgram(e.program)
				s.addExit(e.process)
			}
		}
	}
}

func (c *Claim) isKept() bool { return c != nil && c.kept }

func (s *selection) addClaim(c *Claim) {
	if c == nil || c.kept {
		return
	}
	c.kept = true
	for _, seq := range c.Events {
		s.seqs[seq] = true
	}
	for _, l := range s.launched[c] {
		s.addProgram(l.last().Program)
	}
}

func (s *selection) addProgram(p *model.Program) {
	for ; p != nil && !s.programs[p]; p = p.Parent {
		s.programs[p], s.seqs[p.Seq] = true, true
		s.addExit(p.Process)
		s.addClaim(s.matched[p.Seq])
		if at := s.layers[p.Seq]; at != nil {
			s.addProgram(at.launch.last().Program)
		}
	}
}

func (s *selection) addExit(p *model.Process) {
	if p.Exit != nil {
		s.seqs[p.ExitSeq] = true
	}
}
