// Package activity boils a run down to the distinct things that it did, named
// so that another run of the same work names them alike. It judges nothing.
package activity

import (
	"cmp"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/naming"
)

// A Verb is a kind of act.
type Verb string

// The verbs, in the order in which acts are sorted.
const (
	Run       Verb = "run"
	Write     Verb = "write"
	Delete    Verb = "delete"
	Read      Verb = "read"
	Connect   Verb = "connect"
	Listen    Verb = "listen"
	Privilege Verb = "privilege"
)

var verbOrder = []Verb{Run, Write, Delete, Read, Connect, Listen, Privilege}

// A Key is what two acts must share to be the same.
type Key struct {
	Verb Verb `json:"verb"`
	// Subject is a path or an address, with the run's folders as variables and
	// what was made up for the moment as *.
	Subject string        `json:"subject"`
	Outcome event.Outcome `json:"outcome"`
	// Private means that the file was on a mount that the host does not see.
	Private bool `json:"private,omitempty"`
}

// An Act is one thing that a run did, however often. All but Count describe the first time.
type Act struct {
	Key
	// Target is the real path or address.
	Target string      `json:"target"`
	Errno  event.Errno `json:"errno,omitempty"`
	// By is the name of the program that did it, and Argv the arguments of one that was run.
	By    string   `json:"by,omitempty"`
	Argv  []string `json:"argv,omitempty"`
	Seq   uint64   `json:"seq"`
	Count uint64   `json:"count"`
	// Routine marks what programs do as a matter of course: loading libraries,
	// using caches, making and removing scratch files.
	Routine    bool `json:"routine,omitempty"`
	Credential bool `json:"credential,omitempty"`

	// Scratch marks a temporary file or folder that the run itself made.
	Scratch bool `json:"-"`
	// Folder marks a read that listed a folder.
	Folder bool `json:"-"`
	// Net is the other end of a connection, and Served says that the run itself listened there.
	Net    *event.Net `json:"-"`
	Served bool       `json:"-"`
}

// An Activity is all that one run did.
type Activity struct {
	Acts      []*Act
	Processes int
	Claims    int
	// Missed counts the looks for a file that was not there, and the making of mount points.
	Missed uint64
	// Gaps holds the first gap of each kind.
	Gaps  []event.Gap
	Names *naming.Namer
}

// Whole reports whether the kernel's record has no gap.
func (a *Activity) Whole() bool {
	return !slices.ContainsFunc(a.Gaps, func(g event.Gap) bool {
		return g.Affects(event.Files, event.Execs, event.Network, event.Privileges)
	})
}

type collector struct {
	Activity
	*classifier
	// acts are by real target until the end, when it is known which were scratch.
	acts     map[Key]*Act
	programs map[int32]string
	ports    map[string]bool
	// mounting holds the processes that have mounted something since their last
	// exec, and searching the refused execs of each since then.
	mounting  map[int32]bool
	searching map[int32][]*Act
}

// Of reads a run once. Its memory grows with the number of distinct paths.
func Of(run event.Run) *Activity {
	c := &collector{classifier: newClassifier(&run.Start), acts: map[Key]*Act{}, programs: map[int32]string{}, ports: map[string]bool{}}
	c.Names, c.mounting, c.searching = c.names, map[int32]bool{}, map[int32][]*Act{}
	for e := range run.Events {
		c.add(e)
	}
	c.merge()
	return &c.Activity
}

func (c *collector) add(e *event.Event) {
	switch e.Kind {
	case event.KindFile:
		c.file(e)
	case event.KindFork:
		c.Processes++
		c.programs[e.PID] = c.programs[e.Parent]
	case event.KindExec:
		c.exec(e)
	case event.KindExit:
		delete(c.programs, e.PID)
		delete(c.mounting, e.PID)
		delete(c.searching, e.PID)
	case event.KindNet:
		c.network(e)
	case event.KindPrivilege:
		if e.Op == event.OpMount && e.Outcome == event.OK {
			c.mounting[e.PID] = true
		}
		if e.Privilege.Gain {
			c.count(e, Privilege, strings.TrimSpace(e.Privilege.Call+" "+e.Privilege.Args))
		}
	case event.KindClaim:
		if !e.Claim.Result {
			c.Claims++
		}
	case event.KindGap:
		if !slices.ContainsFunc(c.Gaps, func(g event.Gap) bool { return g.Kind == e.Gap.Kind && slices.Equal(g.Spoils, e.Gap.Spoils) }) {
			c.Gaps = append(c.Gaps, *e.Gap)
		}
	}
}

func (c *collector) count(e *event.Event, verb Verb, target string) *Act {
	key := Key{verb, target, e.Outcome, e.Flags&event.Private != 0}
	act := c.acts[key]
	if act == nil {
		act = &Act{Key: key, Target: target, Errno: e.Errno, By: c.programs[e.PID], Seq: e.Seq, Folder: e.Flags&event.Folder != 0}
		c.acts[key] = act
	}
	act.Count++
	return act
}

