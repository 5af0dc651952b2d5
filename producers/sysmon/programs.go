package sysmon

import (
	"cmp"
	"fmt"
	"path"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// Programs follows a tree's events, and knows what each live process runs.
type Programs struct {
	began time.Time

	mu      sync.Mutex
	running map[int32]event.Survivor
}

// NewPrograms is for a tree that is about to start.
func NewPrograms() *Programs {
	return &Programs{began: time.Now(), running: map[int32]event.Survivor{}}
}

// See takes the tree's next event.
func (p *Programs) See(e *event.Event) {
	started := e.Kind == event.KindExec && e.Outcome == event.OK
	if !started && e.Kind != event.KindFork && e.Kind != event.KindExit {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case started:
		p.running[e.PID] = event.Survivor{Program: path.Base(cmp.Or(e.Given, e.Path)), Idle: startsIdleHelper(e, p.began)}
	case e.Kind == event.KindFork:
		p.running[e.PID] = p.running[e.Parent]
	default:
		delete(p.running, e.PID)
	}
}

// Survivor describes a live process.
func (p *Programs) Survivor(pid int32) event.Survivor {
	p.mu.Lock()
	known := p.running[pid]
	p.mu.Unlock()
	return event.Survivor{PID: pid, Program: cmp.Or(known.Program, "a process"), Idle: known.Idle && !runsForeignCode(pid, p.began)}
}

func (p *Programs) pids() (pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for pid := range p.running {
		pids = append(pids, int(pid))
	}
	return pids
}

// allIdle is a quick look, which goes by the programs' names and files alone.
func (p *Programs) allIdle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.running {
		if !s.Idle {
			return false
		}
	}
	return true
}

// CutOff is the gap for a survivor that was ended before it had finished.
func CutOff(s event.Survivor, why string) *event.Event {
	reason := fmt.Sprintf("%s was ended %s, so what it would have done is not known; let the command wait for it, or end it", s, why)
	gap := event.NewGap(event.SourceKernel, event.GapSurvivors, reason, event.KernelEvidence()...)
	gap.PID = s.PID
	return gap
}
