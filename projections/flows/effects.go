package flows

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// Limits on what one flow lists. A forbidden effect is listed whatever the limit.
const (
	maxEffects    = 1000
	maxEvents     = 10
	maxConcurrent = 10
)

// An Effect is one thing that a server did, however many times.
type Effect struct {
	// Action is read, write, read+write, exec, or the name of another operation.
	Action  string        `json:"action"`
	Target  string        `json:"target"`
	To      string        `json:"to,omitempty"`
	Outcome event.Outcome `json:"outcome"`
	// Rule is there if the policy that --policy names forbids it.
	Rule  string `json:"rule,omitempty"`
	Count int    `json:"count"`
	// Events holds the seq of its first few events in the server's run.
	Events []uint64 `json:"events"`
}

type effectKey struct {
	flow                     *Flow
	action, target, to, rule string
	outcome                  event.Outcome
}

func (n *Network) addEffects(flows []Flow, opts Options) {
	accepts := map[int]map[uint64]*Flow{}
	for i, f := range flows {
		if f.Server == nil {
			continue
		}
		if accepts[f.Server.run] == nil {
			accepts[f.Server.run] = map[uint64]*Flow{}
		}
		accepts[f.Server.run][f.Server.Seq] = &flows[i]
	}
	for run, bySeq := range accepts {
		addServerEffects(n.runs[run], bySeq, opts)
	}
}

// addServerEffects gives each event of a server to the flow that its process was serving.
func addServerEffects(run *event.Run, accepts map[uint64]*Flow, opts Options) {
	listed := map[effectKey]int{}
	m := model.New(*run)
	m.OnStep(func(s *model.Step) {
		key, ok := describe(s)
		if !ok || accepts[s.Process.Serving] == nil {
			return
		}
		if opts.Forbidden != nil {
			key.rule = opts.Forbidden(run, s.Event)
		}
		key.flow = accepts[s.Process.Serving]
		key.flow.add(key, s.Seq, listed)
	})
	m.Read()
}

func describe(s *model.Step) (effectKey, bool) {
	key := effectKey{action: s.Op.String(), target: s.Path, to: s.To, outcome: s.Outcome}
	switch {
	case s.Process == nil, s.Is(model.Accepted):
		return key, false
	case s.Is(model.Opened):
		key.action = s.Access.String()
	case s.Next != nil:
		key.action = "exec"
	case s.Net != nil:
		key.target = cmp.Or(s.Net.Question, s.Net.Address)
	case s.Privilege != nil:
		key.target = s.Privilege.Args
	}
	return key, key.action != ""
}

func (f *Flow) add(key effectKey, seq uint64, listed map[effectKey]int) {
	i, ok := listed[key]
	if !ok {
		if len(f.Effects) >= maxEffects && key.rule == "" {
			f.Omitted++
			return
		}
		i, listed[key] = len(f.Effects), len(f.Effects)
		f.Effects = append(f.Effects, Effect{Action: key.action, Target: key.target, To: key.to, Outcome: key.outcome, Rule: key.rule})
	}
	effect := &f.Effects[i]
	if effect.Count++; effect.Count <= maxEvents {
		effect.Events = append(effect.Events, seq)
	}
}

// addConcurrent names, for each flow, the most recent earlier clients of the
// same server process that had not exited when it was accepted.
func (n *Network) addConcurrent(flows []Flow) {
	clients := map[*model.Process][]*End{}
	for i := range flows {
		f := &flows[i]
		if f.Server == nil {
			continue
		}
		now := n.corrected(f.Server.Host, f.Server.Time)
		others := slices.DeleteFunc(slices.Clone(clients[f.Server.process]), func(c *End) bool {
			gone := c.process.Ended != 0 && n.corrected(c.Host, c.process.Ended) < now
			return gone || (f.Client != nil && c.process == f.Client.process)
		})
		f.Concurrent = others[max(0, len(others)-maxConcurrent):]
		if f.Client != nil {
			clients[f.Server.process] = append(slices.Clone(f.Concurrent), f.Client)
		}
	}
}
