// Package flows joins the two ends of TCP connections across runs and hosts,
// estimates from them how far the hosts' clocks differ, and says what a server
// did for each connection. It does not know where the runs came from.
package flows

import (
	"cmp"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/status"
)

// defaultMaxSkew is how far apart in time the two ends of a connection may be
// recorded, unless Options says otherwise.
const defaultMaxSkew = 15 * time.Minute

// Options tunes Project.
type Options struct {
	// MaxSkew keeps connections apart that used the same addresses and ports on
	// different occasions. Zero means 15 minutes.
	MaxSkew time.Duration
	// Forbidden names the rule that an event breaks, or returns "". It may be nil.
	Forbidden func(run *event.Run, e *event.Event) (rule string)
}

// A Result is every connection of some runs.
type Result struct {
	// Status is `fail` if a server did something forbidden for a connection, and `inconclusive` if there is no run or if evidence
	// is missing.
	Status status.Status `json:"status"`
	Flows  []Flow        `json:"flows"`
	Skews  []Skew        `json:"skews"`
	Gaps   []Gap         `json:"gaps"`
}

// A Flow is one connection. One of its ends is nil if it was not matched.
type Flow struct {
	// Address is the server's.
	Address string `json:"address"`
	Client  *End   `json:"client"`
	Server  *End   `json:"server"`
	// Unmatched says why an end is missing.
	Unmatched Reason `json:"unmatched,omitempty"`
	// Effects is what the server did while it served the connection, and Omitted counts the events that were left out after 1,000
	// effects.
	Effects []Effect `json:"effects"`
	Omitted int      `json:"omitted,omitempty"`
	// Concurrent lists other clients that may still have been connected to the
	// same server process. An effect may have been for one of them instead.
	Concurrent []*End `json:"concurrent"`
}

// An End is a connect or an accept.
type End struct {
	Host    string `json:"host"`
	Run     string `json:"run"`
	Case    string `json:"case"`
	PID     int32  `json:"pid"`
	Program string `json:"program,omitempty"`
	// Address is this end's own, and Peer the other's as this end saw it.
	Address string `json:"address"`
	Peer    string `json:"peer"`
	// Time is by the host's own clock.
	Time event.Time `json:"time"`
	Seq  uint64     `json:"seq"`

	run       int // its index among the runs
	accepted  bool
	boot      string
	namespace uint64
	process   *model.Process
	other     *End
	unmatched Reason
	event     event.Event
}

// Reason says why a connection has only one end.
type Reason string

// The reasons.
const (
	// NoPeer means that the other end was not recorded, or that NAT or a proxy stands between.
	NoPeer Reason = "no-peer"
	// NoAddress means that the monitor did not learn both addresses.
	NoAddress Reason = "no-address"
	// Ambiguous means that more than one recorded end fits.
	Ambiguous Reason = "ambiguous"
)

// A Gap is missing evidence that could hide a connection or an effect.
type Gap struct {
	Host   string           `json:"host"`
	Run    string           `json:"run"`
	Kind   event.GapKind    `json:"kind"`
	Reason string           `json:"reason"`
	Spoils []event.Evidence `json:"spoils"`
}

// Project joins the connections of the runs. Their order does not matter.
func Project(runs []event.Run, opts Options) Result {
	n := join(read(runs), cmp.Or(opts.MaxSkew, defaultMaxSkew))
	result := Result{Status: status.Pass, Flows: n.Flows(), Skews: n.skews, Gaps: n.gaps}
	n.addEffects(result.Flows, opts)
	if len(runs) == 0 || len(result.Gaps) > 0 {
		result.Status = status.Inconclusive
	}
	if slices.ContainsFunc(result.Flows, Flow.forbidden) {
		result.Status = status.Fail
	}
	return result
}

func (f Flow) forbidden() bool {
	return slices.ContainsFunc(f.Effects, func(e Effect) bool { return e.Rule != "" })
}

// A Network is the ends of some runs, matched with each other.
type Network struct {
	// given are the runs as they were given, and runs the same in order of time.
	given, runs []*event.Run
	ends        []*End
	gaps        []Gap
	skews       []Skew
	offsets     map[string]time.Duration
}

// Join matches the ends of some runs.
func Join(runs []*Ends) *Network { return join(runs, defaultMaxSkew) }

// Of reads some runs, and matches their ends.
func Of(runs []event.Run) *Network { return Join(read(runs)) }

func join(runs []*Ends, maxSkew time.Duration) *Network {
	n := &Network{}
	for _, run := range runs {
		n.given = append(n.given, &run.model.Run)
	}
	inTime := func(x, y *Ends) int {
		a, b := x.model.Start, y.model.Start
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID))
	}
	for i, run := range slices.SortedStableFunc(slices.Values(runs), inTime) {
		for _, end := range run.all {
			end.run = i
		}
		n.runs, n.ends, n.gaps = append(n.runs, &run.model.Run), append(n.ends, run.all...), append(n.gaps, run.gaps()...)
	}
	match(n.ends, maxSkew)
	n.skews = estimate(n.ends)
	n.offsets = offsets(n.skews)
	return n
}

// corrected moves a host's time onto the clock that it shares with its peers.
func (n *Network) corrected(host string, t event.Time) event.Time { return t.Add(-n.offsets[host]) }

// Flows lists the connections in order of time, without their effects.
func (n *Network) Flows() []Flow {
	ends := slices.Clone(n.ends)
	slices.SortStableFunc(ends, func(a, b *End) int {
		return cmp.Compare(n.corrected(a.Host, a.Time), n.corrected(b.Host, b.Time))
	})
	var flows []Flow
	for _, e := range ends {
		switch {
		case e.accepted:
			flows = append(flows, Flow{Address: e.Address, Client: e.other, Server: e, Unmatched: e.unmatched})
		case e.other == nil:
			flows = append(flows, Flow{Address: e.Peer, Client: e, Unmatched: e.unmatched})
		}
	}
	n.addConcurrent(flows)
	return flows
}
