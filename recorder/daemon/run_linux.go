package daemon

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A run is a connection's recording: one run, or a series.
type run struct {
	*session
	start   event.RunStart
	monitor *sysmon.UserMonitor
	copies  *copies
	trees   map[protocol.TreeID]*tree

	level   atomic.Uint32
	servers atomic.Pointer[[]agents.Server]
	// witnessed means that the kernel has reported something, or that a cgroup is being watched.
	witnessed atomic.Bool
	// excused means that the client has said why the run shows nothing.
	excused bool
	hasSeam bool

	learning     sync.Mutex
	secrets      map[string]bool
	secretsBytes int
}

// These bound what the daemon holds in memory for a run, and goes through for each exec.
const (
	maxTraits       = 32 << 10
	maxSecrets      = 4096
	maxSecretsBytes = 2 << 20
)

func checkTraits(traits *event.AgentTraits) error {
	if encoded, err := archive.Marshal(traits); err != nil || len(encoded) > maxTraits {
		return fmt.Errorf("the agent's profile is over the daemon's limit of %d KiB", maxTraits>>10)
	}
	return nil
}

func beginRun(s *session, begin *protocol.Begin) (*run, error) {
	if err := checkTraits(begin.Start.AgentTraits); err != nil {
		return nil, err
	}
	monitor, err := s.user.openMonitor()
	if err != nil {
		return nil, err
	}
	r := &run{session: s, monitor: monitor, trees: map[protocol.TreeID]*tree{}, secrets: map[string]bool{}}
	if r.copies, err = newCopies(s, begin.Prompts); err != nil {
		return nil, err
	}
	r.start = s.stampStart(begin.Start, r.id())
	s.announceRun(r.start.ID)
	r.copies.begin(r.start)
	return r, nil
}

// id is that of the current segment.
func (r *run) id() string { return *r.copies.id.Load() }

func (r *run) publishAll(events []protocol.Event) error {
	now := event.At(time.Now())
	for i := range events {
		e, err := clientEvent(&events[i], now)
		if err != nil {
			return err
		}
		neverStarted := e.Gap != nil && e.Gap.Kind == event.GapNotStarted && e.Gap.Affects()
		r.excused = r.excused || neverStarted
		r.copies.publish(e)
	}
	return nil
}

func (r *run) learn(environ []string) error {
	r.learning.Lock()
	defer r.learning.Unlock()
	for _, entry := range redact.SecretVariables(environ) {
		if r.secrets[entry] {
			continue
		}
		if r.secretsBytes += len(entry); len(r.secrets) == maxSecrets || r.secretsBytes > maxSecretsBytes {
			return fmt.Errorf("the run has more secret variables than the daemon can mask (%d, or %d MiB)", maxSecrets, maxSecretsBytes>>20)
		}
		r.secrets[entry] = true
		r.copies.learn(entry)
	}
	return nil
}

func (r *run) setServers(servers []agents.Server) {
	r.servers.Store(new(slices.DeleteFunc(servers, func(s agents.Server) bool { return len(s.Argv) == 0 })))
}

// nameServer returns the exec of an MCP server with its name, and any other event as it is.
func (r *run) nameServer(e *event.Event) *event.Event {
	servers := r.servers.Load()
	if servers == nil || e.Kind != event.KindExec || e.Outcome != event.OK {
		return e
	}
	i := slices.IndexFunc(*servers, func(s agents.Server) bool { return s.StartedBy(e.Exec.Argv) })
	if i < 0 {
		return e
	}
	named := *e
	named.Exec = new(*e.Exec)
	named.Exec.Server = (*servers)[i].Name
	return &named
}

func (r *run) sync() {
	r.monitor.Sync()
	for _, t := range r.trees {
		t.handOver()
	}
}

// checkWitnessed keeps a run in which nothing was watched from looking monitored.
func (r *run) checkWitnessed() {
	if r.start.Monitor != string(sysmon.None) && !r.witnessed.Load() && !r.excused {
		r.copies.publish(event.NewGap(event.SourceKernel, event.GapNoMonitor, "the daemon watched no process in this run", event.KernelEvidence()...))
	}
}

func (r *run) cut(cut *protocol.Cut) (*protocol.Reply, error) {
	r.sync() // a loss belongs to the segment that lacks the events
	r.checkWitnessed()
	next := r.start
	next.ID, next.Planned = archive.NewID(), nil
	next.Resolvers, next.SearchDomains = cut.Resolvers, cut.SearchDomains
	r.hasSeam = true
	r.announceRun(next.ID)
	sealed, err := r.copies.cut(cut.End, next)
	return &protocol.Reply{Sealed: sealed}, err
}

func (r *run) seal(end event.RunEnd) (*protocol.Reply, error) {
	r.finishAll()
	r.checkWitnessed()
	end.Next = ""
	sealed, err := r.copies.seal(&end)
	return &protocol.Reply{Sealed: sealed}, err
}

// discard keeps whatever the kernel saw, or a client could take back a run that it did not like.
func (r *run) discard() error {
	r.finishAll()
	if isEmpty := !r.witnessed.Load() && !r.hasSeam; isEmpty && r.mayDiscard() {
		r.copies.discard()
		return nil
	}
	r.interrupt()
	return errors.New("the daemon keeps the run, as interrupted")
}

func (r *run) mayDiscard() bool {
	_ = r.copies.flush() // so that no frame is handed on afterwards
	return r.server.MayDiscard == nil || r.server.MayDiscard(&r.start)
}

func (r *run) interrupt() {
	r.finishAll()
	if _, err := r.copies.seal(nil); err != nil {
		r.server.Log.Error("sealing an interrupted run", "uid", r.caller.uid, "error", err)
	}
}
