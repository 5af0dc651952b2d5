package claims

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// Options say how much to show of each claim.
type Options struct {
	// AllEffects keeps what is otherwise left out: a sandbox's setting up, and
	// files that were looked for and are not there.
	AllEffects bool
}

// A Result lists the claims of some runs, each with what it really did.
type Result struct {
	Claims        []*Claim       `json:"claims"`
	Discrepancies []*Discrepancy `json:"discrepancies"`
	Logs          []*Log         `json:"logs"`
	Gaps          []Gap          `json:"gaps"`

	starts []event.RunStart
}

// An Effect is one thing that the kernel saw, however often it was repeated.
type Effect struct {
	Kind    event.Kind    `json:"kind"`
	Op      event.Op      `json:"op,omitempty"`
	Access  event.Access  `json:"access,omitempty"`
	Path    string        `json:"path,omitempty"`
	To      string        `json:"to,omitempty"`
	Address string        `json:"address,omitempty"`
	Argv    []string      `json:"argv,omitzero"`
	Outcome event.Outcome `json:"outcome"`
	Errno   event.Errno   `json:"errno,omitempty"`
	Private bool          `json:"private,omitempty"`
	// Setup marks the work of a sandbox on the way to the command.
	Setup bool `json:"setup,omitempty"`
	// Seq and PID are those of the first time.
	Seq   uint64 `json:"seq"`
	PID   int32  `json:"pid"`
	Count uint64 `json:"count"`
}

// Project correlates each run, and gathers each claim's effects.
func Project(runs []event.Run, opts Options) Result {
	var r Result
	for _, run := range runs {
		c := Correlate(run)
		c.gatherEffects(opts)
		r.starts = append(r.starts, run.Start)
		r.Claims, r.Logs = append(r.Claims, c.Claims...), append(r.Logs, c.Logs...)
		r.Discrepancies = append(r.Discrepancies, c.Discrepancies...)
		r.Gaps = append(r.Gaps, c.allGaps()...)
	}
	return r
}

// Whole reports whether there is a log, and no gap in what is listed.
func (r *Result) Whole() bool { return len(r.Logs) > 0 && len(r.Gaps) == 0 }

// allGaps returns the gaps that spoil the log, or the record that it is held against.
func (c *Correlation) allGaps() []Gap {
	gaps := filter(c.recorded, func(g Gap) bool {
		return g.Seq != 0 && (g.Affects(event.Log) || c.Monitored() && len(c.Logs) > 0 && g.Affects(event.Files, event.Execs))
	})
	return append(gaps, c.Gaps...)
}

type effectKey struct {
	list        *[]Effect
	path, other string
	kind        event.Kind
	op          event.Op
	access      event.Access
	outcome     event.Outcome
}

func (c *Correlation) gatherEffects(opts Options) {
	if len(c.stageOf) == 0 {
		return
	}
	places := map[effectKey]int{}
	for e := range c.run.Events {
		list := c.effectsFor(e)
		if list == nil || !opts.AllEffects && c.isNoise(e) {
			continue
		}
		effect := newEffect(e)
		key := effectKey{list, effect.Path, effect.To + effect.Address + strings.Join(effect.Argv, "\x00"), e.Kind, e.Op, e.Access, e.Outcome}
		// Most claims have one effect, and need no entry.
		if n := len(*list); n > 0 {
			if first := &(*list)[0]; first.same(&effect) {
				first.Count++
				continue
			}
			if i, ok := places[key]; ok {
				(*list)[i].Count++
				continue
			}
			places[key] = n
		}
		effect.Setup = c.isSetup(e.Seq)
		*list = append(*list, effect)
	}
}

func (c *Correlation) isNoise(e *event.Event) bool {
	if c.takenBy[e.Seq] != nil && e.Kind != event.KindExec {
		return false
	}
	return c.isSetup(e.Seq) || e.Errno == event.ENOENT && e.Access&event.Write == 0 || e.Kind == event.KindFile && e.Op == event.OpOpen && e.Access == 0
}

func (c *Correlation) effectsFor(e *event.Event) *[]Effect {
	if e.Seq >= uint64(len(c.takenBy)) || e.Kind != event.KindFile && e.Kind != event.KindExec && e.Kind != event.KindNet && e.Kind != event.KindPrivilege {
		return nil
	}
	if claim := c.Cause(e.Seq); claim != nil {
		return &claim.Effects
	}
	if l := c.launchAt(e.Seq); l != nil && l.omission != nil {
		return &l.omission.Effects
	}
	return nil
}

func newEffect(e *event.Event) Effect {
	effect := Effect{
		Kind: e.Kind, Op: e.Op, Access: e.Access, Path: strings.Clone(e.Path), To: strings.Clone(e.To), Outcome: e.Outcome, Errno: e.Errno,
		Private: e.Flags&event.Private != 0, Seq: e.Seq, PID: e.PID, Count: 1,
	}
	switch {
	case e.Exec != nil:
		effect.Argv = e.Exec.Argv
	case e.Net != nil:
		effect.Address = e.Net.Address
	case e.Privilege != nil:
		effect.Argv = strings.Fields(e.Privilege.Call + " " + e.Privilege.Args)
	}
	return effect
}

func (e *Effect) same(other *Effect) bool {
	return e.Kind == other.Kind && e.Op == other.Op && e.Access == other.Access && e.Outcome == other.Outcome &&
		e.Path == other.Path && e.To == other.To && e.Address == other.Address && slices.Equal(e.Argv, other.Argv)
}
