package attest

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/status"
)

const traceType = "https://in-toto.io/attestation/runtime-trace/v0.1"

type trace struct {
	Monitor struct {
		Type         string    `json:"type"`
		ConfigSource Resource  `json:"configSource"`
		TracePolicy  judgement `json:"tracePolicy"`
	} `json:"monitor"`
	MonitoredProcess struct {
		HostID string `json:"hostID"`
		Type   string `json:"type"`
		Event  string `json:"event"`
	} `json:"monitoredProcess"`
	MonitorLog struct {
		Process    []program  `json:"process"`
		Network    []peer     `json:"network"`
		FileAccess []Resource `json:"fileAccess,omitempty"`
	} `json:"monitorLog"`
	Metadata struct {
		BuildStartedOn  event.Time `json:"buildStartedOn"`
		BuildFinishedOn event.Time `json:"buildFinishedOn"`
		Command         []string   `json:"command"`
		ExitStatus      int        `json:"exitStatus"`
		Run             Resource   `json:"run"`
	} `json:"metadata"`
}

// A judgement is the policy, and what it made of the run.
type judgement struct {
	// Files has the policy's own first, and then those that it extends.
	Files []Resource `json:"files"`
	// JudgedBy is the version of acrec, which the built-in rules and sets come with.
	JudgedBy string        `json:"judgedBy"`
	AsOf     string        `json:"asOf"`
	Verdict  status.Status `json:"verdict"`
	Findings int           `json:"findings"`
	Blocked  int           `json:"blocked"`
	Gaps     int           `json:"gaps"`
	Waived   int           `json:"waived"`
}

type program struct {
	Path  string `json:"path"`
	Role  string `json:"role"`
	Count int    `json:"count"`
}

// A peer is the other end of some connections.
type peer struct {
	Direction string `json:"direction"`
	IP        string `json:"ip,omitempty"`
	Hostname  string `json:"hostname,omitempty"`
	Port      int    `json:"port,omitempty"`
	// Socket is the address of a peer that has no port.
	Socket   string        `json:"socket,omitempty"`
	Protocol string        `json:"protocol,omitempty"`
	Program  string        `json:"program"`
	Outcome  event.Outcome `json:"outcome"`
	Count    int           `json:"count"`
}

// RuntimeTrace says what a run ran, reached and read, and gives a policy's verdict, whatever that is.
// Its subjects are the run's outputs or, if none were asked for, the run itself. version is this acrec's.
func RuntimeTrace(run event.Run, opts compliance.Options, version string) (Statement, status.Status, error) {
	var t trace
	b := follow(run)
	programs, peers := map[program]int{}, map[peer]int{}
	b.OnStep(func(s *model.Step) {
		switch {
		case s.Is(model.Ran) && !s.Unsuccessful():
			programs[program{Path: b.original(s.Path), Role: string(s.Role().Kind)}]++
		case s.Is(model.Connected, model.Sent, model.Accepted, model.LookedUp):
			peers[peerOf(s)]++
		}
	})
	if err := b.read(event.Files, event.Execs, event.Network, event.Privileges); err != nil {
		return Statement{}, "", err
	}
	subjects := b.outputs
	if len(subjects) == 0 {
		if run.Head == "" {
			return Statement{}, "", notWhole("its last segment is not sealed yet; add --sealed")
		}
		subjects = []Resource{b.evidence()}
	}
	judged, err := b.judge(opts, version)
	if err != nil {
		return Statement{}, "", err
	}

	t.Monitor.Type, t.Monitor.ConfigSource, t.Monitor.TracePolicy = base+"/monitors/"+b.Start.Monitor, judged.Files[0], judged
	t.MonitoredProcess.HostID, t.MonitoredProcess.Type, t.MonitoredProcess.Event = b.hostURI(), buildType, b.Start.ID
	t.MonitorLog.Process, t.MonitorLog.Network, t.MonitorLog.FileAccess = []program{}, []peer{}, b.inputs
	for _, p := range slices.SortedFunc(maps.Keys(programs), program.compare) {
		p.Count = programs[p]
		t.MonitorLog.Process = append(t.MonitorLog.Process, p)
	}
	for _, p := range slices.SortedFunc(maps.Keys(peers), peer.compare) {
		p.Count = peers[p]
		t.MonitorLog.Network = append(t.MonitorLog.Network, p)
	}
	t.Metadata.BuildStartedOn, t.Metadata.BuildFinishedOn = b.Start.Time, b.finished
	t.Metadata.Command, t.Metadata.ExitStatus, t.Metadata.Run = b.Start.Argv, run.End.Exit.Status(), b.evidence()
	return b.statement(subjects, traceType, t), judged.Verdict, nil
}

func (b *build) judge(opts compliance.Options, version string) (judgement, error) {
	chosen, err := opts.Policies.For(b.Case)
	if err != nil {
		return judgement{}, err
	}
	result := compliance.Project([]event.Run{b.Run}, opts)
	j := judgement{
		JudgedBy: version, AsOf: cmp.Or(opts.AsOf, b.Start.Time.UTC()).Format("2006-01-02"), Verdict: result.Status,
		Findings: len(result.Findings), Blocked: len(result.Blocked), Gaps: len(result.Gaps), Waived: len(result.Waived) + len(result.WaivedGaps),
	}
	for _, text := range chosen.Texts() {
		j.Files = append(j.Files, Resource{Name: text.Name, Digest: sha256Digest(text.SHA256)})
	}
	return j, nil
}

func peerOf(s *model.Step) peer {
	p := peer{Direction: "outbound", Protocol: s.Net.Protocol, Program: s.Program.Name(), Outcome: s.Outcome}
	host, port, err := net.SplitHostPort(s.Net.Address)
	if p.Port, _ = strconv.Atoi(port); err != nil || s.Net.Protocol == "unix" {
		p.Socket, p.Port = s.Net.Address, 0
	} else if net.ParseIP(host) != nil {
		p.IP = host
	} else {
		p.Hostname = host // only a proxy knew the address
	}
	if len(s.Net.Names) > 0 {
		p.Hostname = s.Net.Names[0]
	}
	if s.Is(model.Accepted) {
		p.Direction, p.Port = "inbound", 0 // a client's port means nothing
	}
	return p
}

func (p program) compare(q program) int {
	return cmp.Or(cmp.Compare(p.Path, q.Path), cmp.Compare(p.Role, q.Role))
}

func (p peer) compare(q peer) int {
	texts := func(p peer) []string { return []string{p.Direction, p.Hostname, p.IP, p.Socket, p.Protocol, p.Program} }
	return cmp.Or(slices.Compare(texts(p), texts(q)), cmp.Compare(p.Port, q.Port), cmp.Compare(p.Outcome, q.Outcome))
}
