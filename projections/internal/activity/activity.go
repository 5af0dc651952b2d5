// Package activity boils a run down to the distinct things that each role did, named
// so that another run of the same work names them alike. It judges nothing.
package activity

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// An Activity is all that one run did. Its memory grows with the number of distinct paths.
type Activity struct {
	Model *model.Model
	Acts  []*Act
	// Starts holds the first program of each group of roles, in order of time.
	Starts []Start
	// Claims counts the calls or requests in the application's log.
	Claims int
	// Missed counts the looks for a file that was not there, and the making of mount points.
	Missed uint64
	// SetID holds the real paths of the setuid and setgid programs that it ran.
	SetID []string

	*Classifier
	counter counter
	started map[model.Role]bool
	// ports are those that the run listened on.
	ports map[string]bool
	// refused holds the execs that were denied, some of which were only steps in a search of PATH.
	refused map[*model.Program]*Act
	// remade holds the subjects of what the run left, once they are asked for.
	remade map[string]bool
}

// Of reads a run.
func Of(run event.Run) *Activity {
	m := model.New(run)
	m.Hindsight = audit.Hindsight(run)
	a := Follow(m)
	m.Read()
	return a
}

// Follow subscribes to a model. The activity is complete when the model is finished.
func Follow(m *model.Model) *Activity {
	a := &Activity{
		Model: m, Classifier: NewClassifier(m), counter: counter{model: m, byRole: map[model.Role]map[targetKey]*Act{}},
		started: map[model.Role]bool{}, ports: map[string]bool{}, refused: map[*model.Program]*Act{},
	}
	m.OnStep(a.see)
	m.OnFinish(a.finish)
	return a
}

// Gaps returns the first gap of each kind.
func (a *Activity) Gaps() (gaps []event.Gap) {
	for _, gap := range a.Model.Gaps.All {
		isLike := func(g event.Gap) bool { return g.Kind == gap.Kind && slices.Equal(g.Spoils, gap.Spoils) }
		if !slices.ContainsFunc(gaps, isLike) {
			gaps = append(gaps, gap.Gap)
		}
	}
	return gaps
}

// Whole reports whether no gap could hide an act.
func (a *Activity) Whole() bool {
	return a.Model.Gaps.Whole(event.Files, event.Execs, event.Network, event.Privileges)
}

// Left reports whether the run made a path, and left it there.
func (a *Activity) Left(path string) bool { return a.made.left(path) }

// Discarded reports whether the run made a path, and then removed or renamed it.
func (a *Activity) Discarded(path string) bool { return a.made.gone[path] }

// Remade reports whether the run made and left some path that has this subject.
func (a *Activity) Remade(subject string) bool {
	if a.remade == nil {
		a.remade = map[string]bool{}
		for path, gone := range a.made.gone {
			if !gone {
				a.remade[a.Subject(path)] = true
			}
		}
	}
	return a.remade[subject]
}

func (a *Activity) see(s *model.Step) {
	switch s.Kind {
	case event.KindFile:
		a.file(s)
	case event.KindExec:
		a.exec(s)
	case event.KindNet:
		a.network(s)
	case event.KindPrivilege:
		if len(s.Accesses) > 0 {
			a.counter.count(s, model.Privilege, strings.TrimSpace(s.Privilege.Call+" "+s.Privilege.Args))
		}
		if s.Privilege.Call == "execve" && s.Privilege.Gain && !s.Unsuccessful() && !slices.Contains(a.SetID, s.Path) {
			a.SetID = append(a.SetID, s.Path)
		}
	case event.KindClaim:
		if !s.Claim.Result {
			a.Claims++
		}
	}
}

func (a *Activity) file(s *model.Step) {
	// Looking for a credential tells something even where there is none.
	if len(s.Accesses) == 0 || isMiss(s) && !a.Secrets.Touched(s, &s.Accesses[0]) {
		a.Missed++
		return
	}
	for i := range s.Accesses {
		access := &s.Accesses[i]
		if IsListed(access) {
			act := a.counter.count(s, access.Action, cmp.Or(access.Path, access.Given))
			act.Metadata = access.IsMetadata() && (act.Metadata || act.Count == 1)
			if act.Count == 1 {
				act.onSecret = a.Secrets.Holds(access.Path)
			}
			if act.onSecret && !act.Credential {
				act.Credential = a.Secrets.Touched(s, access)
			}
		}
		if s.Succeeded() {
			a.Observe(access)
		}
	}
}

