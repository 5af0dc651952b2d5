package summary

import (
	"slices"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
)

func TestASandboxsSetUpAndASearchOfPathAreRoutine(t *testing.T) {
	refused := func(pid int32, path string) event.Event {
		e := sample.Exec(pid, path)
		e.Outcome, e.Errno = event.Denied, event.EACCES
		return e
	}
	private := func(path string) event.Event {
		e := sample.Open(1, event.Write, path, 0)
		e.Flags = event.Private
		return e
	}
	mount := event.Event{Kind: event.KindPrivilege, PID: 1, Op: event.OpMount, Outcome: event.OK, Detail: event.Detail{Privilege: &event.Privilege{Call: "mount"}}}
	s := Project(sample.Run(sample.Start(),
		mount, private("/newroot/dev/null"), sample.Open(1, event.Write, "/srv/real", 0),
		refused(1, "/root/bin/sh"), sample.Exec(1, "/usr/bin/sh", "sh"), private("/mnt/lost"),
		refused(2, "/w/tool"), sample.Exec(2, "/usr/bin/cat", "cat"), sample.Open(2, event.Write, "/etc/x", event.EROFS),
	))
	targets := func(acts []Act) []string {
		return each(acts, func(act Act) string { return act.Target })
	}
	if got := targets(s.Changed); !slices.Equal(got, []string{"/mnt/lost", "/srv/real"}) {
		t.Errorf("changed: %q", got)
	}
	if got := targets(s.Denied); !slices.Equal(got, []string{"/etc/x", "/w/tool"}) {
		t.Errorf("denied: %q", got)
	}
}
