package search

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// A Match is one thing that a program did or tried in one stored run, however often.
type Match struct {
	Run     string `json:"run"`
	Series  string `json:"series,omitempty"`
	Case    string `json:"case"`
	Host    string `json:"host"`
	User    string `json:"user"`
	Project string `json:"project"`
	Agent   string `json:"agent,omitempty"`
	// Authentic means that the run is sealed whole, by a trusted key.
	Authentic bool `json:"authentic"`

	// Time, Seq and PID are those of the first event, and Last is the time of the last.
	Time  event.Time `json:"time"`
	Last  event.Time `json:"last"`
	Seq   uint64     `json:"seq"`
	PID   int32      `json:"pid,omitempty"`
	Count uint64     `json:"count"`
	Act
}

// An Act is what the events of one Match have in common.
type Act struct {
	Target string `json:"target"`
	// Given is the path as the program spelled it, and Other the far end of a rename or a link.
	Given string `json:"given,omitempty"`
	Other string `json:"other,omitempty"`
	// Address is where a Target that is a host name led.
	Address string `json:"address,omitempty"`
	Digest  string `json:"digest,omitempty"`
	Access  string `json:"access"`
	// How words the call for people, such as "renamed" or "tried to read". Its wording may change.
	How string `json:"how"`
	// Indirect means that the call only put the target within reach, or moved a folder above what was asked for.
	Indirect bool          `json:"indirect,omitempty"`
	Outcome  event.Outcome `json:"outcome"`
	Program  string        `json:"program"`
	Role     policy.Role   `json:"role"`
	RoleName string        `json:"role_name,omitempty"`
}

// IsAttempt reports whether the call is known not to have worked.
func (a *Act) IsAttempt() bool { return a.Outcome == event.Denied || a.Outcome == event.Failed }

// A matcher finds the matches in one run.
type matcher struct {
	*Query
	run      *event.Run
	paths    *pathSet
	programs []func(*policy.Who) bool

	matches []Match
	places  map[Act]int
}

// Read finds the matches in one stored run, in time order. It stops at one more than the limit.
func (q *Query) Read(run event.Run) ([]Match, Coverage) {
	m := matcher{Query: q, run: &run, paths: newPathSet(q.globsIn(&run.Start)), places: map[Act]int{}}
	m.programs = q.programTests(&run.Start)
	coverage := read(run, m.see)
	return m.matches, coverage
}

func (m *matcher) see(s *model.Step) {
	if s.Digest != nil {
		m.seeDigest(s)
		return
	}
	counted := "" // a rename deletes its old name and puts it within reach, and is listed once
	for i := range s.Accesses {
		a := &s.Accesses[i]
		if !m.actions.hasAny(a.Action) || a.Indirect && a.Path == counted {
			continue
		}
		if act, ok := m.actOn(s, a); ok && m.attribute(&act, s) {
			counted = a.Path
			m.count(act, s)
		}
	}
}

// actOn describes an access, if it is to one of the targets.
func (m *matcher) actOn(s *model.Step, a *model.Access) (act Act, ok bool) {
	switch {
	case onAddresses.hasAny(a.Action):
		if m.hasTarget() && (len(m.addresses) == 0 || !m.reaches(&m.run.Start, s.Net)) {
			return act, false
		}
		act.Target, act.Address = nameAddress(s.Net)
	case !m.hasTarget(), m.paths.match(a.Path), m.paths.match(a.Given):
		act = Act{Target: cmp.Or(a.Path, a.Given), Given: a.Given, Other: a.Other, Indirect: a.Indirect}
	case movesAllBelow(a) && (m.paths.leadThrough(a.Path, s.Folder()) || m.paths.leadThrough(a.Given, s.Folder())):
		act = Act{Target: a.Path, Given: a.Given, Other: a.Other, Indirect: true}
	default:
		return act, false
	}
	act.Access, act.How, act.Outcome = a.Action.String(), a.Verb().Did, s.Outcome
	if s.Unsuccessful() {
		act.How = "tried to " + a.Verb().Try
	}
	return act, true
}

// nameAddress prefers the host name that the program asked for.
func nameAddress(n *event.Net) (target, address string) {
	to, _ := pattern.NewDestination(n)
	switch {
	case n.Question != "":
		return n.Question, n.Address
	case len(n.Names) > 0:
		return net.JoinHostPort(n.Names[0], strconv.Itoa(int(to.Port))), n.Address
	default:
		return cmp.Or(n.Address, n.Proxy, n.Protocol+" socket"), ""
	}
}

// attribute says who acted, and reports whether that is who was asked about.
func (m *matcher) attribute(act *Act, s *model.Step) bool {
	who := whoOf(s)
	if len(m.roles) > 0 && !m.hasRole(who) {
		return false
	}
	act.Role, act.RoleName = who.Role, who.RoleName
	switch {
	case len(m.programs) == 0, passesAny(m.programs, who):
		act.Program = cmp.Or(s.Program, s.Next).Name()
	case passesAny(m.programs, startedBy(s)):
		act.Program = s.Next.Name()
	default:
		return false
	}
	return true
}

// digestUses says what a run did with a file that it has a digest of.
var digestUses = map[event.Use]struct {
	action model.Action
	how    string
}{
	event.UseOutput:  {model.Write, "made"},
	event.UseInput:   {model.Read, "read"},
	event.UseProgram: {model.Exec, "ran"},
}

func (m *matcher) seeDigest(s *model.Step) {
	if use := digestUses[s.Digest.Use]; slices.Contains(m.digests, s.Digest.SHA256) && m.actions.hasAny(use.action) {
		m.count(Act{Target: s.Path, Digest: s.Digest.SHA256, Access: use.action.String(), How: use.how, Outcome: event.OK, Role: policy.RoleCommand}, s)
	}
}

func (m *matcher) count(act Act, s *model.Step) {
	if !m.allows(&act) {
		return
	}
	place, found := m.places[act]
	if !found {
		if m.Limit > 0 && len(m.matches) > m.Limit {
			return
		}
		run := m.run
		place, m.places[act] = len(m.matches), len(m.matches)
		m.matches = append(m.matches, Match{
			Run: run.Start.ID, Series: run.Series(), Case: run.Start.Case, Host: run.Start.Host, User: run.User(), Project: run.Start.Project,
			Agent: run.Agent(), Authentic: run.Authentic(), Time: s.Time, Seq: s.Seq, PID: s.PID, Act: act,
		})
	}
	m.matches[place].Count++
	m.matches[place].Last = s.Time
}
