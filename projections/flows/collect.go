package flows

import (
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A process is one life of a pid.
type process struct {
	program string
	// ended is when it exited, or zero if it was never seen to.
	ended event.Time
}

type processes map[int32]*process

func (p processes) get(pid int32) *process {
	if p[pid] == nil {
		p[pid] = &process{}
	}
	return p[pid]
}

// collect adds the ends and the gaps of one run.
func (j *joined) collect(index int) {
	run, live, firstEnd := j.runs[index], processes{}, len(j.ends)
	var gaps []*event.Gap
	for e := range run.Events {
		switch e.Kind {
		case event.KindFork:
			live[e.PID] = &process{program: live.get(e.Parent).program}
		case event.KindExec:
			if e.Outcome == event.OK {
				live.get(e.PID).program = e.Path
			}
		case event.KindExit:
			live.get(e.PID).ended = e.Time
			delete(live, e.PID)
		case event.KindNet:
			if isEnd(e) {
				j.ends = append(j.ends, newEnd(index, &run.Start, e, live.get(e.PID)))
			}
		case event.KindGap:
			if e.Gap != nil {
				gaps = append(gaps, e.Gap)
			}
		}
	}
	j.addGaps(run, gaps, j.ends[firstEnd:])
}

// addGaps keeps the gaps that matter here: what a process did to files counts
// only if its run served a connection.
func (j *joined) addGaps(run *event.Run, gaps []*event.Gap, ends []*End) {
	needed := []event.Evidence{event.Network}
	for _, e := range ends {
		if e.accepted {
			needed = append(needed, event.Files, event.Execs, event.Privileges)
			break
		}
	}
	seen := map[[2]string]bool{}
	for _, g := range gaps {
		if key := [2]string{string(g.Kind), g.Reason}; g.Affects(needed...) && !seen[key] {
			seen[key] = true
			j.gaps = append(j.gaps, Gap{Host: run.Start.Host, Run: run.Start.ID, Kind: g.Kind, Reason: g.Reason, Spoils: g.Spoils})
		}
	}
}

// isEnd reports whether e made, or may have made, a TCP connection.
func isEnd(e *event.Event) bool {
	if e.Net == nil || strings.HasPrefix(e.Net.Address, "unix:") || (e.Net.Protocol != "tcp" && e.Net.Protocol != "") {
		return false
	}
	switch e.Op {
	case event.OpAccept:
		return e.Outcome == event.OK
	case event.OpConnect:
		return e.Outcome != event.Failed && e.Outcome != event.Denied
	}
	return false
}

func newEnd(run int, start *event.RunStart, e *event.Event, p *process) *End {
	return &End{
		Host: start.Host, Run: start.ID, Case: start.Case, PID: e.PID, Program: p.program,
		Address: e.Net.Local, Peer: e.Net.Address, Time: e.Time, Seq: e.Seq,
		run: run, accepted: e.Op == event.OpAccept, boot: start.BootID, namespace: e.Net.Namespace, process: p, event: *e,
	}
}
