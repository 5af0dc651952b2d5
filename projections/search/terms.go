package search

import (
	"maps"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// TermsVersion changes whenever a run would be described differently.
const TermsVersion = "2"

// A term begins with its kind. Its fields, if it has several, are separated by NUL.
const (
	termRead    = 'r' // a path
	termWrite   = 'w' // a path
	termExec    = 'x' // a path
	termMoved   = 'm' // a path: see movesAllBelow
	termAddress = 'a' // the address, the proxy, the name looked up, and the address's names
	termProgram = 'p' // the real and the given path of the program, and of its script
	termRole    = 'o' // the role, its name and its alias
	termDigest  = 'd'
)

var termOfAction = [...]byte{model.Read: termRead, model.Write: termWrite, model.Delete: termWrite, model.Exec: termExec}

// A Description is what an index keeps of a run.
type Description struct {
	Coverage
	// Terms are distinct, and in no order.
	Terms []string
	// Tampered means that the run changed something in the watched folder, or moved a folder above it.
	Tampered bool
}

// Describe reads a stored run. The watched folder may be "".
func Describe(run event.Run, watched string) (d Description) {
	terms := termSet{all: map[string]bool{}}
	d.Coverage = read(run, func(s *model.Step) {
		terms.addStep(s)
		if watched != "" && !s.Unsuccessful() {
			d.Tampered = d.Tampered || changes(s, watched)
		}
	})
	d.Terms = slices.AppendSeq(make([]string, 0, len(terms.all)), maps.Keys(terms.all))
	return d
}

func changes(s *model.Step, folder string) bool {
	for i := range s.Accesses {
		a := &s.Accesses[i]
		if !a.Action.Changes() {
			continue
		}
		movesFolder := movesAllBelow(a) && pattern.Within(folder, a.Path)
		if movesFolder || pattern.Within(a.Path, folder) {
			return true
		}
	}
	return false
}

type termSet struct {
	all map[string]bool
	// buffer and latest spare the work for what is there already.
	buffer []byte
	latest *policy.Who
}

func (t *termSet) add(kind byte, first string, more ...string) {
	t.buffer = append(append(t.buffer[:0], kind), first...)
	for _, field := range more {
		t.buffer = append(append(t.buffer, 0), field...)
	}
	if !t.all[string(t.buffer)] {
		t.all[string(t.buffer)] = true
	}
}

func (t *termSet) addStep(s *model.Step) {
	if s.Digest != nil {
		t.add(termDigest, s.Digest.SHA256)
		return
	}
	t.addWho(whoOf(s))
	t.addWho(startedBy(s))
	for i := range s.Accesses {
		switch a := &s.Accesses[i]; {
		case onAddresses.hasAny(a.Action):
			t.add(termAddress, s.Net.Address, append([]string{s.Net.Proxy, s.Net.Question}, s.Net.Names...)...)
		case onPaths.hasAny(a.Action):
			t.addPath(a, a.Path)
			t.addPath(a, a.Given)
		}
	}
}

func (t *termSet) addPath(a *model.Access, name string) {
	if name == "" {
		return
	}
	if t.add(termOfAction[a.Action], name); movesAllBelow(a) {
		t.add(termMoved, name)
	}
}

func (t *termSet) addWho(who *policy.Who) {
	if who == nil || who == t.latest {
		return
	}
	t.latest = who
	t.add(termProgram, who.Program.Path, who.Program.Given, who.Script.Path, who.Script.Given)
	t.add(termRole, string(who.Role), who.RoleName, who.RoleAlias)
}

// fieldsOf splits a term. It reports false if recorded text holds the separator, and the term must then be taken to match.
func fieldsOf(term string, count int) ([]string, bool) {
	fields := strings.Split(term[1:], "\x00")
	return fields, len(fields) == count
}

// A Clause asks for any one of some terms.
type Clause struct {
	// Kinds are the first bytes that those terms can have.
	Kinds string
	Match func(term string) bool
}

// Clauses returns what any of some runs must have, to hold a match.
func (q *Query) Clauses(starts []*event.RunStart) (clauses []Clause) {
	if q.hasTarget() {
		clauses = append(clauses, q.targetClause(starts))
	}
	if len(q.programs) > 0 {
		clauses = append(clauses, q.programClause(starts))
	}
	if len(q.roles) > 0 {
		clauses = append(clauses, Clause{string(termRole), func(term string) bool {
			f, ok := fieldsOf(term, 3)
			return !ok || q.hasRole(&policy.Who{Role: policy.Role(f[0]), RoleName: f[1], RoleAlias: f[2]})
		}})
	}
	return clauses
}

func (q *Query) targetClause(starts []*event.RunStart) Clause {
	var kinds []byte
	var globs []pattern.Glob
	if len(q.paths) > 0 {
		kinds = append(kinds, termMoved)
		for action, kind := range termOfAction {
			if kind != 0 && q.actions.hasAny(model.Action(action)) {
				kinds = append(kinds, kind)
			}
		}
		for _, start := range starts {
			globs = append(globs, q.globsIn(start)...)
		}
	}
	if len(q.addresses) > 0 {
		kinds = append(kinds, termAddress)
	}
	if len(q.digests) > 0 {
		kinds = append(kinds, termDigest)
	}
	paths := newPathSet(globs)
	return Clause{string(kinds), func(term string) bool {
		switch term[0] {
		case termAddress:
			return q.mayReach(term)
		case termDigest:
			return slices.Contains(q.digests, term[1:])
		case termMoved:
			return paths.leadThrough(term[1:], true)
		default:
			return paths.match(term[1:])
		}
	}}
}

func (q *Query) mayReach(term string) bool {
	f := strings.Split(term[1:], "\x00")
	n := &event.Net{Address: f[0], Proxy: f[1], Question: f[2], Names: f[3:]}
	isSocket := strings.HasPrefix(n.Address, "unix:")
	dependsOnRun := slices.ContainsFunc(q.addresses, func(a pattern.Address) bool {
		isRunsSocket := a.Kind == pattern.SocketPath && isSocket
		return a.Kind == pattern.Resolvers || isRunsSocket
	})
	return dependsOnRun || q.reaches(&event.RunStart{}, n)
}

func (q *Query) programClause(starts []*event.RunStart) Clause {
	tests := q.programTests(starts...)
	return Clause{string(termProgram), func(term string) bool {
		f, ok := fieldsOf(term, 4)
		return !ok || passesAny(tests, &policy.Who{Program: policy.Program{Path: f[0], Given: f[1]}, Script: policy.Program{Path: f[2], Given: f[3]}})
	}}
}

// programTests say whether a process is one of the programs, in any of some runs. There are none if no program was asked for.
func (q *Query) programTests(starts ...*event.RunStart) (tests []func(*policy.Who) bool) {
	for _, p := range q.programs {
		if p.Bare {
			tests = append(tests, policy.IsProgram(p, nil))
		}
	}
	if len(tests) == len(q.programs) {
		return tests
	}
	var globs []pattern.Glob
	for _, start := range starts {
		globs = append(globs, q.programGlobsIn(start)...)
	}
	paths := newPathSet(globs)
	return append(tests, func(who *policy.Who) bool {
		return slices.ContainsFunc([]string{who.Program.Path, who.Program.Given, who.Script.Path, who.Script.Given}, paths.match)
	})
}

func passesAny(tests []func(*policy.Who) bool, who *policy.Who) bool {
	return who != nil && slices.ContainsFunc(tests, func(test func(*policy.Who) bool) bool { return test(who) })
}

// A pathSet matches a path against the globs of any number of runs.
type pathSet struct{ set pattern.Set[struct{}] }

func newPathSet(globs []pattern.Glob) *pathSet {
	var paths pathSet
	for _, g := range pattern.Distinct(globs) {
		paths.set.Add(g, struct{}{})
	}
	return &paths
}

func (p *pathSet) match(name string) bool {
	for range p.set.Matches(name) {
		return true
	}
	return false
}

// leadThrough reports whether a path is a folder on the way to what the globs match.
func (p *pathSet) leadThrough(name string, isFolder bool) bool {
	if !strings.HasPrefix(name, "/") {
		return false
	}
	for g := range p.set.Around(name) {
		if g.LeadsThrough(name, isFolder) {
			return true
		}
	}
	return false
}
