package flows

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// Ends are the TCP connects and accepts of one run.
type Ends struct {
	model *model.Model
	all   []*End
}

// Follow subscribes to a model. The ends are complete when the model is finished.
func Follow(m *model.Model) *Ends {
	ends := &Ends{model: m}
	m.OnStep(func(s *model.Step) {
		if isEnd(s) {
			ends.all = append(ends.all, newEnd(&m.Run, s))
		}
	})
	return ends
}

// read collects the ends of each run.
func read(runs []event.Run) (all []*Ends) {
	for _, run := range runs {
		m := model.New(run)
		all = append(all, Follow(m))
		m.Read()
	}
	return all
}

// gaps returns the gaps that matter here: what a process did to files counts
// only if its run served a connection.
func (ends *Ends) gaps() (gaps []Gap) {
	needed := []event.Evidence{event.Network}
	if slices.ContainsFunc(ends.all, func(e *End) bool { return e.accepted }) {
		needed = append(needed, event.Files, event.Execs, event.Privileges)
	}
	start := ends.model.Start
	for _, g := range ends.model.Gaps.All {
		if g.Affects(needed...) {
			gaps = append(gaps, Gap{Host: start.Host, Run: ends.model.Run.SegmentOf(g.Seq()), Kind: g.Kind, Reason: g.Reason, Spoils: g.Spoils})
		}
	}
	return gaps
}

// isEnd reports whether a step made, or may have made, a TCP connection.
func isEnd(s *model.Step) bool {
	if s.Net == nil || s.Process == nil || strings.HasPrefix(s.Net.Address, "unix:") {
		return false
	}
	mayBeTCP := s.Net.Protocol == "tcp" || s.Net.Protocol == ""
	accepted := s.Is(model.Accepted) && s.Succeeded()
	connected := s.Is(model.Connected) && !s.Unsuccessful()
	return mayBeTCP && (accepted || connected)
}

func newEnd(run *event.Run, s *model.Step) *End {
	start := &run.Start
	return &End{
		Host: start.Host, Run: run.SegmentOf(s.Seq), Case: start.Case, PID: s.PID, Program: s.Program.File(),
		Address: s.Net.Local, Peer: s.Net.Address, Time: s.Time, Seq: s.Seq,
		accepted: s.Is(model.Accepted), boot: start.BootID, namespace: s.Net.Namespace, process: s.Process, event: *s.Event,
	}
}
