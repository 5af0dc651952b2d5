package sysmon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/served"
)

// A Tree is a running command and all that it started.
type Tree struct {
	watched   backend.Tree
	pub       event.Publisher
	survivors Survivors
	grace     time.Duration

	programs  *Programs
	following atomic.Bool
	announced served.Announcements
	// changed tells the follower that a process has ended or run another program.
	changed   chan struct{}
	outlived  chan event.Exit
	dismissed chan struct{}

	killed   chan struct{}
	killOnce sync.Once

	done chan struct{}
	exit event.Exit
	err  error
}

func newTree(cmd *Command, pub event.Publisher) *Tree {
	return &Tree{
		pub: pub, survivors: cmd.Survivors, grace: cmp.Or(cmd.Grace, defaultGrace), programs: NewPrograms(),
		changed: make(chan struct{}, 1), outlived: make(chan event.Exit, 2), dismissed: make(chan struct{}, 1),
		killed: make(chan struct{}), done: make(chan struct{}),
	}
}

// publish takes the backend's events.
func (t *Tree) publish(e *event.Event) {
	t.pub.Publish(e)
	t.programs.See(e)
	if t.following.Load() {
		t.seeSurvivor(e)
	}
}

// watch waits, in the background, for the tree that a backend has started.
func (t *Tree) watch(watched backend.Tree, job *job) *Tree {
	t.watched = watched
	job.standInFor(watched)
	go func() {
		defer close(t.done)
		t.exit, t.err = watched.WaitRoot()
		job.end()
		t.dealWithSurvivors()
		t.err = errors.Join(t.err, watched.Finish())
	}()
	return t
}

// PID is the command's own process.
func (t *Tree) PID() int { return t.watched.PID() }

// Members lists the tree's live processes.
func (t *Tree) Members() []int { return t.watched.Members() }

// Signal signals the command's own process or, once that has ended, its survivors.
func (t *Tree) Signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if !ok {
		return fmt.Errorf("%v is not a signal of this system", sig)
	}
	err := t.watched.Signal(number)
	if errors.Is(err, os.ErrProcessDone) && t.signalAll(number) > 0 {
		return nil
	}
	return err
}

// SignalGroup passes on a signal that this process's whole group got, to those who
// did not get it: the command, if it has left that group, or after its end any such
// survivor. A command that leads a group, as timeout(1) does, is signalled with it.
func (t *Tree) SignalGroup(sig syscall.Signal) {
	pids := []int{t.PID()}
	if errors.Is(t.watched.Signal(0), os.ErrProcessDone) {
		pids = t.Members()
	}
	for _, pid := range pids {
		group, err := syscall.Getpgid(pid)
		if err != nil || group == syscall.Getpgrp() {
			continue
		}
		if pid == t.PID() && group == pid {
			pid = -group
		}
		_ = syscall.Kill(pid, sig) // it may have just ended
	}
}

// Kill ends the whole tree. Wait returns when it is gone.
func (t *Tree) Kill() {
	t.killOnce.Do(func() { close(t.killed) })
	t.signalAll(syscall.SIGKILL)
}

// Wait returns how the command ended, once its survivors are dealt with and
// every event is published.
func (t *Tree) Wait() (event.Exit, error) {
	<-t.done
	return t.exit, t.err
}

func (t *Tree) signalAll(sig syscall.Signal) (reached int) {
	for _, pid := range t.watched.Members() {
		if syscall.Kill(pid, sig) == nil {
			reached++
		}
	}
	return reached
}