func (c *collector) file(e *event.Event) {
	target := policy.Clean(cmp.Or(e.Path, e.Given))
	// Looking for a credential tells something even where there is none.
	if e.Flags&event.Anonymous != 0 || (e.Outcome == event.Failed || c.buildsSandbox(e)) && !c.isCredential(target) {
		c.Missed++
		return
	}
	switch e.Op {
	case event.OpOpen, event.OpCreate:
		if e.Access&event.Read != 0 {
			c.count(e, Read, target)
		}
		if e.Access&event.Write != 0 || e.Op == event.OpCreate {
			c.count(e, Write, target)
		}
	case event.OpUnlink, event.OpRmdir:
		c.count(e, Delete, target)
	case event.OpRename:
		c.count(e, Delete, target)
		c.count(e, Write, policy.Clean(e.To))
	case event.OpLink:
		c.count(e, Read, target)
		c.count(e, Write, policy.Clean(e.To))
	default:
		c.count(e, Write, target)
	}
	c.observe(e, target)
}

// buildsSandbox reports whether an event only furnished a new, private root.
func (c *collector) buildsSandbox(e *event.Event) bool {
	return e.Flags&event.Private != 0 && e.Outcome == event.OK && c.mounting[e.PID]
}

func (c *collector) exec(e *event.Event) {
	if e.Outcome == event.Failed {
		c.Missed++
		return
	}
	act := c.count(e, Run, policy.Clean(e.Path))
	if act.Argv == nil {
		act.Argv = e.Exec.Argv
	}
	if e.Outcome == event.Denied {
		c.searching[e.PID] = append(c.searching[e.PID], act)
	}
	if e.Exec.Interpreter != "" {
		c.count(e, Run, e.Exec.Interpreter)
	}
	if e.Outcome == event.OK {
		c.programs[e.PID] = path.Base(e.Spelled())
		delete(c.mounting, e.PID)
		c.endSearch(e.PID)
	}
}

// endSearch takes back the refusals that a search of PATH met before it found its program.
func (c *collector) endSearch(pid int32) {
	for _, act := range c.searching[pid] {
		if path.Base(act.Target) != c.programs[pid] {
			continue
		}
		c.Missed++
		if act.Count--; act.Count == 0 {
			delete(c.acts, act.Key)
		}
	}
	delete(c.searching, pid)
}

func (c *collector) network(e *event.Event) {
	switch {
	case e.Net.Protocol == "netlink":
	case e.Errno == event.ENOENT: // the C library tries daemons that are seldom there
		c.Missed++
	case e.Op == event.OpAccept:
		c.ports[portOf(e.Net.Local)] = true
	case e.Op == event.OpBind:
		c.ports[portOf(e.Net.Address)] = true
		c.count(e, Listen, e.Net.Address).Net = e.Net
	case e.Op == event.OpSocket:
		c.count(e, Connect, strings.TrimSpace(e.Net.Protocol+" socket"))
	default:
		// One address may be reached by several names.
		c.count(e, Connect, strings.Join(append([]string{e.Net.Address}, e.Net.Names[:min(1, len(e.Net.Names))]...), " as ")).Net = e.Net
	}
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// merge names each act, and joins those that come out alike.
func (c *collector) merge() {
	merged := map[Key]*Act{}
	for _, act := range slices.SortedFunc(maps.Values(c.acts), func(a, b *Act) int { return cmp.Or(cmp.Compare(a.Seq, b.Seq), Compare(a, b)) }) {
		c.name(act)
		if first := merged[act.Key]; first != nil {
			first.Count += act.Count
			first.Routine, first.Credential, first.Served = first.Routine && act.Routine, first.Credential || act.Credential, first.Served || act.Served
			first.Scratch = first.Scratch && act.Scratch
			continue
		}
		merged[act.Key] = act
		c.Acts = append(c.Acts, act)
	}
	slices.SortStableFunc(c.Acts, Compare)
}

func (c *collector) name(act *Act) {
	switch {
	case act.Net != nil:
		to, _ := policy.NewDestination(act.Net)
		act.Subject, act.Target = c.names.Address(act.Net), act.Net.Address
		act.Served = to.Loopback() && c.ports[portOf(act.Target)]
	case act.Verb != Connect && act.Verb != Privilege:
		c.classify(act)
	}
}

// Compare orders acts by verb and subject.
func Compare(a, b *Act) int {
	return cmp.Or(slices.Index(verbOrder, a.Verb)-slices.Index(verbOrder, b.Verb), strings.Compare(a.Subject, b.Subject), cmp.Compare(a.Outcome, b.Outcome))
}

// Label is the act's subject as a person at the workspace would write it, with how it ended.
func (a *Act) Label() string {
	label := Short(a.Subject)
	if a.Private {
		label += " (private mount)"
	}
	if a.Outcome != event.OK {
		label += " [" + strings.TrimSpace(a.Outcome.String()+" "+a.Errno.String()) + "]"
	}
	return label
}

// Short writes a subject in the workspace as a relative path.
func Short(subject string) string {
	if rest, ok := strings.CutPrefix(subject, naming.Workspace); ok {
		return "." + rest
	}
	return subject
}
