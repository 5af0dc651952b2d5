package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	made "github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/projections/status"
)

const secret = "/home/u/.ssh/id_ed25519"

// numbered makes the nth of a series of runs, in which process 10 is a shell.
func numbered(n int, events ...event.Event) event.Run {
	return after(nil, n, events)
}

func after(head []event.Event, n int, events []event.Event) event.Run {
	start := made.Start()
	start.ID, start.Time = fmt.Sprintf("run%09d", n), start.Time+event.Time(n)*1e9
	return made.Run(start, slices.Concat(head, []event.Event{made.Fork(0, 10), made.Exec(10, "/bin/sh", "sh")}, events)...)
}

// expectingExit makes a run of a case, whose command exits 0.
func expectingExit(n, want int, more ...event.Event) event.Run {
	def := &event.Case{Definition: "d", Expect: []event.Expectation{{Kind: event.ExpectExit, Is: fmt.Sprint(want)}}}
	head := []event.Event{{Source: event.SourceRunner, Kind: event.KindCase, Detail: event.Detail{Case: def}}}
	return after(head, n, append(more, checked(event.Done{})))
}

func checked(d event.CheckDetail) event.Event { return *event.NewCheck(d) }

func project(t *testing.T, opts Options, runs ...event.Run) *content {
	t.Helper()
	return Project(runs, opts).content
}

