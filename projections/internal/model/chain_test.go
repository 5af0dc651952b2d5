package model_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/internal/model"
)

func add(m *model.Model, events ...event.Event) {
	for _, e := range events {
		e.Seq = m.Events + 1
		m.Add(&e)
	}
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryFollowsTheLiveProcesses(t *testing.T) {
	for name, step := range map[string]func(i int32) []event.Event{
		"short-lived processes": func(i int32) []event.Event {
			return []event.Event{sample.Fork(1, i+1), sample.Exec(i+1, "/bin/cc", "cc"), sample.Exit(i+1, 0)}
		},
		"a chain of execs": func(i int32) []event.Event {
			return []event.Event{sample.Exec(1, "/bin/env", "env", fmt.Sprint(i)), sample.Exec(1, "/bin/server", "server")}
		},
		"a chain of forks": func(i int32) []event.Event {
			return []event.Event{sample.Fork(i, i+1), sample.Exec(i+1, "/bin/server", "server"), sample.Exit(i, 0)}
		},
	} {
		const n = 8000
		m := model.New(sample.Run(sample.Start()))
		var before int64
		for i := int32(1); i <= 2*n; i++ {
			if add(m, step(i)...); i == n {
				before = heap()
			}
		}
		if grown := heap() - before; grown > 10*n || len(m.Gaps.All) > 0 {
			t.Errorf("%s: grew by %d bytes, with %d gaps", name, grown, len(m.Gaps.All))
		}
	}
}

func TestALongLineOfProgramsHidesNone(t *testing.T) {
	m := model.New(sample.Run(sample.Start()))
	again := slices.Repeat([]event.Event{sample.Exec(1, "/bin/env", "env"), sample.Exec(1, "/bin/sh", "sh")}, 500)
	add(m, slices.Concat(again, []event.Event{sample.Exec(1, "/bin/sh", "sh", "publish")}, again)...)
	line := m.Running()[0].Program.Ancestry()
	if len(line) > 100 || !slices.ContainsFunc(line, func(p *model.Program) bool { return slices.Contains(p.Argv, "publish") }) {
		t.Errorf("the line has %d programs, and must be short and hold `sh publish`", len(line))
	}
	for i := range 1100 {
		add(m, sample.Exec(1, "/bin/sh", "sh", strings.Repeat("x", i)))
	}
	if m.Gaps.Whole(event.Files) {
		t.Error("programs were forgotten with no gap")
	}
}

func TestUntrackedFoldersStayFewAndCoverTheirFiles(t *testing.T) {
	untracked := model.Untracked{}
	file := func(i int) string { return fmt.Sprintf("/home/u/cache/%d/%d/file", i%7, i) }
	for i := range 2000 {
		untracked.Add(file(i), false, uint64(i))
	}
	for i := range 2000 {
		if since, covered := untracked.Since(file(i)); !covered || since > uint64(i) {
			t.Fatalf("%s: covered %t, since %d", file(i), covered, since)
		}
	}
	if _, covered := untracked.Since("/home/u/bin/git"); covered || len(untracked) > 256 {
		t.Errorf("%d folders, which cover too much: %t", len(untracked), covered)
	}
}
