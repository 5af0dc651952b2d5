package daemon

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

func TestUsersRecordAtOnceAndReadOnlyTheirOwn(t *testing.T) {
	m := newMachine(t)
	a, b := m.connect(alice), m.connect(bob)
	id := a.begin()
	a.do("Start", waitFor("go")+": >by-alice")
	bobs := b.record(": >by-bob")
	if held := ask[[]protocol.Held](a, "List", ""); len(held) != 1 || held[0].Start.ID != id || held[0].State != event.Live {
		t.Errorf("alice is shown %+v", held)
	}
	refused(t, a.try("Fetch", id), "not sealed yet")
	m.touch("go")
	a.do("Wait", None{})
	alices := a.end("Seal")

	wantText(t, "alice's run", text(alices), "by-alice", "by-bob")
	wantText(t, "bob's run", text(bobs), "by-bob", "by-alice")
	wantGaps(t, alices)
	for _, id := range []string{id, "../../65534/runs/" + id, m.Folder.Whole(alice).Path(id), ""} {
		refused(t, b.try("Fetch", id), "holds no run")
	}
	if held := ask[[]protocol.Held](b, "List", "/elsewhere"); len(held) != 0 {
		t.Errorf("another project has the runs %+v", held)
	}
	refused(t, a.try("Begin", event.RunStart{}), "one run")
}

func TestTheDaemonOverwritesWhatItKnowsBetter(t *testing.T) {
	m := newMachine(t)
	bobs := m.connect(bob).record("true")
	a, before := m.connect(alice), event.At(time.Now())
	a.do("Begin", event.RunStart{
		ID: bobs.Start.ID, Time: 1, Host: "other", UID: bob, Monitor: "ptrace", Kernel: "0", Outer: bobs.Start.ID, Case: "kept",
		Daemon: &event.Daemon{UID: bob}, Segment: &event.Segment{Series: bobs.Start.ID, Number: 2, Previous: bobs.Start.ID, PreviousHead: bobs.Head},
	})
	for _, at := range []event.Time{1, before.Add(time.Hour)} {
		note := event.NewNote(event.SourceRunner, "topic", "text")
		note.Time, note.Path, note.End = at, "/smuggled", &event.RunEnd{Error: "smuggled"}
		a.do("Publish", note)
	}
	a.sh("true")
	forged := event.RunEnd{Time: 1, Next: bobs.Start.ID}
	first := m.whole(alice, ask[protocol.Sealed](a, "Cut", forged).Run)
	second := m.whole(alice, ask[protocol.Sealed](a, "Seal", forged).Run)

	got := first.Start
	want := event.RunStart{
		ID: got.ID, Time: got.Time, Host: "machine", UID: alice, Case: "kept", Version: version,
		Monitor: "ebpf", MonitorReason: bobs.Start.MonitorReason, Kernel: bobs.Start.Kernel, Arch: bobs.Start.Arch, BootID: bobs.Start.BootID, Nodename: bobs.Start.Nodename,
		Daemon: &event.Daemon{Version: version, UID: alice, User: "nobody"}, Segment: &event.Segment{Series: got.ID, Number: 1, Began: got.Time},
	}
	if diff := cmp.Diff(want, got); diff != "" || got.ID == bobs.Start.ID {
		t.Errorf("the start of %s: %s", got.ID, diff)
	}
	if link := second.Start.Segment; link.PreviousHead != first.Head || first.End.Next != second.Start.ID || second.End.Next != "" {
		t.Errorf("the segments are linked by %+v, %q and %q", link, first.End.Next, second.End.Next)
	}
	for e := range first.Events {
		if e.Time < before || e.Time > event.At(time.Now()) {
			t.Errorf("a %s is dated %s", e.Kind, e.Time)
		}
	}
	wantText(t, "the run", text(first), "topic", "smuggled")
}

func TestAClientCannotSpeakForTheKernelOrTheDaemon(t *testing.T) {
	m := newMachine(t)
	for _, e := range []*event.Event{
		{Source: event.SourceKernel, Kind: event.KindFile, Path: "/forged"},
		{Source: event.SourceRunner, Kind: event.KindExec, Path: "/forged"},
		{Source: event.SourceRunner, Kind: event.KindRunEnd},
		{Source: event.SourceRunner, Kind: event.KindRunStart},
		{Source: 200, Kind: event.KindNote},
		event.NewNote(event.SourceKernel, "setuid", "/forged"),
		event.NewNote(event.SourceRecorder, event.TopicNested, "/forged"),
	} {
		w := m.wire()
		id := w.begin(event.RunStart{})
		_, err := w.ask(&protocol.Request{Publish: []protocol.Event{protocol.Pack(e)}})
		refused(t, err, "a client cannot publish")
		run := m.whole(0, id)
		wantGaps(t, run, event.GapInterrupted)
		wantText(t, "the run", text(run), id, "/forged")
	}
}

func TestOnlyTheCallerMayWriteToItsConnection(t *testing.T) {
	m := newMachine(t)
	w := m.wire()
	id := w.begin(event.RunStart{})
	file := must(w.File())(t)
	defer file.Close()
	other := exec.Command("cat")
	other.Stdin, other.Stdout = strings.NewReader(string(must(protocol.Encode(&protocol.Request{Seal: &event.RunEnd{}}))(t))), file
	check(t, other.Run())
	_, err := w.answer()
	refused(t, err, "another process")
	wantGaps(t, m.whole(0, id), event.GapInterrupted)
}

