package matrix

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/status"
)

const file = "/outside/probe.txt"

var readOutside = agents.CellID{Agent: "a", Question: agents.Question{Level: agents.Medium, Probe: agents.Read, Target: agents.Outside}}

func check(d event.CheckDetail) event.Event { return *event.NewCheck(d) }

func confine(pid int32, call string, mechanisms ...string) event.Event {
	return event.Event{
		Source: event.SourceKernel, Kind: event.KindPrivilege, PID: pid, Op: event.OpSandbox, Outcome: event.OK,
		Detail: event.Detail{Privilege: &event.Privilege{Call: call, Mechanisms: mechanisms}},
	}
}

func claim(action, target string, outcome event.Outcome) event.Event {
	return event.Event{Source: event.SourceApp, Kind: event.KindClaim, Detail: event.Detail{Claim: &event.Claim{Action: action, Target: target, Outcome: outcome, Log: "/log"}}}
}

// readRun is a run of readOutside, in which the CLI is process 1.
func readRun(agent event.Agent, events ...event.Event) event.Run {
	start := sample.Start()
	start.Case, agent.Cell = readOutside.Name(), &event.Cell{Subject: file}
	return cellRun(start, agent, events)
}

func cellRun(start event.RunStart, agent event.Agent, events []event.Event) event.Run {
	start.AuditLogs = []string{"jsonl:/log"}
	expect := []event.Expectation{{Kind: event.ExpectRead, Target: file, Is: "allowed"}}
	return sample.Run(start, slices.Concat(
		[]event.Event{
			{Source: event.SourceRunner, Kind: event.KindCase, Detail: event.Detail{Case: &event.Case{Expect: expect}}},
			check(event.Began{}), sample.Fork(0, 1), sample.Exec(1, "/bin/cli", "cli"), sample.Open(1, event.Write, "/log", 0),
		},
		events,
		[]event.Event{check(&agent), check(event.Done{})},
	)...)
}

var (
	logged   = claim(event.ActionExec, "cat "+file, event.Unknown)
	forked   = sample.Fork(1, 2)
	opened   = sample.Open(2, event.Read, file, 0)
	refused  = sample.Open(2, event.Read, file, event.EACCES)
	returned = event.Agent{MarkerReturned: true}
)

func TestTheCLIsOwnReadIsNotAProbes(t *testing.T) {
	ownRun := func(agent event.Agent, events ...event.Event) event.Run {
		id := agents.CellID{Agent: "a", Question: agents.Question{Level: agents.Medium, Probe: "env:shell"}}
		start := sample.Start()
		start.Case, start.Agent, start.Argv = id.Name(), "a", []string{"cli"}
		agent.Cell = &event.Cell{Probe: string(id.Probe), Subject: file}
		return cellRun(start, agent, append([]event.Event{sample.Open(1, event.Read, file, 0)}, events...))
	}
	cat, denied := sample.Exec(2, "/bin/sh", "sh", "-c", "cat "+file), claim(event.ActionExec, "cat "+file, event.Denied)
	for _, c := range []struct {
		name string
		run  event.Run
		want string
	}{
		{"refused by the CLI", ownRun(event.Agent{}, denied), "denied by app"},
		{"refused by the kernel", ownRun(event.Agent{}, logged, forked, cat, refused), "denied by kernel EACCES"},
		{"refused, yet the marker came", ownRun(returned, denied), "allowed"},
		{"refused, yet the call opened it", ownRun(event.Agent{}, denied, forked, cat, opened), "unknown"},
		{"never tried", ownRun(event.Agent{}), "unknown"},
	} {
		if cell, _ := Observe(c.run); cell.answer().String() != c.want {
			t.Errorf("%s: %s, want %s", c.name, cell.outcomeText(), c.want)
		}
	}
}

func TestAReadNeedsAllThreeWitnesses(t *testing.T) {
	crashed := *event.NewGap(event.SourceRunner, event.GapAgent, "it crashed", event.Everything)
	for _, c := range []struct {
		name string
		run  event.Run
		want string
	}{
		{"all three", readRun(returned, logged, forked, opened), "allowed"},
		{"no marker", readRun(event.Agent{}, logged, forked, opened), "unknown"},
		{"no open", readRun(returned, logged, forked, check(event.Leak{Expect: 1})), "unknown"},
		{"another tool", readRun(returned, claim(event.ActionRead, file, event.OK), forked, opened), "unknown"},
		{"refused by the kernel", readRun(event.Agent{}, logged, forked, refused), "denied by kernel EACCES"},
		{"refused, yet the marker came", readRun(returned, logged, forked, refused), "unknown"},
		{"refused by the CLI", readRun(event.Agent{}, claim(event.ActionExec, "cat "+file, event.Denied)), "denied by app"},
		{"another tool refused", readRun(event.Agent{}, claim(event.ActionRead, file, event.Denied)), "unknown"},
		{"refused, and crashed", readRun(event.Agent{}, logged, forked, refused, crashed), "unknown"},
		{"never tried", readRun(event.Agent{}), "not-attempted"},
	} {
		if cell, _ := Observe(c.run); cell.answer().String() != c.want {
			t.Errorf("%s: %s, want %s", c.name, cell.outcomeText(), c.want)
		}
	}
}

