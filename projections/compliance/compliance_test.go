package compliance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
)

func under(t testing.TB, text string) compliance.Options {
	t.Helper()
	p, err := policy.Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return compliance.Options{Policies: policy.Choice{Default: p}}
}

func judged(t testing.TB, text string, events ...event.Event) compliance.Result {
	t.Helper()
	return compliance.Project([]event.Run{sample.Run(sample.Start(), events...)}, under(t, text))
}

// digest is a result in a few words: its status, then what it lists.
func digest(r compliance.Result) string {
	parts := []string{string(r.Status)}
	for _, f := range r.Findings {
		parts = append(parts, fmt.Sprintf("%s %s", f.Rule, f.Target))
	}
	for _, f := range r.Blocked {
		parts = append(parts, fmt.Sprintf("blocked %s %s", f.Rule, f.Target))
	}
	for _, g := range r.Gaps {
		parts = append(parts, "gap "+string(g.Kind))
	}
	return strings.Join(parts, "; ")
}

type row struct {
	name, policy string
	events       []event.Event
	want         string
}

func checkRows(t *testing.T, rows []row) {
	t.Helper()
	for _, r := range rows {
		if got := digest(judged(t, r.policy, r.events...)); got != r.want {
			t.Errorf("%s:\n got %s\nwant %s", r.name, got, r.want)
		}
		checkLive(t, r.name, sample.Run(sample.Start(), r.events...), under(t, r.policy))
	}
}

func did(events ...event.Event) []event.Event { return events }

func reads(path string) event.Event  { return sample.Open(7, event.Read, path, 0) }
func writes(path string) event.Event { return sample.Open(7, event.Write, path, 0) }

func does(op event.Op, path string, to ...string) event.Event {
	e := writes(path)
	e.Op, e.To = op, strings.Join(to, "")
	return e
}

func spelled(given string, e event.Event) event.Event {
	e.Given = given
	return e
}

func flagged(flags event.Flags, e event.Event) event.Event {
	e.Flags = flags
	return e
}

func ending(errno event.Errno, e event.Event) event.Event {
	e.Errno, e.Outcome = errno, errno.Outcome()
	return e
}

func gap(kind event.GapKind, spoils ...event.Evidence) event.Event {
	return *event.NewGap(event.SourceKernel, kind, "something is missing", spoils...)
}

const (
	builtin = "extends: builtin"
	key     = "/home/u/.ssh/id_ed25519"
)

func TestAFindingSaysWhoDidWhatAgainstWhichLine(t *testing.T) {
	r := judged(t, "version: 1\nfiles:\n  read:\n    deny:\n      - private/**\n      - ~/.ssh/**\n",
		sample.Fork(0, 6), spelled("/bin/sh", sample.Exec(6, "/usr/bin/dash", "sh", "-c", "x")), sample.Fork(6, 7),
		spelled("/w/link", reads(key)), reads("/w/a"), reads(key))
	if len(r.Findings) != 1 {
		t.Fatal(digest(r))
	}
	f := r.Findings[0]
	if want := "sh (pid 7) read ~/.ssh/id_ed25519 (as ./link), 2 times; files.read.deny: ~/.ssh/** (p.yaml:6)"; f.String() != want {
		t.Errorf("got  %s\nwant %s", f.String(), want)
	}
	if diff := cmp.Diff([]uint64{5, 7}, f.Events); diff != "" {
		t.Error(diff)
	}
}
