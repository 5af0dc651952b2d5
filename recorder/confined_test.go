package recorder

import (
	"slices"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

func TestOnlyTheReapersSetUpIsLeftOutLate(t *testing.T) {
	const outer, reaper, command = 10, 11, 12
	capset := func(pid int32, outcome event.Outcome) event.Event {
		return event.Event{Kind: event.KindPrivilege, Op: event.OpCapset, PID: pid, Outcome: outcome}
	}
	list := func(pid int32, path string) event.Event {
		return event.Event{Kind: event.KindFile, Op: event.OpOpen, PID: pid, Outcome: event.OK, Given: "/proc/self/fd", Path: path}
	}
	var got []event.Event
	tree := confinedTree{pub: event.PublisherFunc(func(e *event.Event) {
		if e.Kind == event.KindPrivilege || e.Kind == event.KindFile {
			got = append(got, *e)
		}
	})}
	want := []event.Event{
		capset(command, event.OK), capset(reaper, event.Denied),
		list(command, "/proc/12/fd"), list(reaper, "/root/.ssh"),
		{Kind: event.KindPrivilege, Op: event.OpMount, PID: reaper, Outcome: event.OK},
	}
	for _, e := range append([]event.Event{
		{Kind: event.KindFork, PID: outer},
		{Kind: event.KindExec, PID: outer, Outcome: event.OK},
		{Kind: event.KindFork, PID: reaper, Parent: outer},
		{Kind: event.KindFork, PID: command, Parent: reaper},
		{Kind: event.KindExec, PID: command, Outcome: event.OK},
		{Kind: event.KindFork, PID: command + 1, Parent: command},
		capset(reaper, event.OK), list(reaper, "/proc/11/fd"),
	}, want...) {
		tree.Publish(&e)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