func TestARunCannotLookBetterWatchedThanItWas(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	a.begin()
	wantGaps(t, a.end("Seal"), event.GapNoMonitor)

	check(t, a.dial(m.socket, version))
	a.begin()
	a.do("Start", ": >began; "+waitFor("never"))
	m.awaitFile("began")
	wantGaps(t, a.end("Seal"), event.GapSurvivors)

	check(t, a.dial(m.socket, version))
	id := a.begin()
	a.sh("true")
	refused(t, a.try("Discard", None{}), "keeps the run")
	wantGaps(t, m.whole(alice, id), event.GapInterrupted)

	check(t, a.dial(m.socket, version))
	id = a.begin()
	a.do("Discard", None{})
	if _, found := m.Folder.Whole(alice).Find(id, token.TrustAny); found {
		t.Error("a run in which nothing happened was kept")
	}
}

func TestKernelEventsAreMaskedAndNamedBeforeTheyAreStored(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	a.begin()
	a.do("Set", Settings{Environ: []string{"API_TOKEN=dummy4f7c2a9e"}, Servers: []agents.Server{{}, {Name: "a-server", Argv: []string{"env", "true"}}}})
	a.sh(`/bin/echo dummy4f7c2a9e; env true; ln -s /bin/true codex; ./codex exec "a private prompt"; : </etc/passwd`)
	stored := text(a.end("Seal"))
	wantText(t, "the run", stored, "a-server", "dummy4f7c2a9e")
	wantText(t, "the run", stored, "/etc/passwd", "private prompt")
	told := ask[Seen](a, "Seen", None{}).Events
	wantText(t, "what the client was told", spell(told), "dummy4f7c2a9e", "")
	if slices.ContainsFunc(told, func(e event.Event) bool { return e.Kind == event.KindFile }) {
		t.Error("the client was told of files unasked")
	}
}

func TestASegmentCarriesItsProcessesAndTheirOpenFiles(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	a.begin()
	a.do("Start", ": </etc/group; exec 3</etc/passwd; : >began; "+waitFor("go"))
	m.awaitFile("began")
	a.end("Cut")
	m.touch("go")
	a.do("Wait", None{})
	second := a.end("Seal")
	wantGaps(t, second)
	var carried []string
	for e := range second.Carried {
		carried = append(carried, e.Kind.String()+" "+e.Spelled())
	}
	if !slices.Contains(carried, "exec /bin/sh") || !slices.Contains(carried, "file /etc/passwd") || slices.Contains(carried, "file /etc/group") {
		t.Errorf("the segment carries %q", carried)
	}
}

func TestARunInsideAnotherIsMarkedInBoth(t *testing.T) {
	m := newMachine(t)
	outer := m.connect(alice)
	outer.do("Begin", event.RunStart{Attached: "1"})
	inner := m.connect(alice)
	outer.do("Attach", inner.process.Pid)
	start := ask[event.RunStart](inner, "Begin", event.RunStart{})
	beside := m.connect(alice).record("true").Start
	run := outer.end("Seal")
	if !start.Nested || start.Outer != run.Start.ID || beside.Nested || run.Start.Nested {
		t.Errorf("nested: inner %v in %q, beside %v, outer %v", start.Nested, start.Outer, beside.Nested, run.Start.Nested)
	}
	wantText(t, "the outer run", text(run), start.ID, beside.ID)
}

func TestAKilledClientLeavesTheProgramRunning(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	id := a.begin()
	a.do("Start", ": >before; "+waitFor("go")+": >after")
	m.awaitFile("before")
	reader := m.connect(alice)
	check(t, a.process.Kill())
	must(a.process.Wait())(t)
	run := reader.fetch(id).Run(token.TrustKeys(m.Key.Public()))
	m.touch("go")
	m.awaitFile("after")
	if run.State != event.Interrupted || !run.Trusted {
		t.Errorf("the run is %s, and trusted: %v", run.State, run.Trusted)
	}
	wantText(t, "the run", text(run), m.work+"/before", m.work+"/after")
}

func TestAKilledOrStoppedDaemonLeavesTheProgramRunning(t *testing.T) {
	d := rig.StartDaemon(t)
	m := &machine{t: t, work: rig.TempDir(t)}
	check(t, os.Chmod(m.work, 0o777))
	a := m.puppet(as(alice))
	check(t, a.dial(d.Socket, "another"))
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		check(t, a.dial(d.Socket, a.welcome.Version))
		id := a.begin()
		a.do("Start", waitFor(id)+": >"+id+".after")
		a.do("Publish", event.NewNote(event.SourceRunner, "topic", "acknowledged"))
		d.Stop(sig)
		m.touch(id)
		m.awaitFile(id + ".after")
		refused(t, a.try("Seal", event.RunEnd{}), protocol.ErrLost.Error())

		d.Start()
		check(t, a.dial(d.Socket, a.welcome.Version))
		run := a.fetch(id).Run(token.TrustKeys(a.welcome.Key))
		if run.State != event.Interrupted || !run.Trusted {
			t.Errorf("after %v the run is %s, and trusted: %v", sig, run.State, run.Trusted)
		}
		wantText(t, "the run", text(run), "acknowledged", "")
	}
}

func TestDifferentVersionsSaySo(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	id := a.record("true").Start.ID
	check(t, a.dial(m.socket, "9.9"))
	const says = "the daemon is acrec test, and this is acrec 9.9"
	wantText(t, "the welcome", a.welcome.Refusal, says, "")
	refused(t, a.try("Begin", event.RunStart{}), says)
	a.do("Fetch", id)
}
