package daemon

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

func TestAStoppedClientHoldsUpNobody(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	a.begin()
	a.do("Set", Settings{Level: protocol.AllEvents})
	const opens = 20_000 // more than the socket and the queue hold
	a.do("Start", waitFor("go")+fmt.Sprintf("i=0; while [ $((i+=1)) -le %d ]; do : <go; done; : >done", opens))
	check(t, a.process.Signal(syscall.SIGSTOP))
	m.touch("go")
	m.awaitFile("done")
	wantGaps(t, m.connect(bob).record("true"))
	wantGaps(t, m.connect(alice).record("true"))

	check(t, a.process.Signal(syscall.SIGCONT))
	a.do("Wait", None{})
	wantGaps(t, a.end("Seal"))
	if told := strings.Count(spell(ask[Seen](a, "Seen", None{}).Events), m.work+"/go"); told != opens {
		t.Errorf("the client was told of %d opens, want %d", told, opens)
	}
}

func TestEachUserHasLimitsOfTheirOwn(t *testing.T) {
	m := newMachine(t, func(c *Config) { c.Limits.Connections, c.Limits.AllConnections, c.Limits.Trees = 2, 3, 1 })
	a, second, b := m.connect(alice), m.connect(alice), m.connect(bob)
	refused(t, m.puppet(as(alice)).dial(m.socket, version), "the limit for one user")
	refused(t, m.puppet(as(bob)).dial(m.socket, version), "which is its limit")
	m.connect(0)

	a.begin()
	a.do("Start", waitFor("go"))
	second.begin()
	refused(t, second.try("Start", "true"), "commands at once")
	wantGaps(t, b.record("true"))
	m.touch("go")
	a.do("Wait", None{})
	second.sh("true")

	check(t, second.process.Kill())
	third := m.puppet(as(alice))
	await(t, "the connection to come free", func() bool { return third.dial(m.socket, version) == nil })
}

func TestARunThatFillsItsUsersDiskIsInterrupted(t *testing.T) {
	asked := make(chan uint32, 1000)
	m := newMachine(t, func(c *Config) {
		c.Limits.Disk, c.MakeRoom = 2*streamSize, func(uid uint32, _ int64) { asked <- uid }
	})
	a := m.connect(alice)
	id := a.begin()
	a.do("Start", "/bin/true $(head -c 90000 /dev/urandom | base64); "+waitFor("go")+": >after")
	if run := m.whole(alice, id); run.State != event.Interrupted || <-asked != alice {
		t.Errorf("the run is %s", run.State)
	}
	refused(t, a.try("Seal", event.RunEnd{}), "keeps for one user")
	m.touch("go")
	m.awaitFile("after")
	wantGaps(t, m.connect(bob).record("true"))

	check(t, a.dial(m.socket, version))
	refused(t, a.try("Begin", event.RunStart{}), "keeps for one user")
	check(t, os.Remove(m.Folder.Whole(alice).Path(id)))
	wantGaps(t, a.record("true"))
}

func TestASegmentThatTakesTooMuchMemorySpoilsOnlyItsSeries(t *testing.T) {
	m := newMachine(t, func(c *Config) { c.Limits.Memory = 1 << 20 })
	a := m.connect(alice)
	a.begin()
	a.sh("true")
	a.do("Publish", event.NewNote(event.SourceRunner, "topic", strings.Repeat("x", protocol.MaxRequest-1000)))
	wantGaps(t, a.end("Cut"))
	wantGaps(t, a.end("Cut"), event.GapMissingRun)
	wantGaps(t, a.end("Seal"), event.GapMissingRun)
	wantGaps(t, m.connect(bob).record("true"))
}

func TestWhatIsKeptOfAUsersRequestsIsBounded(t *testing.T) {
	m := newMachine(t)
	large := event.RunStart{Case: strings.Repeat("x", 1<<20)}
	var last wire
	for range requestMemory / weight(len(large.Case)) {
		last = m.wire()
		last.begin(large)
	}
	w, begin := m.wire(), &protocol.Request{Begin: &protocol.Begin{Start: large}}
	must(w.ask(hello))(t)
	_, err := w.ask(begin)
	refused(t, err, "all the memory")
	wantGaps(t, m.connect(bob).record("true"))
	last.Close()
	await(t, "the memory to come free", func() bool {
		_, err := w.ask(begin)
		return err == nil
	})
}

func TestAUserWhoAsksTooMuchWaitsAlone(t *testing.T) {
	m := newMachine(t, func(c *Config) { c.Limits.Rate = 1 })
	w := m.wire()
	must(w.ask(hello))(t)
	attach := &protocol.Request{Attach: &protocol.Attach{}}
	_, err := w.ask(attach)
	refused(t, err, "no run")
	must(w.Write(must(protocol.Encode(attach))(t)))(t)
	wantGaps(t, m.connect(bob).record("true"))
	check(t, w.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
	_, err = w.answer()
	refused(t, err, "timeout")
}

func TestWhatIsTooLargeIsRefused(t *testing.T) {
	m := newMachine(t)
	w := m.wire()
	must(w.Write(binary.BigEndian.AppendUint32(nil, protocol.MaxRequest+1)))(t)
	_, err := w.answer()
	refused(t, err, "too large")

	var secrets []string
	for i := range maxSecrets + 1 {
		secrets = append(secrets, fmt.Sprintf("TOKEN=dummy%08d", i))
	}
	empty := make([]string, 200_000)
	for says, request := range map[string]*protocol.Request{
		"more secret variables": {Learn: secrets},
		"values":                {Seal: &event.RunEnd{Unchanged: empty, Committed: empty, Agents: empty}},
	} {
		w = m.wire()
		w.begin(event.RunStart{})
		_, err = w.ask(request)
		refused(t, err, says)
	}
	_, err = m.wire().ask(hello, 0, 0, 0)
	refused(t, err, "too many descriptors")

	// An honest client sends a gap in place of such an event.
	a := m.connect(alice)
	a.begin()
	a.do("Publish", event.NewNote(event.SourceRunner, "topic", strings.Repeat("x", protocol.MaxRequest)))
	a.sh("true")
	wantGaps(t, a.end("Seal"), event.GapLostEvents)
}
