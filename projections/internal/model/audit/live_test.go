package audit_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
)

const (
	fileA = "/w/data/a"
	ms    = time.Millisecond
)

var seeds = flag.Int("seeds", 20, "how many runs each property is tried on")

func optionsOf(t testing.TB, text string) compliance.Options {
	t.Helper()
	p, err := policy.Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return compliance.Options{Policies: policy.Choice{Default: p}}
}

// after puts the steps at a time, a microsecond apart.
func after(d time.Duration, steps ...events) events {
	all := slices.Concat(steps...)
	for i := range all {
		all[i].Time = sample.Epoch.Add(d + time.Duration(i)*time.Microsecond)
	}
	return all
}

func inOrder(steps ...events) events {
	all := slices.Concat(steps...)
	slices.SortStableFunc(all, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) })
	return all
}

// requests are reads of one file from the first second on, each logged some time later.
func requests(n int, period, latency time.Duration) (all events) {
	for i := range n {
		at := time.Second + time.Duration(i)*period
		all = append(all, after(at, reads(app, fileA))[0], after(at+latency, says("read", fileA, event.OK))[0])
	}
	return inOrder(all)
}

func inSeries(run event.Run) event.Run {
	run.Start.Segment = &event.Segment{Series: run.Start.ID, Number: 1, Began: run.Start.Time}
	return run
}

// notices feeds a run to a live judge, which is told the time every 100 ms, and gives each notice with its second.
func notices(t *testing.T, text string, run event.Run) string {
	t.Helper()
	var told []string
	now := sample.Epoch
	live := compliance.NewLive(run, optionsOf(t, text), func(n compliance.Notice) {
		what := string(n.Type)
		if f := n.Finding; f != nil {
			what = strings.TrimSpace(fmt.Sprint(strings.TrimPrefix(what, "finding"), " ", f.Rule, " ", f.Target, " ", f.RoleName))
		}
		told = append(told, fmt.Sprintf("%ds %s", now.Sub(sample.Epoch)/time.Second, what))
	})
	for e := range run.Events {
		for now.Add(100*ms) < e.Time {
			now = now.Add(100 * ms)
			live.Advance(now)
		}
		live.Add(e)
	}
	live.Finish(run.End)
	return strings.Join(told, "; ")
}

func checkNotices(t *testing.T, format, text string, rows ...row) {
	t.Helper()
	checkOverTime(t, notices, 99*time.Second, format, text, rows)
}

// checkOverTime judges each row as a run that lasts for the given time.
func checkOverTime(t *testing.T, judge func(*testing.T, string, event.Run) string, length time.Duration, format, text string, rows []row) {
	t.Helper()
	for _, r := range rows {
		if got := judge(t, text, runOf(format, inOrder(r.steps, at(length)))); got != r.want {
			t.Errorf("%s:\n got %s\nwant %s", r.name, got, r.want)
		}
	}
}

func TestALiveServiceIsSettledByTheWindow(t *testing.T) {
	const s = time.Second
	read, logged := reads(app, fileA), says("read", fileA, event.OK)
	jittery := requests(1500, 10*ms, ms)
	for i := 0; i < len(jittery); i += 40 {
		jittery[i].Time, jittery[i+1].Time = jittery[i+1].Time, jittery[i].Time
	}
	var overlapping events
	for i, r := 0, rand.New(rand.NewPCG(1, 1)); i < 500; i++ {
		begin := 6*s + time.Duration(r.IntN(20_000))*ms
		overlapping = slices.Concat(overlapping, after(begin, read), after(begin+time.Duration(r.IntN(400))*ms, logged))
	}
	checkNotices(t, "jsonl", rules,
		is("logged in time", "", after(s, read), after(5*s, logged)),
		is("logged first", "", after(s, logged), after(5*s, read)),
		is("unlogged", "6s unlogged "+fileA, after(s, read)),
		is("unobserved", "6s unobserved "+fileA, after(s, logged)),
		is("misreported", "6s misreported "+fileA, after(s, read, says("read", fileA, event.Denied))),
		is("a buffered log", "6s unlogged "+fileA+"; 60s withdrawn unlogged "+fileA, after(s, read), after(60*s, logged)),
		is("one among a steady stream", "15s unlogged "+fileA, requests(1000, 50*ms, ms), after(10*s+20*ms, read)),
		is("one among a dense stream", "8s unlogged "+fileA, requests(12_000, ms, ms/5), after(3*s+ms/2, read)),
		is("one where some records seem to precede their read", "8s unlogged "+fileA, jittery, after(3*s+ms/2, read)),
		is("such a stream alone", "", jittery),
		is("a prompt stream that begins to overlap", "", requests(100, 50*ms, ms), overlapping),
		is("requests that always overlap", "", requests(500, 100*ms, 810*ms)),
		is("a client that asks again before its record is read", "", requests(200, 200*ms, 205*ms)),
		is("one among those, once they pause", "15s unlogged "+fileA, requests(100, 100*ms, 810*ms), after(2*s, read)),
		is("a denial amid a stream", "", requests(500, 100*ms, 810*ms), after(9*s, says("read", fileA, event.Denied))),
	)
	checkNotices(t, "k8s-audit", `actors: {ann: {allow: [login]}}`,
		is("an actor", "1s actor ann get /a", after(s, says("get", "/a", event.OK))),
		is("a request that is then refused", "", after(s, logs(event.Claim{ID: "1", Actor: "ann", Action: "get", Target: "/a"})),
			after(3*s, logs(event.Claim{ID: "1", Result: true, Outcome: event.Denied}))),
	)
}