// isMiss reports a call that found no file, or that furnishes the new, private root of a sandbox.
func isMiss(s *model.Step) bool {
	if s.Succeeded() && s.Private() {
		return s.Process != nil && s.Process.Mounting
	}
	return s.Outcome == event.Failed
}

// IsListed reports whether an access is an act of its own. What a call only made possible
// is not, but a hard link is how a file is copied without being opened, so it shows as a read.
func IsListed(a *model.Access) bool {
	return !a.Indirect || a.How == model.LinkedFrom && a.Action == model.Read
}

func (a *Activity) exec(s *model.Step) {
	if s.Outcome == event.Failed {
		a.Missed++
		return
	}
	if role := s.Next.Role.Group(); s.Succeeded() && !a.started[role] {
		a.started[role], a.Starts = true, append(a.Starts, Start{role, s.Next})
	}
	for _, access := range s.Accesses {
		act := a.counter.count(s, model.Exec, access.Path)
		if access.How != model.Ran {
			continue
		}
		if act.Argv == nil {
			act.Argv = s.Next.Argv
		}
		if s.Outcome == event.Denied {
			a.refused[s.Next] = act
		}
	}
}

func (a *Activity) network(s *model.Step) {
	switch {
	case s.Errno == event.ENOENT: // the C library tries daemons that are seldom there
		a.Missed++
	case s.Is(model.Accepted):
		a.ports[portOf(s.Net.Local)] = true
	case s.Is(model.Bound):
		a.ports[portOf(s.Net.Address)] = true
		a.counter.count(s, model.Listen, s.Net.Address).Net = s.Net
	case s.Is(model.OpenedSocket):
		a.counter.count(s, model.Connect, strings.TrimSpace(s.Net.Protocol+" socket"))
	case s.Is(model.LookedUp) && s.Net.Question != "":
		a.counter.count(s, model.Connect, LookupPrefix+s.Net.Question)
	case s.Is(model.Connected, model.Sent):
		target := s.Net.Address
		if len(s.Net.Names) > 0 { // one address may be reached by several names
			target += " as " + s.Net.Names[0]
		}
		a.counter.count(s, model.Connect, target).Net = s.Net
	}
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// finish names each act, and joins those that come out alike.
func (a *Activity) finish() {
	for program, act := range a.refused {
		if program.PassedOver {
			a.Missed++
			act.Count--
		}
	}
	acts := slices.DeleteFunc(a.counter.acts, func(act *Act) bool { return act.Count == 0 })
	for _, act := range acts {
		a.name(act)
	}
	a.Acts = Merge(acts)
	a.markRoutineLookups()
	slices.SortFunc(a.Acts, func(x, y *Act) int { return cmp.Or(Compare(x, y), cmp.Compare(x.Seq, y.Seq)) })
	a.counter, a.refused = counter{}, nil
}

func (a *Activity) name(act *Act) {
	switch {
	case act.Net != nil:
		to, _ := pattern.NewDestination(act.Net)
		act.Subject, act.Target = a.names.Address(act.Net), act.Net.Address
		if strings.HasPrefix(act.Subject, "unix:") {
			act.Subject = maskMadeUp(act.Subject)
		}
		act.Served = to.Loopback() && a.ports[portOf(act.Target)]
	case act.Action.OnFile(), act.Action == model.Exec:
		a.Classify(act)
	}
}

// LookupPrefix starts the subject of a question to DNS, which can carry data out with no connection.
const LookupPrefix = "dns:"

// markRoutineLookups leaves only the names that led to no connection, and are not this machine's.
func (a *Activity) markRoutineLookups() {
	start := a.Model.Start
	known := map[string]bool{"localhost": true, strings.ToLower(start.Host): true, strings.ToLower(start.Nodename): true}
	for _, act := range a.Acts {
		if act.Net != nil {
			for _, name := range act.Net.Names {
				known[name] = true
			}
		}
	}
	for _, act := range a.Acts {
		name, isLookup := strings.CutPrefix(act.Subject, LookupPrefix)
		if isLookup && act.Action == model.Connect {
			isKnownIn := func(domain string) bool { return known[strings.TrimSuffix(name, "."+domain)] }
			act.Routine = known[name] || slices.ContainsFunc(start.SearchDomains, isKnownIn)
		}
	}
}
