package recorder

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// FindAgent returns the agent CLI that a command is, or nil. A name that is not empty says which it is.
// A broken profile is an error only if it is that agent's.
func (s *Site) FindAgent(name string, argv, env []string) (_ *agents.Detected, err error) {
	detector := s.Agents().Detector(auditlog.EscapeGlob)
	profile := detector.Recognise(argv)
	if name != "" {
		if profile, err = s.Agents().Profile(name); err != nil {
			return nil, err
		}
	}
	if profile != nil && profile.Broken != nil {
		return nil, profile.Broken
	}
	if profile == nil {
		return nil, nil
	}
	return detector.Session(profile, argv, env), nil
}

// BrokenProfiles says what is wrong with each profile that FindAgent passes over.
func (s *Site) BrokenProfiles() []error { return s.Agents().Detector(auditlog.EscapeGlob).Broken() }

// An agentWatch notices each agent CLI that a command starts. It follows the log of one
// that was started through a script, and notes which execs are the MCP servers in its settings.
type agentWatch struct {
	recording *Recording
	detector  *agents.Detector

	mu      sync.Mutex
	servers []agents.Server
	// names are the agents that the run's start does not name, and specs their logs.
	names, specs []string
	tailers      []*auditlog.Tailer
	missed       *event.Gap
}

// maxAgentLogs bounds the logs that are followed, in a run that gives each agent a home of its own.
const maxAgentLogs = 64

func newAgentWatch(r *Recording) *agentWatch {
	detector := r.opts.Site.Agents().Detector(auditlog.EscapeGlob)
	w := &agentWatch{recording: r, detector: detector}
	r.agents.Store(w)
	if r.start.Agent != "" {
		if profile, err := r.opts.Site.Agents().Profile(r.start.Agent); err == nil {
			w.servers = detector.Servers(profile, r.opts.Argv, r.opts.Env, r.start.Cwd)
			r.daemon.nameServers(w.servers)
		}
	}
	return w
}

// see is given each of the kernel's events before it is stored. It names the server in the exec of an MCP server.
func (w *agentWatch) see(e *event.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, tailer := range w.tailers {
		tailer.Observe(e)
	}
	if e.Kind != event.KindExec || e.Outcome != event.OK {
		return
	}
	argv := e.Exec.Argv
	if i := slices.IndexFunc(w.servers, func(s agents.Server) bool { return s.StartedBy(argv) }); i >= 0 {
		e.Exec.Server = w.servers[i].Name
	} else if profile := w.detector.Recognise(argv); profile != nil {
		w.started(profile, e)
	}
}

// started learns an agent's MCP servers, and follows its log unless the run follows one already.
func (w *agentWatch) started(profile *agents.Profile, e *event.Event) {
	r, env := w.recording, w.environment(e.PID)
	if profile.Broken != nil {
		w.miss(fmt.Sprintf("the command started %s, whose profile is broken: %v", profile.Name, profile.Broken))
		return
	}
	for _, server := range w.detector.Servers(profile, e.Exec.Argv, env, e.Exec.Cwd) {
		if !slices.ContainsFunc(w.servers, func(s agents.Server) bool { return s.StartedBy(server.Argv) }) {
			w.servers = append(w.servers, server)
		}
	}
	r.daemon.nameServers(w.servers)
	if r.start.Agent != "" || agents.IsHelper(e.Exec.Argv) {
		return
	}
	if !slices.Contains(w.names, profile.Name) {
		w.names = append(w.names, profile.Name)
	}
	if len(r.opts.AuditLogs) == 0 {
		for _, spec := range w.detector.Session(profile, e.Exec.Argv, env).Logs {
			w.follow(spec)
		}
	}
}

// environment is that of a process, which a wrapper may have changed, or the run's if the process has gone.
func (w *agentWatch) environment(pid int32) []string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	if len(data) == 0 || w.recording.sandbox != nil {
		return w.recording.opts.Env
	}
	return strings.Split(string(data), "\x00")
}

func (w *agentWatch) follow(spec string) {
	r := w.recording
	missed := func(why string) {
		w.miss(fmt.Sprintf("the command started an agent whose log %s was not followed: %s", spec, why))
	}
	switch {
	case slices.Contains(w.specs, spec):
		return
	case len(w.specs) >= maxAgentLogs:
		missed("there are too many")
		return
	}
	w.specs = append(w.specs, spec)
	if strings.HasSuffix(spec, ":"+event.StdoutLog) {
		missed("it is only printed; record with --audit-log " + spec)
		return
	}
	r.daemon.need(protocol.Writes)
	tailer, err := auditlog.Follow(auditlog.Options{
		Specs: []string{spec}, Dir: r.start.Cwd, Workspace: r.start.Workspace, Home: r.start.Home,
		Settings: r.opts.Site.Settings.Audit, Since: r.start.Time.UTC(),
	}, r)
	if err != nil {
		missed(err.Error())
		return
	}
	w.tailers = append(w.tailers, tailer)
}

func (w *agentWatch) miss(reason string) {
	gap := event.NewGap(event.SourceRecorder, event.GapLogMissing, reason, event.Log)
	w.missed = gap.Gap
	w.recording.Publish(gap)
}

// seam returns the agents that have been met so far, and the open gaps of their logs.
func (w *agentWatch) seam() (names []string, open []event.Gap) {
	w.mu.Lock()
	names, tailers := slices.Clone(w.names), slices.Clone(w.tailers)
	w.mu.Unlock() // or the monitor would wait while the logs are read
	for _, tailer := range tailers {
		open = append(open, tailer.Seam()...)
	}
	return names, open
}

// missedLog returns the gap for a log that is not followed, or nil.
func (w *agentWatch) missedLog() *event.Gap {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.missed
}

// close reads what is left of the logs, and returns the agents that were met.
func (w *agentWatch) close() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, tailer := range w.tailers {
		tailer.Close()
	}
	w.tailers = nil
	return w.names
}