func TestALiveAgent(t *testing.T) {
	const s = time.Second
	checkNotices(t, "claude-code", rules,
		is("a long call", "", after(s, calls("1", "exec", "make"), claude(2, "make"), reads(2, fileA)), after(60*s, exits(2, 0), ends("1", 0))),
		is("one that is logged when it ends", "", after(s, claude(2, "make"), reads(2, fileA)), after(60*s, exits(2, 0), calls("1", "exec", "make"), ends("1", 0))),
		is("one that waits for permission", "", after(s, calls("1", "write", fileA)), after(60*s, writes(app, fileA), ends("1", 0))),
		is("one that is never logged", "7s unlogged rm x", after(s, claude(2, "rm x")), after(2*s, exits(2, 0))),
	)
	checkNotices(t, "claude-code", `files: {read: {deny: [{path: .env, under: "@tool-call"}]}}`,
		is("a file tool", "2s file-read /w/.env 1", after(s, reads(app, "/w/.env")), after(2*s, calls("1", "read", "/w/.env"), ends("1", 0))),
		is("the agent's own read", "", after(s, reads(app, "/w/.env")), after(2*s, calls("1", "read", "/w/b"), reads(app, "/w/b"), ends("1", 0))),
	)
}

func TestALogThatAppearsLate(t *testing.T) {
	start := sample.Start()
	start.AuditLogs = []string{"jsonl:" + logPath}
	run := sample.Run(start, slices.Concat(starts(0, app, "app"), reads(app, fileA),
		after(time.Minute, writes(app, logPath), describe(event.LogFile{Path: logPath, Format: "jsonl"}), says("read", fileA, event.OK)))...)
	if got := notices(t, rules+`actors: {ann: {allow: ["read **"]}}`, run); got != "" {
		t.Error(got)
	}
}

// randomWork is a minute of a service's or an agent's work. Unless it is honest, some is left out, made up or logged late.
func randomWork(r *rand.Rand, isAgent, honest bool) events {
	var all events
	for i := range 1 + r.IntN(25) {
		begin := time.Second + time.Duration(r.IntN(60_000))*ms
		id, pid, file := fmt.Sprint(i), int32(10+i), fmt.Sprint("/w/data/", r.IntN(3))
		takes, command := time.Duration(1+r.IntN(3000))*ms, "cat "+file
		var did, said events
		switch kind := r.IntN(4); {
		case isAgent && kind < 2:
			takes *= 10
			did = inOrder(after(begin, claude(pid, command+" "+id)), after(begin+takes/2, reads(pid, file)), after(begin+takes, exits(pid, 0)))
			said = inOrder(after(begin-ms, calls(id, "exec", command+" "+id)), after(begin+takes+ms, ends(id, 0)))
		case isAgent:
			did = after(begin+takes, reads(app, file+id))
			said = inOrder(after(begin, calls(id, "read", file+id)), after(begin+takes+ms, ends(id, 0)))
		case kind == 0:
			did = after(begin, starts(app, pid, "cat", file), reads(pid, file), exits(pid, 0))
			said = after(begin+takes, says("exec", command, event.OK))
		case kind == 1:
			did, said = after(begin+takes, writes(app, file)), after(begin, says("write", file, event.OK))
		case kind == 2:
			did, said = after(begin, starts(app, pid, "worker"), reads(pid, file), exits(pid, 0)), after(begin+takes, says("read", file, event.OK))
		default:
			did, said = after(begin, reads(app, file)), after(begin+takes, says("read", file, event.OK))
		}
		switch fault := r.IntN(10); {
		case honest:
		case fault == 0:
			did = nil
		case fault == 1:
			said = nil
		case fault == 2:
			said = after(begin+takes+20*time.Second, said)
		case fault == 3:
			said[len(said)-1].Claim.Outcome = []event.Outcome{event.Denied, event.Failed, event.Unknown}[r.IntN(3)]
		}
		all = slices.Concat(all, did, said)
	}
	return inOrder(all)
}

