package carry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/carry"
)

// made returns a run whose first process, with pid 1, is make.
func made(steps ...events) event.Run {
	return sample.Run(sample.Start(), slices.Concat(starts(0, 1, "/usr/bin/make"), slices.Concat(steps...))...)
}

func repeat(n int, step func(i int32) events) (list events) {
	for i := range int32(n) {
		list = append(list, step(i)...)
	}
	return list
}

func gapOf(pid int32, kind event.GapKind) events {
	e := event.NewGap(event.SourceKernel, kind, "out of sight", event.KernelEvidence()...)
	e.PID = pid
	return events{*e}
}

// lastAlone gives the start of each line of the last segment's judgement.
func lastAlone(t *testing.T, run event.Run) string {
	series := cut(run, isSeam)
	var found []string
	for _, line := range judged(under(t, rules), series[len(series)-1]) {
		found = append(found, strings.Join(strings.Fields(line)[:2], " "))
	}
	return strings.Join(found, "; ")
}

func TestASegmentAloneKnowsWhatWentBefore(t *testing.T) {
	const secret, gap = "file-read ${workspace}/secret", "gap unresolved:"
	type steps = []events
	copyCurl := slices.Concat(starts(1, 2, "/usr/bin/cp"), reads(2, "/usr/bin/curl"), writes(2, "/tmp/a"), exits(2))
	edit := func(int32) events { return slices.Concat(reads(1, "/tmp/a"), writes(1, "/tmp/a"), seam) }
	uploads := repeat(9000, func(i int32) events { return writes(1, fmt.Sprint("/w/uploads/", i)) })
	for _, c := range []struct {
		name  string
		steps steps
		want  string
	}{
		{"what was judged already", steps{starts(1, 2, "/usr/bin/curl"), writes(2, "/etc/passwd"), seam}, ""},
		{"the real git", steps{starts(1, 2, "/usr/local/bin/git"), starts(1, 3, "/opt/bin/git"), seam, reads(3, "/w/secret"), reads(2, "/w/secret")}, ""},
		{"an impostor", steps{writes(1, "/usr/local/bin/git"), seam, seam, starts(1, 2, "/usr/local/bin/git"), reads(2, "/w/secret")}, secret},
		{"an impostor that deleted itself", steps{writes(1, "/usr/local/bin/git"), starts(1, 2, "/usr/local/bin/git"), does(2, event.OpUnlink, "/usr/local/bin/git", ""), seam, reads(2, "/w/secret")}, secret},
		{"an impostor in a moved folder", steps{moves(1, "/tmp/x", "/opt/bin"), seam, starts(1, 2, "/opt/bin/git"), reads(2, "/w/secret")}, secret},
		{"a file that was written after it started", steps{starts(1, 2, "/usr/bin/git"), writes(1, "/usr/bin/git"), seam, reads(2, "/w/secret")}, ""},
		{"an ancestor that has ended", steps{starts(1, 2, "/usr/bin/node"), exits(1), seam, reads(2, "/w/plan")}, "file-read ${workspace}/plan"},
		{"a former name", steps{moves(1, "/w/src", "/w/out"), seam, reads(1, "/w/out/key.pem")}, "file-read ${workspace}/src/key.pem"},
		{"a copy", steps{copyCurl, seam, seam, starts(1, 3, "/tmp/a")}, "exec ${tmp}/a"},
		{"a copy that was deleted", steps{copyCurl, does(1, event.OpUnlink, "/tmp/a", ""), seam, writes(1, "/tmp/a"), starts(1, 3, "/tmp/a")}, ""},
		{"a copy that was moved away", steps{copyCurl, does(1, event.OpRename, "/tmp/a", "/tmp/b"), writes(1, "/tmp/a"), seam, starts(1, 3, "/tmp/a")}, ""},
		{"a copy that was often edited", steps{copyCurl, repeat(30, edit), starts(1, 3, "/tmp/a")}, gap},
		{"a copy by cat", steps{writes(1, "/tmp/a"), starts(1, 2, "/usr/bin/cat"), reads(2, "/usr/bin/curl"), exits(2), seam, starts(1, 3, "/tmp/a")}, gap},
		{"a pipeline", steps{starts(1, 2, "/usr/bin/cat"), reads(2, "/w/deploy.sh"), exits(2), seam, starts(1, 3, "/usr/bin/sh")}, gap},
		{"a pipeline whose end came first", steps{starts(1, 3, "/usr/bin/sh"), exits(3), seam, starts(1, 2, "/usr/bin/cat"), reads(2, "/w/deploy.sh")}, gap},
		{
			"a worktree", steps{starts(1, 2, "/usr/bin/git", "worktree", "add", "/srv/fix"), writes(2, "/srv/fix/.git"), exits(2), seam, writes(1, "/srv/fix/a.go")},
			"",
		},
		{"a blind process's child", steps{starts(1, 2, "/usr/bin/node"), gapOf(2, event.GapBlind), starts(2, 3, "/usr/bin/node"), exits(2), seam}, "gap blind:"},
		{"a blind process that has ended", steps{starts(1, 2, "/usr/bin/node"), gapOf(2, event.GapBlind), writes(2, "/w/out"), exits(2), seam}, ""},
		{"one call that was not understood", steps{gapOf(1, event.GapUnresolved), seam}, ""},
		{"an impostor beside a crowded folder", steps{writes(1, "/usr/local/bin/git"), uploads, seam, starts(1, 2, "/usr/local/bin/git"), reads(2, "/w/secret")}, secret},
		{"an impostor in a crowded folder", steps{writes(1, "/w/uploads/git"), uploads, seam, seam, starts(1, 2, "/w/uploads/git")}, gap},
		{
			"a package's command in a crowded folder",
			steps{writes(1, "/w/uploads/cli.js"), does(1, event.OpSymlink, "/w/.bin/cli", "../uploads/cli.js"), uploads, seam, seam, starts(1, 2, "/w/uploads/cli.js")}, "",
		},
		{"a program from a crowded folder that is still running", steps{uploads, seam, starts(1, 2, "/w/uploads/7"), seam}, gap},
		{"a service that began in a crowded folder", steps{starts(1, 2, "/w/uploads/server"), uploads, seam, seam}, ""},
	} {
		if got := lastAlone(t, made(c.steps...)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestAFileIsCarriedWhileItIsOpen(t *testing.T) {
	run := made(reads(1, "/w/closed"), reads(1, "/w/held"), starts(1, 2, "/usr/bin/node"), reads(1, "/w/held"), seam, seam)
	if got := carry.Running(run); !slices.Equal(got, []int32{1, 2}) {
		t.Errorf("running: %v", got)
	}
	var opened []string
	for e := range cut(run, isSeam, carry.OpenFile{PID: 2, Path: "/w/held", Access: event.Read})[2].Carried {
		if e.Kind == event.KindFile {
			opened = append(opened, fmt.Sprint(e.Seq, " ", e.Path))
		}
	}
	if diff := cmp.Diff([]string{"8 /w/held"}, opened); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsCarriedFollowsTheLiveState(t *testing.T) {
	pid := func(i int32) int32 { return 3 + (i+150)%150 }
	for name, step := range map[string]func(i int32) events{
		"short-lived processes": func(i int32) events {
			return slices.Concat(starts(2, pid(i), "/usr/bin/cc"), reads(pid(i), "/w/a.c"), writes(pid(i), "/w/a.o"), exits(pid(i)))
		},
		"a file that is replaced": func(i int32) events {
			temporary := fmt.Sprint("/w/state.", i)
			return slices.Concat(reads(2, "/w/state"), writes(2, temporary), does(2, event.OpRename, temporary, "/w/state"))
		},
		"a file that moves on": func(i int32) events { return does(2, event.OpRename, fmt.Sprint("/w/", i), fmt.Sprint("/w/", i+1)) },
		"a chain of execs": func(i int32) events {
			return slices.Concat(runs(2, "/usr/bin/env", fmt.Sprint(i)), runs(2, "/usr/bin/sh", "again.sh"), reads(2, "/w/again.sh"))
		},
		"a chain of forks": func(i int32) events {
			parent := pid(i - 1)
			if i == 0 {
				parent = 2
			}
			return slices.Concat(starts(parent, pid(i), "/usr/bin/server"), exits(parent), reads(pid(i), "/w/plan"))
		},
	} {
		run := made(starts(1, 2, "/usr/bin/node"), repeat(600, step), reads(2, "/w/plan"))
		series := cut(run, func(e *event.Event) bool { return e.Seq%197 == 0 })
		size := func(i int) int { return len(collect(series[i].Carried)) }
		if early, late := size(len(series)/3), size(len(series)-1); late > early+10 || late > 300 {
			t.Errorf("%s: %d events are carried, and later %d", name, early, late)
		}
		if diff := cmp.Diff(judged(under(t, rules), run), judged(under(t, rules), series...)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