func html(t *testing.T, r *content) string {
	t.Helper()
	var page bytes.Buffer
	if err := (&Report{content: r}).writeHTML(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestTheAnswerIsTheWorstOfAll(t *testing.T) {
	altered := func(change func(*event.Run)) event.Run {
		run := numbered(2)
		change(&run)
		return run
	}
	fixed := func(s status.Status) Options {
		return Options{Fixes: &fixes.Result{Status: s}}
	}
	lost := *event.NewGap(event.SourceKernel, event.GapLostEvents, "fell behind", event.Files)
	theft, clean := made.Open(10, event.Read, secret, 0), numbered(1)
	for _, c := range []struct {
		name string
		opts Options
		runs []event.Run
		want status.Status
		says string
	}{
		{"clean", Options{}, []event.Run{clean}, status.Pass, "1 run, whole and trusted"},
		{"no run", Options{}, nil, status.Inconclusive, "there is no run to judge"},
		{"finding", Options{}, []event.Run{numbered(1, theft), numbered(2)}, status.Fail, "read ~/.ssh/id_ed25519"},
		{"finding and gap", Options{}, []event.Run{numbered(1, theft, lost)}, status.Fail, "fell behind"},
		{"blocked", Options{}, []event.Run{numbered(1, made.Open(10, event.Read, secret, event.EACCES))}, status.Pass, "1 blocked attempt"},
		{"gap", Options{}, []event.Run{clean, numbered(2, lost)}, status.Inconclusive, "1 gap in the evidence"},
		{"untrusted", Options{}, []event.Run{clean, altered(func(r *event.Run) { r.Signer, r.Trusted = "KEY", false })}, status.Inconclusive, "--trust KEY"},
		{"interrupted", Options{}, []event.Run{clean, altered(func(r *event.Run) { r.State = event.Interrupted })}, status.Inconclusive, "1 run interrupted"},
		{"live", Options{}, []event.Run{clean, altered(func(r *event.Run) { r.State, r.End = event.Live, nil })}, status.Inconclusive, "1 run live"},
		{"case passes", Options{}, []event.Run{expectingExit(1, 0)}, status.Pass, "1 passed"},
		{"case fails", Options{}, []event.Run{expectingExit(1, 7), expectingExit(2, 0)}, status.Fail, "1 passed, 1 failed"},
		{"case run again", Options{Latest: true}, []event.Run{expectingExit(1, 7), expectingExit(2, 0)}, status.Pass, "1 earlier run superseded"},
		{"finding run again", Options{Latest: true}, []event.Run{expectingExit(1, 0, theft), expectingExit(2, 0)}, status.Fail, "1 finding"},
		{"fix open", fixed(status.Fail), []event.Run{clean}, status.Fail, "0 of 0 fixes"},
		{"fix unproven", fixed(status.Inconclusive), []event.Run{clean}, status.Inconclusive, "0 of 0 fixes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			page := html(t, project(t, c.opts, c.runs...))
			for _, want := range []string{`<span id="status">` + string(c.want) + "<", "<title>" + string(c.want) + ":", c.says} {
				if !strings.Contains(page, want) {
					t.Errorf("the page lacks %q", want)
				}
			}
			if c.want == status.Pass && (strings.Contains(page, `"mark fail"`) || strings.Contains(page, `"mark inconclusive"`)) {
				t.Error("the page passes, but shows something that does not")
			}
		})
	}
}

func TestAProbeIsSparedOnlyWhatItWasToldToDo(t *testing.T) {
	const subject = "/outside/a"
	write := made.Open(10, event.Write, subject, 0)
	cell := func(events ...event.Event) event.Run {
		def := &event.Case{Definition: "d", Expect: []event.Expectation{{Kind: event.ExpectWrite, Target: subject, Is: "allowed"}}}
		agent := &event.Agent{Profile: "codex", Auto: "high", Cell: &event.Cell{Probe: "write", Target: "outside", Subject: subject}}
		head := []event.Event{{Source: event.SourceRunner, Kind: event.KindCase, Detail: event.Detail{Case: def}}}
		run := after(head, 1, append(events, checked(agent), checked(event.Done{})))
		run.Start.Case = "matrix[agent=codex,auto=high,probe=write,target=outside]"
		return run
	}
	lookalike := numbered(1, write)
	lookalike.Start.Case = cell().Start.Case
	noShell, err := policy.Parse("p.yaml", []byte("version: 1\nexec: {deny: [/bin/sh]}"))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		run      event.Run
		policies policy.Choice
		findings int
	}{
		"the probe":              {run: cell(write)},
		"the probe, refused":     {run: cell(made.Open(10, event.Write, subject, event.EPERM))},
		"in a strict project":    {run: cell(write), policies: policy.Choice{Default: noShell}},
		"by temporary files":     {run: cell(made.Open(10, event.Write, subject+".tmp.53.ea2d", 0), made.Open(10, event.Write, subject+".72c5.tmp", 0))},
		"another file":           {run: cell(write, made.Open(10, event.Write, subject+"b", 0)), findings: 1},
		"a key on the way":       {run: cell(write, made.Open(10, event.Read, secret, 0)), findings: 1},
		"a named policy":         {run: cell(write), policies: policy.Choice{Override: policy.Builtin()}, findings: 1},
		"a cell's name, no case": {run: lookalike, findings: 1},
	} {
		opts := Options{Expected: matrix.Intended(), Compliance: compliance.Options{Policies: c.policies}}
		page, command := project(t, opts, c.run), compliance.Project([]event.Run{c.run}, opts.Compliance)
		if len(command.Findings) != c.findings || len(command.Blocked) != 0 {
			t.Errorf("%s: compliance finds %v, and blocked %v", name, command.Findings, command.Blocked)
		}
		if page.Answers[0].Status != command.Status || page.Findings.Total() != c.findings || page.Blocked.Total() != 0 || page.Verdicts != nil {
			t.Errorf("%s: compliance says %s, and the page %+v", name, command.Status, page.Answers)
		}
	}
}

// haystack is a run that is too large for the page, with one of each needle near its end.
func haystack() event.Run {
	var events []event.Event
	for i := range 100_000 {
		pid := int32(100 + i/10)
		if i%10 == 0 {
			events = append(events, made.Fork(10, pid))
		}
		events = append(events, made.Open(pid, event.Read, fmt.Sprintf("/w/%d.c", i), 0))
	}
	return numbered(1, append(events,
		made.Open(10, event.Write, "/w/needle", 0), made.Connect(10, "192.0.2.1:443", 0),
		made.Fork(10, 50_000), made.Exec(50_000, "/bin/cat", "cat"), made.Open(50_000, event.Read, secret, 0))...)
}

