package correlation

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// An Effect is one thing that the kernel saw, however often it was repeated.
type Effect struct {
	Kind    event.Kind
	Op      event.Op
	Access  event.Access
	Path    string
	To      string
	Address string
	Call    string
	Argv    []string
	Outcome event.Outcome
	Errno   event.Errno
	Private bool
	// Setup marks the work of a sandbox on the way to the command.
	Setup bool
	// Seq and PID are those of the first time.
	Seq   uint64
	PID   int32
	Count uint64
}

type effectKey struct {
	list        *[]Effect
	path, other string
	kind        event.Kind
	op          event.Op
	access      event.Access
	outcome     event.Outcome
}

// GatherEffects reads the run once more, and gives each claim and each unlogged
// command its effects. It passes over the events for which omit is true.
func (c *Correlation) GatherEffects(omit func(*event.Event) bool) {
	if len(c.stageOf) == 0 {
		return
	}
	places := map[effectKey]int{}
	for e := range c.run.Events {
		list := c.effectsFor(e)
		if list == nil || omit(e) {
			continue
		}
		effect := newEffect(e)
		key := effectKey{list, effect.Path, effect.To + effect.Address + effect.Call + strings.Join(effect.Argv, "\x00"), e.Kind, e.Op, e.Access, e.Outcome}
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

// IsNoise reports a sandbox's setting up, or a look for a file that is not there.
func (c *Correlation) IsNoise(e *event.Event) bool {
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
		effect.Call = strings.TrimSpace(e.Privilege.Call + " " + e.Privilege.Args)
	}
	return effect
}

func (e *Effect) same(other *Effect) bool {
	return e.Kind == other.Kind && e.Op == other.Op && e.Access == other.Access && e.Outcome == other.Outcome &&
		e.Path == other.Path && e.To == other.To && e.Address == other.Address && e.Call == other.Call && slices.Equal(e.Argv, other.Argv)
}
