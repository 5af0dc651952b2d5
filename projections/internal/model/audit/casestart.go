package audit

import (
	"maps"

	"github.com/acrec/acrec/bus/event"
)

// A caseStart is the moment at which a case's service was ready, and its command began.
type caseStart struct {
	seq  uint64
	time event.Time
	// polls counts the requests for the ready path that were answered. Zero means unknown.
	polls int
	// logSizes says how much of each log had been written.
	logSizes map[string]int64
}

func (s *caseStart) see(e *event.Event) {
	switch d := e.Check.Detail().(type) {
	case event.Began:
		s.seq, s.time, s.polls = e.Seq, e.Time, d.Polls
	case event.LogSize:
		if s.logSizes == nil {
			s.logSizes = map[string]int64{}
		}
		s.logSizes[d.Path] = d.Bytes
	}
}

// markEarly goes by a record's offset as well as its seq, since a log is read with some delay.
func (s *caseStart) markEarly(claims []*Claim) {
	next, sizes := map[string]int64{}, maps.Clone(s.logSizes)
	for _, c := range claims {
		if c.Offset >= next[c.Log.Path] && c.Offset < sizes[c.Log.Path] {
			c.Early, next[c.Log.Path] = true, c.Offset+1
			continue
		}
		delete(sizes, c.Log.Path) // after a rotation the same offsets come again
		c.Early = s.seq == 0 || c.Events[0] < s.seq
	}
}

// markPolls takes the first record of the ready path for the runner's, if it dates from
// before the command, and then as many like it as the runner sent. A further request
// for that path is the case's own.
func (s *caseStart) markPolls(claims []*Claim, ready string) {
	var first *Claim
	marked := 0
	for _, c := range claims {
		if ready == "" || c.Target != ready {
			continue
		}
		if first == nil {
			if !c.Early && c.Time > s.time {
				return
			}
			first = c
		}
		if c.Actor != first.Actor || c.Action != first.Action {
			continue
		}
		c.Poll = true
		if marked++; marked == s.polls {
			return
		}
	}
}