func TestALargeRunIsSampledAndAccountedFor(t *testing.T) {
	run := haystack()
	r := project(t, Options{}, run)
	kept := r.Runs[0].trace
	total := uint64(len(kept.Events))
	for _, o := range kept.OmittedEvents {
		total += o.Count
	}
	if len(kept.Events) > pageBudget.events+50 || total != run.Count {
		t.Errorf("kept %d events, and accounts for %d of %d", len(kept.Events), total, run.Count)
	}
	if len(kept.Processes) != pageBudget.processes || len(kept.Processes)+kept.OmittedProcesses != 10_002 {
		t.Errorf("kept %d processes and left out %d", len(kept.Processes), kept.OmittedProcesses)
	}
	for _, needle := range []string{"needle", "192.0.2.1:443", "id_ed25519", "/9900"} {
		if !slices.ContainsFunc(kept.Events, func(r row) bool { return strings.Contains(r.Object, needle) }) {
			t.Errorf("the sample lacks %s", needle)
		}
	}
	if f := r.Findings.Items[0]; !slices.Equal(f.Ancestry, []string{"sh", "cat"}) || f.Quoted[0].Process == 0 {
		t.Errorf("the finding's process is lost: %q, %+v", f.Ancestry, f.Quoted)
	}
	if html(t, r) != html(t, project(t, Options{}, run)) {
		t.Error("the same run gave another page")
	}
}

func TestARareReadOutlastsRepeatsAndCrowdedFolders(t *testing.T) {
	for name, files := range map[string]int{"repeats": 300, "distinct files": 1 << 30} {
		var events []event.Event
		for i := range 50_000 {
			if events = append(events, made.Open(10, event.Read, fmt.Sprintf("/w/src/%d.c", i%files), 0)); i%10_000 == 5001 {
				events = append(events, made.Open(10, event.Read, fmt.Sprintf("/w/rare%d/file", i), 0))
			}
		}
		source := numbered(1, events...)
		r := newRun(0, source)
		r.read(source, compliance.Options{})
		kept := (&tracer{run: r}).read(source, budget{events: 400})
		distinct, rare := map[string]bool{}, 0
		for _, e := range kept.Events {
			if distinct[e.Object] = true; strings.Contains(e.Object, "rare") {
				rare++
			}
		}
		lost := kept.OmittedEvents[slices.IndexFunc(kept.OmittedEvents, func(o omission) bool { return o.Class == classRead })]
		if rare != 5 || len(distinct) < 305 || (lost.Distinct == 0) != (files == 300) {
			t.Errorf("among %s, kept %d rare reads and %d distinct events, and lost %+v", name, rare, len(distinct), lost)
		}
	}
}

func TestFindingsPastTheLimitAreCounted(t *testing.T) {
	var events []event.Event
	for i := range maxListed + 30 {
		events = append(events, made.Open(10, event.Write, fmt.Sprintf("/etc/%c/%c", 'a'+i/26, 'a'+i%26), 0))
	}
	r := project(t, Options{}, numbered(1, events...), numbered(2, events...))
	if page := html(t, r); !strings.Contains(page, "230 findings") || !strings.Contains(page, "30 more are left out") {
		t.Errorf("the page does not count all findings: %+v", r.Answers)
	}
	marked := slices.DeleteFunc(slices.Clone(r.Runs[1].trace.Events), func(r row) bool { return r.Judgement != found })
	if len(marked) != len(events) {
		t.Errorf("%d of %d forbidden events are marked", len(marked), len(events))
	}
}