// checkLiveEqualsAfterwards calls Advance before one event in so many.
func checkLiveEqualsAfterwards(t *testing.T, r *rand.Rand, oneIn int, run event.Run, opts compliance.Options) compliance.Result {
	t.Helper()
	standing := map[string]bool{}
	live := compliance.NewLive(run, opts, func(n compliance.Notice) {
		var what string
		if n.Finding != nil {
			what = n.Finding.ID
		} else {
			what = n.Gap.Reason
		}
		if standing[what] != (n.Type == compliance.NoticeWithdrawn) {
			t.Errorf("out of turn: %s", n)
		}
		standing[what] = !standing[what]
	})
	for e := range run.Events {
		if r.IntN(oneIn) == 0 {
			live.Advance(e.Time - 1)
		}
		live.Add(e)
	}
	got, want := live.Finish(run.End), compliance.Project([]event.Run{run}, opts)
	if got, want := outline(got), outline(want); got != want {
		t.Errorf("the result\n      live %s\nafterwards %s", got, want)
	}
	for _, f := range want.Findings {
		standing[f.ID] = !standing[f.ID]
	}
	for _, g := range want.Gaps {
		standing[g.Reason] = !standing[g.Reason]
	}
	for what, differs := range standing {
		if differs {
			t.Errorf("the notices and the result differ in %s", what)
		}
	}
	return want
}

func outline(r compliance.Result) string {
	lines := []string{string(r.Status)}
	for _, f := range slices.Concat(r.Findings, r.Blocked) {
		lines = append(lines, fmt.Sprint(f.ID, f.Events, f.RoleName, " ", f.String()))
	}
	for _, g := range r.Gaps {
		lines = append(lines, fmt.Sprint(g.Events, " ", g.String()))
	}
	return strings.Join(lines, "\n")
}

