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
	running map[int32]program
	// first is the command's own process.
	first int32
}

type program struct {
	event.Survivor
	// isCodex means that the command is Codex, and that this is the same program or one of its own.
	isCodex bool
}

// NewPrograms is for a tree that is about to start.
func NewPrograms() *Programs {
	return &Programs{began: time.Now(), running: map[int32]program{}}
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
		p.running[e.PID] = p.started(e)
	case e.Kind == event.KindFork:
		p.running[e.PID] = p.running[e.Parent]
	default:
		delete(p.running, e.PID)
	}
}

func (p *Programs) started(e *event.Event) program {
	name, isCommand := path.Base(cmp.Or(e.Given, e.Path)), p.first == 0
	p.first = cmp.Or(p.first, e.PID)
	startsCodex := isCommand && name == codex
	isCodex := startsCodex || p.running[e.PID].isCodex && staysCodex(e, e.PID == p.first)
	idle := startsIdleHelper(e, p.began) || isCodex && startsCodexDaemon(e)
	return program{event.Survivor{Program: name, Idle: idle}, isCodex}
}

// Survivor describes a live process.
func (p *Programs) Survivor(pid int32) event.Survivor {
	p.mu.Lock()
	known := p.running[pid]
	p.mu.Unlock()
	if known.isCodex {
		known.Idle = known.Idle && !isInATurn(pid)
	} else {
		known.Idle = known.Idle && !runsForeignCode(pid, p.began)
	}
	return event.Survivor{PID: pid, Program: cmp.Or(known.Program, "a process"), Idle: known.Idle}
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