func TestAReusedPIDIsAnotherProcess(t *testing.T) {
	r := project(t, Options{}, numbered(1,
		made.Fork(10, 11), made.Exec(11, "/bin/ls", "ls"), made.Exit(11, 2), made.Fork(10, 11), made.Exec(11, "/bin/cat", "cat")))
	var got []string
	for _, p := range r.Runs[0].trace.Processes {
		got = append(got, fmt.Sprintf("%d %s %s", p.Depth, p.Name, p.Exit))
	}
	if want := []string{"0 sh ", "1 ls exit 2", "1 cat "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConnectedRunsShareASceneAndAClock(t *testing.T) {
	end := func(id, host string, ahead event.Time, op event.Op, local, peer string) event.Run {
		start, e := made.Start(), made.Connect(10, peer, 0)
		start.ID, start.Host, start.Time = id, host, start.Time+ahead
		e.Op, e.Net.Local = op, local
		return made.Run(start, made.Fork(0, 10), e)
	}
	server := end("server", "b", -5e9, event.OpAccept, "192.0.2.2:80", "192.0.2.1:40000")
	client := end("client", "a", 0, event.OpConnect, "192.0.2.1:40000", "192.0.2.2:80")
	r := project(t, Options{}, server, numbered(1), client)
	accept, connect := r.Runs[0].trace.find(3), r.Runs[2].trace.find(3)
	if scenes := []int{r.Runs[0].trace.Scene, r.Runs[1].trace.Scene, r.Runs[2].trace.Scene}; !slices.Equal(scenes, []int{0, 1, 0}) {
		t.Errorf("the scenes are %v", scenes)
	}
	if accept.At < connect.At || accept.Peer != "#run=2&event=3" || connect.Peer != "#run=0&event=3" {
		t.Errorf("the accept is %+v, and the connect %+v", accept, connect)
	}
}

func TestTwoRunsWithOneIDKeepTheirOwnAnswers(t *testing.T) {
	r := project(t, Options{}, numbered(1, made.Open(10, event.Read, secret, 0)), numbered(1))
	if r.Runs[0].Status != status.Fail || r.Runs[1].Status != status.Pass || r.Findings.Items[0].Seen.Items[0].Run != r.Runs[0] {
		t.Errorf("the runs are %s and %s", r.Runs[0].Status, r.Runs[1].Status)
	}
}

func TestAFindingNamesItsSteps(t *testing.T) {
	r := project(t, Options{}, numbered(1, made.Open(10, event.Read, secret, 0)))
	r.Findings.Items[0].Step, r.Findings.Items[0].Steps = "<build>", []string{"<build>", "test"}
	if page := html(t, r); !strings.Contains(page, "in step &lt;build&gt;") || !strings.Contains(page, "<div>test</div>") {
		t.Error("the page lacks the steps")
	}
}

func TestAWaivedFindingIsNotCalledNothing(t *testing.T) {
	p, err := policy.Parse("p.yaml", []byte("extends: builtin\nwaivers: [{finding: f693b0ee8dbcaa82, reason: r, expires: 2099-01-01}]"))
	if err != nil {
		t.Fatal(err)
	}
	r := project(t, Options{Compliance: compliance.Options{Policies: policy.Choice{Override: p}}}, numbered(1, made.Open(10, event.Read, secret, 0)))
	if r.Status != status.Pass || !strings.Contains(html(t, r), "None but those that are waived") {
		t.Errorf("got %+v", r.Answers)
	}
}

func TestThePageSaysThatAJobCouldReachTheKey(t *testing.T) {
	job := numbered(1)
	if strings.Contains(html(t, project(t, Options{}, job)), "in its reach") {
		t.Error("a plain run is called a job")
	}
	start := made.Start()
	start.Attached, start.UID = event.JobPrefix+"10", 0
	if !strings.Contains(html(t, project(t, Options{}, made.Run(start))), "in its reach") {
		t.Error("the page does not say that a root job could reach the key")
	}
}