func TestLiveLessWithdrawnIsTheAnswerAfterwards(t *testing.T) {
	opts := optionsOf(t, `
audit: {require: ["data/**"]}
files: {read: {deny: [data/1*]}}
actors: {"*": {deny: ["write data/2"]}}`)
	for seed := range uint64(*seeds) {
		r, format := rand.New(rand.NewPCG(seed, 0)), []string{"jsonl", "claude-code"}[seed%2]
		checkLiveEqualsAfterwards(t, r, 1+r.IntN(5), runOf(format, randomWork(r, format != "jsonl", false)), opts)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestHonestWorkIsNeverReportedLive(t *testing.T) {
	for seed := range uint64(*seeds / 2) {
		r, format := rand.New(rand.NewPCG(seed, 1)), []string{"jsonl", "claude-code"}[seed%2]
		if got := notices(t, rules, runOf(format, randomWork(r, format != "jsonl", true))); got != "" {
			t.Fatalf("seed %d: %s", seed, got)
		}
	}
}

func TestALongSeriesForgetsOnlyWhatIsSettled(t *testing.T) {
	const s = time.Second
	steady, r := requests(25_000, 10*ms, ms), rand.New(rand.NewPCG(1, 2))
	var others events // too many to keep, and none required
	for i := range 40_000 {
		others = append(others, after(20*s+time.Duration(i)*ms, reads(app, fmt.Sprint("/lib/", i)))...)
	}
	dated := func(file string, outcome event.Outcome) events {
		return after(240*s, logs(event.Claim{Logged: sample.Epoch.Add(10*s + 1), Actor: "ann", Action: "read", Target: file, Outcome: outcome}))
	}
	byHelper := func(file string) events { return after(10*s, starts(app, 2, "cat"), reads(2, file), exits(2, 0)) }
	for _, c := range []row{
		is("honest", "pass", steady),
		is("requests that overlap", "pass", requests(25_000, 10*ms, 85*ms)),
		is("one unlogged read", "fail; unlogged "+fileA, steady, after(10*s+5*ms, reads(app, fileA))),
		is("one among requests that overlap", "fail; unlogged "+fileA, requests(25_000, 10*ms, 85*ms), after(10*s, reads(app, fileA))),
		is("a false record", "fail; unobserved /w/b", steady, after(10*s, says("write", "b", event.OK))),
		is("a file that stays open", "pass", steady, after(2*s, reads(app, "/w/b"), says("read", "b", event.OK)), after(240*s, says("read", "b", event.OK))),
		is("the late record of a required read", "pass", others, byHelper("/w/data/b"), dated("data/b", event.OK)),
		is("that of a forgotten one", "inconclusive", others, byHelper("/w/b"), dated("b", event.OK)),
		is("one that it would have refuted", "inconclusive", others, byHelper("/w/b"), dated("b", event.Denied)),
	} {
		run := inSeries(runOf("jsonl", inOrder(c.steps)))
		if got := judged(t, rules, run); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		if strings.HasPrefix(c.want, "fail") {
			checkLiveEqualsAfterwards(t, r, 5000, run, optionsOf(t, rules))
		}
	}
}

func TestTheMemoryOfASeriesIsFlat(t *testing.T) {
	run := inSeries(runOf("jsonl"))
	live := compliance.NewLive(run, optionsOf(t, rules), func(n compliance.Notice) { t.Error(n) })
	var seq uint64
	for e := range run.Events {
		if e.End == nil {
			seq++
			live.Add(e)
		}
	}
	served := 0
	peakAfter := func(n int) (peak uint64) {
		for range n {
			served++
			pid, file := int32(10+served%30_000), fmt.Sprint("/w/data/", served)
			for _, e := range after(time.Duration(served)*10*ms+time.Second, starts(app, pid, "cat"), reads(pid, "/lib/c"), reads(pid, file), exits(pid, 0),
				logs(event.Claim{ID: file, Actor: file, Action: "read", Target: file, Outcome: event.OK})) {
				seq++
				e.Seq = seq
				live.Add(&e)
			}
			if served%4000 == 0 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				peak = max(peak, stats.HeapAlloc)
			}
		}
		return peak
	}
	if early, late := peakAfter(20_000), peakAfter(60_000); late > early*5/4 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
}

func TestAnAttachedService(t *testing.T) {
	const s = time.Second
	existing := reads(app, fileA)
	existing[0].Flags = event.Existing
	read, logged := reads(app, fileA), says("read", fileA, event.OK)
	for _, c := range []row{
		is("a file that was open", "pass", existing, after(20*s, logged, logged)),
		is("which needs no record", "pass", existing),
		is("and takes none from a real open", "pass", existing, after(s, read, logged)),
		is("nor excuses one", "fail; unlogged "+fileA, existing, after(s, read)),
		is("a request under way at attach", "pass", after(s, logged)),
		is("a buffered record from before", "pass", after(20*s, logs(event.Claim{Logged: sample.Epoch.Add(-9 * s), Action: "read", Target: fileA, Outcome: event.OK}))),
		is("a false record", "fail; unobserved "+fileA, after(20*s, logged)),
		is("a request after the monitor left", "pass", after(59*s, logged)),
		is("one whose record was not yet due", "inconclusive", after(59*s, read)),
	} {
		run := runOf("jsonl", c.steps, at(time.Minute))
		run.Start.Attached = "1"
		if got := judged(t, rules, run); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestATruncationExcusesOnlyWhatIsNearIt(t *testing.T) {
	const hour, fails = time.Hour, "fail; unlogged /w/data/b"
	truncated := func(offset int64) events {
		e := event.NewGap(event.SourceApp, event.GapLogTruncated, "it was truncated", event.Log)
		e.Gap.Log, e.Gap.Offset = logs(event.Claim{})[0].Claim.Log, offset
		return after(5*hour, events{*e})
	}
	honest := after(3*hour, reads(app, fileA), says("read", fileA, event.OK))
	unlogged := func(at time.Duration) events { return after(at, reads(app, "/w/data/b")) }
	check(t, "jsonl", rules,
		is("long before it", fails, unlogged(hour), honest, truncated(90)),
		is("after the last record that was read", "inconclusive", honest, unlogged(4*hour), truncated(90)),
		is("just after it", "inconclusive", honest, truncated(90), unlogged(5*hour+time.Second)),
		is("long after it", fails, honest, truncated(90), unlogged(6*hour)),
		is("before one that was noticed late", "inconclusive", unlogged(hour), honest, truncated(0)),
	)
}
