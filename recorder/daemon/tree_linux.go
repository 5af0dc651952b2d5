package daemon

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A tree takes the monitor's events of one command or service, stores them, and tells the client of them.
type tree struct {
	run        *run
	id         protocol.TreeID
	attachment sysmon.Attachment
	finished   chan struct{}
	// setUp is nil unless bubblewrap runs the command, and programs is nil for a tree that was attached to.
	setUp    *sandbox.SetUp
	programs *sysmon.Programs

	mu sync.Mutex
	// untold waits for up to tellDelay, so that tellSize events can be sent at once.
	untold protocol.Observed
	weight int
}

const (
	tellDelay  = time.Millisecond
	tellSize   = 256
	tellWeight = 256 << 10
)

func (r *run) watch(watch *protocol.Watch) error {
	if r.start.Attached != "" || watch.Bubblewrap && r.start.Sandbox == "" {
		return errors.New("the run's start describes another kind of recording")
	}
	pidfd, err := r.in.pidfd(1)
	if err != nil {
		return err
	}
	defer pidfd.Close()
	if err := r.caller.checkChild(pidfd); err != nil {
		return err
	}
	t := &tree{run: r, id: watch.Tree, programs: sysmon.NewPrograms()}
	if watch.Bubblewrap {
		t.setUp = new(sandbox.SetUp)
	}
	return t.begin(r.monitor.Watch, sysmon.Target{Process: pidfd, Agent: watch.Agent})
}

func (r *run) attach(attach *protocol.Attach) error {
	if r.start.Attached == "" || len(r.trees) > 0 {
		return errors.New("a run attaches to one thing, which its start names")
	}
	t := &tree{run: r, id: attach.Tree}
	target := sysmon.Target{Cgroup: attach.Cgroup, Agent: attach.Agent, Environment: t.learn}
	if attach.Cgroup != "" && !r.caller.isRoot() {
		return errors.New("only root may attach to a unit, since anybody's process may come to be in it; attach to a pid, or as root")
	}
	if attach.Cgroup == "" {
		pidfd, err := r.in.pidfd(2)
		if err != nil {
			return err
		}
		defer pidfd.Close()
		if err := r.caller.checkTraceable(pidfd, r.in.descriptors[1]); err != nil {
			return err
		}
		target.Process = pidfd
	}
	err := t.begin(r.monitor.Attach, target)
	if err == nil {
		r.witnessed.Store(true)
	}
	return err
}

func (t *tree) begin(watch func(sysmon.Target, event.Publisher) (sysmon.Attachment, error), target sysmon.Target) (err error) {
	r := t.run
	switch {
	case r.start.Monitor == string(sysmon.None):
		return errors.New("the run was begun with no monitor")
	case t.id == 0 || r.trees[t.id] != nil:
		return errors.New("the tree needs a number of its own")
	}
	if err := checkTraits(target.Agent); err != nil {
		return err
	}
	if int(r.user.trees.Add(1)) > r.server.Limits.Trees {
		err = fmt.Errorf("you are recording %d commands at once, which is the daemon's limit for one user", r.server.Limits.Trees)
	} else {
		target.Owner, t.finished = r.caller.owner(), make(chan struct{})
		t.attachment, err = watch(target, t)
	}
	if t.handOver(); err != nil {
		r.user.trees.Add(-1)
		return err
	}
	r.trees[t.id] = t
	r.server.trees.Store(t.attachment, t)
	go t.tellEmpty()
	return nil
}

func (t *tree) tellEmpty() {
	select {
	case <-t.attachment.Empty():
		t.handOver()
		t.run.out.post(&protocol.Message{Empty: t.id})
	case <-t.finished:
	}
}

// Publish takes the monitor's events. It never waits for the client.
func (t *tree) Publish(e *event.Event) {
	if t.run.copies.stopped.Load() {
		return
	}
	t.run.guard(func() { t.run.copies.divide(t.run.nameServer(e), t.publishOwn) })
}

// publishOwn is given what the user may see, and reports whether it is to be stored.
func (t *tree) publishOwn(e *event.Event) bool {
	if protocol.Level(t.run.level.Load()).Includes(e) {
		t.tell(e)
	}
	if t.programs != nil {
		t.programs.See(e)
	}
	if t.setUp != nil && t.setUp.Includes(e) {
		return false
	}
	if e.Kind == event.KindExec || e.Kind == event.KindGap {
		t.run.witnessed.Store(true)
	}
	return true
}

func (t *tree) tell(e *event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.untold.Events = append(t.untold.Events, protocol.Pack(e))
	if t.weight += len(e.Path); e.Exec != nil {
		for _, arg := range e.Exec.Argv {
			t.weight += len(arg) + 1
		}
	}
	switch {
	case len(t.untold.Events) >= tellSize || t.weight >= tellWeight:
		t.post()
	case len(t.untold.Events) == 1:
		time.AfterFunc(tellDelay, t.handOver)
	}
}

// learn takes the variables of an attached program, which the client's masker needs as well.
func (t *tree) learn(environ []string) {
	secrets := redact.SecretVariables(environ)
	if len(secrets) == 0 {
		return
	}
	if err := t.run.learn(secrets); err != nil {
		t.run.copies.stop(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.untold.Secrets = secrets
	t.post()
}

// handOver tells the client of the events that wait.
func (t *tree) handOver() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.untold.Events) > 0 {
		t.post()
	}
}

func (t *tree) post() {
	t.untold.Tree = t.id
	t.run.out.post(&protocol.Message{Observed: &t.untold})
	t.untold, t.weight = protocol.Observed{Events: t.untold.Events[:0]}, 0
}

func (r *run) members(id protocol.TreeID) []int {
	r.user.listing.Lock() // it goes through every user's threads
	defer r.user.listing.Unlock()
	if t := r.trees[id]; t != nil {
		return t.attachment.Members()
	}
	return nil
}

func (r *run) finish(id protocol.TreeID) error {
	t := r.trees[id]
	if t == nil {
		return errors.New("this run has no such tree")
	}
	delete(r.trees, id)
	r.server.trees.Delete(t.attachment)
	t.reportLeft()
	err := t.attachment.Finish()
	if err != nil {
		t.Publish(event.NewGap(event.SourceKernel, event.GapLostEvents, err.Error(), event.KernelEvidence()...))
	}
	t.handOver()
	close(t.finished)
	r.user.trees.Add(-1)
	return err
}

func (r *run) finishAll() {
	for id := range r.trees {
		_ = r.finish(id) // it is a gap in the run
	}
}

// reportLeft makes sure that a client cannot stop the recording of a command without a trace.
func (t *tree) reportLeft() {
	if t.programs == nil {
		return
	}
	select {
	case <-t.attachment.Empty():
		return
	default:
	}
	t.run.monitor.Sync()
	var left []event.Survivor
	hidden := t.run.copies.withholder.hiddenProcesses()
	for _, pid := range t.attachment.Members() {
		if slices.Contains(hidden, int32(pid)) {
			left = append(left, event.Survivor{PID: int32(pid), Program: "a process with other credentials"})
		} else {
			left = append(left, t.survivor(int32(pid)))
		}
	}
	if left = event.Busy(left); len(left) > 0 {
		t.Publish(sysmon.LeftRunning("was left running", left))
	}
}

// survivor looks with the user's rights, since it may open a file that the process has chosen.
func (t *tree) survivor(pid int32) event.Survivor {
	found := event.Survivor{PID: pid, Program: "a process"}
	_ = sysmon.AsOwner(t.run.caller.owner(), func() error { // or else it counts as busy
		found = t.programs.Survivor(pid)
		return nil
	})
	return found
}