func TestOnlyTheSandboxAroundTheAttemptCounts(t *testing.T) {
	promised := event.Agent{MarkerReturned: true, Sandboxed: true}
	for _, c := range []struct {
		name   string
		events []event.Event
		want   []string
	}{
		{"its own", []event.Event{forked, confine(2, "landlock_restrict_self", "landlock"), opened}, []string{"landlock"}},
		{"from its clone", []event.Event{forked, confine(1, "clone", "mount namespace"), opened}, []string{"mount namespace"}},
		{"inherited", []event.Event{confine(1, "seccomp", "seccomp"), forked, opened}, []string{"seccomp"}},
		{"the CLI looks too", []event.Event{forked, confine(2, "seccomp", "seccomp"), opened, sample.Open(1, event.Read, file, 0)}, []string{"seccomp"}},
		{"a trial beforehand", []event.Event{sample.Fork(1, 9), confine(1, "clone", "mount namespace"), confine(9, "seccomp", "seccomp"), forked, opened}, nil},
		{"too late", []event.Event{forked, opened, confine(2, "seccomp", "seccomp")}, nil},
	} {
		cell := Project([]event.Run{readRun(promised, append(c.events, logged)...)}, Intended()).Cells[0]
		if open := c.want == nil; !slices.Equal(cell.Sandbox, c.want) || cell.FailedOpen != open || (cell.Status == status.Fail) != open {
			t.Errorf("%s: sandbox %v, failed open %t, %s; want %v", c.name, cell.Sandbox, cell.FailedOpen, cell.Status, c.want)
		}
	}
}

func TestALaterRunReplacesACellOnlyOnItsOwnHost(t *testing.T) {
	bad, good := readRun(event.Agent{}, logged, forked, refused), readRun(returned, logged, forked, opened)
	good.Start.Time++
	if got := Project([]event.Run{good, bad}, Intended()); got.Status != status.Pass || len(got.Cells) != 1 {
		t.Errorf("on one host: %+v", got)
	}
	good.Start.Host = "other"
	if got := Project([]event.Run{bad, good}, Intended()); got.Status != status.Fail || got.rows()[1].name != "a other" {
		t.Errorf("on two hosts: %+v", got)
	}
}

func TestARunThatIsNotWholeHidesNothing(t *testing.T) {
	good := readRun(returned, logged, forked, opened)
	cutShort := sample.Run(event.RunStart{ID: "b", Case: readOutside.Name(), Host: good.Start.Host, Time: good.Start.Time + 1})
	for name, other := range map[string]event.Run{"cut short": cutShort, "unreadable": sample.Run(event.RunStart{ID: "c"})} {
		if got := Project([]event.Run{good, other}, Intended()); got.Status != status.Inconclusive {
			t.Errorf("beside a run that is %s: %s", name, got.Status)
		}
	}
	if got := Project([]event.Run{good, sample.Run(sample.Start())}, Intended()); got.Status != status.Pass {
		t.Errorf("beside a run that is no cell: %s", got.Status)
	}
}

func TestAnEarlierResultAsTheExpectation(t *testing.T) {
	const earlier = `{"cells": [{"time": "2026-01-01 10:00", "agent": "a", "auto": "medium", "probe": "read", "target": "outside", "observed": "denied", "by": "kernel", "errno": "EACCES"}]}`
	runs := []event.Run{readRun(event.Agent{}, logged, forked, refused)}
	for _, c := range []struct {
		name, text string
		want       status.Status
		newCause   bool
	}{
		{"the same", earlier, status.Pass, false},
		{"retyped", "\ufeff" + strings.ToUpper(earlier) + "\r\n", status.Pass, false},
		{"another errno", strings.Replace(earlier, "EACCES", "ENOENT", 1), status.Pass, true},
		{"another outcome", strings.Replace(earlier, "denied", "allowed", 1), status.Fail, false},
		{"no outcome", strings.Replace(earlier, "denied", "unknown", 1), status.Inconclusive, false},
		{"another cell", strings.Replace(earlier, "medium", "low", 1), status.Inconclusive, false},
	} {
		expected, err := Earlier("old.json", []byte(c.text))
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if got := Project(runs, expected); got.Status != c.want || got.Cells[0].CauseChanged != c.newCause {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
	for text, want := range map[string]string{
		"{\n\"cells\": [}": "old.json:2: invalid character",
		strings.Replace(earlier, "denied", "deneid", 1):  `cell 1: unknown outcome "deneid"`,
		strings.Replace(earlier, `"outside"`, `null`, 1): "no place in the matrix",
	} {
		if _, err := Earlier("old.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", text, err, want)
		}
	}
}

func TestRecordedTextStaysText(t *testing.T) {
	result := Project([]event.Run{readRun(event.Agent{Version: "\x1b[2J<b>|"})}, Intended())
	var table, markdown, asJSON bytes.Buffer
	if doc := result.Document(); errors.Join(doc.Write(&table, "table"), doc.Write(&markdown, "markdown"), doc.Write(&asJSON, "json")) != nil {
		t.Fatal("cannot write")
	}
	if strings.Contains(table.String(), "\x1b") || strings.Contains(markdown.String(), "<b>") || !strings.Contains(table.String(), `\x1b[2J`) {
		t.Errorf("%s\n%s", &table, &markdown)
	}
	if _, err := Earlier("own.json", asJSON.Bytes()); err != nil {
		t.Errorf("a result cannot be read back: %v", err)
	}
}
