package sysmon

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/served"
)

// Survivors describes the processes that are alive, or whose last events are still on their way.
func (t *Tree) Survivors() []event.Survivor {
	pids := slices.Concat(t.watched.Members(), t.programs.pids())
	slices.Sort(pids)
	return t.describe(slices.Compact(pids))
}

func (t *Tree) describe(pids []int) (survivors []event.Survivor) {
	for _, pid := range pids {
		survivors = append(survivors, t.programs.Survivor(int32(pid)))
	}
	return survivors
}

// Outlived yields how the command ended, once its survivors are being followed. If some
// of them were at work, it yields that again when only idle helpers are left.
func (t *Tree) Outlived() <-chan event.Exit { return t.outlived }

// EndSurvivors ends the processes that are being followed. Each that was at work leaves a gap.
func (t *Tree) EndSurvivors() { notify(t.dismissed) }

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// busy describes the live processes that are not idle helpers.
func (t *Tree) busy() []event.Survivor { return event.Busy(t.describe(t.watched.Members())) }

func (t *Tree) onlyIdleLeft() bool { return t.programs.allIdle() && event.AllIdle(t.Survivors()) }

func (t *Tree) dealWithSurvivors() {
	if !t.outlastsGrace() {
		return
	}
	switch t.survivors {
	case FollowSurvivors:
		t.follow()
	case LeaveSurvivors:
		t.leave("was left running", t.busy())
	default:
		t.endSurvivors(fmt.Sprintf("%v after the command", t.grace))
	}
}

// outlastsGrace waits for the tree to end, and reports whether processes are left when
// there is no more point in waiting: the grace is over, or they are all idle helpers.
func (t *Tree) outlastsGrace() bool {
	const lookEvery = 20 * time.Millisecond
	for start := time.Now(); ; {
		var look <-chan time.Time
		if t.survivors != WaitSurvivors {
			look = time.After(min(lookEvery, t.grace))
		}
		select {
		case <-t.watched.Empty():
			return false
		case <-t.killed:
			t.killAll()
			return false
		case <-look:
		}
		if t.onlyIdleLeft() || time.Since(start) >= t.grace {
			return true
		}
	}
}

// follow waits for the survivors, and meanwhile announces where they listen.
func (t *Tree) follow() {
	const reviewEvery = 5 * time.Second
	t.following.Store(true)
	defer t.announced.Set(nil)
	t.announceListeners()
	atWork := !t.onlyIdleLeft()
	t.outlived <- t.exit
	for review := time.Tick(reviewEvery); ; {
		select {
		case <-t.watched.Empty():
			return
		case <-t.killed:
			t.killAll()
			return
		case <-t.dismissed:
			t.endSurvivors("when acrec was told to stop")
			return
		case <-review:
			t.announceListeners()
		case <-t.changed:
		}
		if atWork && t.onlyIdleLeft() {
			atWork = false
			t.announced.Set(nil)
			t.outlived <- t.exit
		}
	}
}

func (t *Tree) announceListeners() {
	var busy []int
	for _, s := range t.busy() {
		busy = append(busy, int(s.PID))
	}
	t.announced.Set(served.Listening(busy))
}

func (t *Tree) seeSurvivor(e *event.Event) {
	switch {
	case e.Kind == event.KindExit, e.Kind == event.KindExec:
		notify(t.changed)
	case e.Op == event.OpBind && e.Outcome == event.OK && !t.programs.Survivor(e.PID).Idle:
		t.announceBind(e)
	}
}

// announceBind announces a survivor's new address at once, as its client may come before the next review.
func (t *Tree) announceBind(e *event.Event) {
	if strings.HasPrefix(e.Net.Address, "unix:") {
		t.announced.Add(served.Address(e.Net.Address))
	} else if local, err := netip.ParseAddrPort(e.Net.Address); err == nil && e.Net.Protocol == "tcp" {
		t.announced.Add(served.Port(local.Port()))
	}
}

// endSurvivors asks first, so that a daemon can remove its socket and lock.
func (t *Tree) endSurvivors(when string) {
	for _, s := range t.describe(t.watched.Members()) {
		if s.Idle {
			t.pub.Publish(event.NewNote(event.SourceKernel, "survivors", fmt.Sprintf("ended %s, which was idle", s)))
		} else {
			t.pub.Publish(CutOff(s, when))
		}
	}
	t.signalAll(syscall.SIGTERM)
	select {
	case <-t.watched.Empty():
	case <-time.After(min(t.grace, time.Second)):
		t.killAll()
	}
}

// killAll repeats itself, as a process may fork between the listing and the signal.
func (t *Tree) killAll() {
	const patience = 10 * time.Second
	for start := time.Now(); time.Since(start) < patience; {
		t.signalAll(syscall.SIGKILL)
		select {
		case <-t.watched.Empty():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
	t.leave("could not be ended", t.busy())
}

func (t *Tree) leave(how string, left []event.Survivor) {
	if len(left) > 0 {
		t.pub.Publish(LeftRunning(how, left))
	}
}

// LeftRunning is the gap for survivors that are no longer watched.
func LeftRunning(how string, left []event.Survivor) *event.Event {
	reason := fmt.Sprintf("%s %s, and is not recorded from here on", event.NameSurvivors(left), how)
	return event.NewGap(event.SourceKernel, event.GapSurvivors, reason, event.KernelEvidence()...)
}
