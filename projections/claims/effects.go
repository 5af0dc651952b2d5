package claims

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
)

// effects holds what each claim, and each command that was not logged, made the kernel do.
type effects struct {
	// claims are in order of their first events, and ofClaims has a list for each. A map would take three times the memory.
	claims     []*audit.Claim
	ofClaims   [][]tally
	ofUnlogged map[any]*[]tally
	// found means that some list is not empty.
	found bool
}

// list returns the tallies of a claim or a discrepancy.
func (all effects) list(cause any) *[]tally {
	if claim, ok := cause.(*audit.Claim); ok {
		i, _ := slices.BinarySearchFunc(all.claims, claim, func(a, b *audit.Claim) int { return cmp.Compare(a.Events[0], b.Events[0]) })
		return &all.ofClaims[i]
	}
	if all.ofUnlogged[cause] == nil {
		all.ofUnlogged[cause] = new([]tally)
	}
	return all.ofUnlogged[cause]
}

// A tally is an Effect in less memory: equal system calls share one description.
type tally struct {
	*syscall
	program    *model.Program
	seq, count uint64
	pid        int32
	setup      bool
	credential bool
}

// A syscall is what the events of one effect have in common.
type syscall struct {
	syscallKey
	// verb and accesses are what the wording and the model make of it.
	verb     string
	accesses []model.Access
	// subject names the other end of a connection.
	subject string
	// onSecret means that some path is that of a secret.
	onSecret bool
}

// A syscallKey is what two events must share to be one effect.
type syscallKey struct {
	kind              event.Kind
	op                event.Op
	access            event.Access
	outcome           event.Outcome
	errno             event.Errno
	private           bool
	path, to, details string
	// role is a group of roles, since a claim already says which call it is.
	role model.Role
}

// gatherEffects reads the run again, now that it is known which claim caused what.
func (l *listing) gatherEffects(keepNoise bool) effects {
	g := l.newGatherer(keepNoise)
	if len(l.audit.Logs) == 0 || !l.model.Monitored() {
		return g.effects
	}
	m := model.New(l.model.Run)
	m.Hindsight = l.model.Hindsight
	m.OnStep(func(s *model.Step) {
		if cause := causeOf(s, audit.At(s), l.audit); cause != nil {
			g.add(m, s, cause)
		}
	})
	m.Read()
	return g.effects
}

// A gatherer tallies the steps of a second reading by their causes.
type gatherer struct {
	effects
	run       *listing
	keepNoise bool
	calls     map[syscallKey]*syscall
	places    map[place]int
}

// A place is that of one effect in the list of its cause.
type place struct {
	cause any
	call  *syscall
}

func (l *listing) newGatherer(keepNoise bool) *gatherer {
	all := effects{claims: l.audit.Claims, ofClaims: make([][]tally, len(l.audit.Claims)), ofUnlogged: map[any]*[]tally{}}
	return &gatherer{effects: all, run: l, keepNoise: keepNoise, calls: map[syscallKey]*syscall{}, places: map[place]int{}}
}

func (g *gatherer) add(m *model.Model, s *model.Step, cause any) {
	log, secrets := g.run.audit, g.run.classifier.Secrets
	if !g.keepNoise && isNoise(s, log) {
		return
	}
	key := keyOf(s)
	if g.calls[key] == nil {
		g.calls[key] = newSyscall(key, s, m.Names)
		g.calls[key].onSecret = secrets.Holds(s.Path) || secrets.Holds(s.To)
	}
	kept := g.list(cause)
	list, at := *kept, place{cause, g.calls[key]}
	credential := at.call.onSecret && slices.ContainsFunc(s.Accesses, func(a model.Access) bool { return secrets.Touched(s, &a) })
	// Most claims have one effect, which needs no entry in places.
	if i := g.places[at]; len(list) > 0 && list[i].syscall == at.call {
		list[i].count++
		list[i].credential = list[i].credential || credential
		return
	}
	if len(list) > 0 {
		g.places[at] = len(list)
	}
	g.found = true
	*kept = append(list, tally{at.call, s.Program, s.Seq, 1, s.PID, log.IsSetup(audit.At(s)), credential})
}

func newSyscall(key syscallKey, s *model.Step, names *naming.Namer) *syscall {
	c := &syscall{syscallKey: key, verb: wording.Verb(s.Event), accesses: slices.Clone(s.Accesses)}
	if s.Is(model.Connected, model.Sent, model.Bound) {
		c.subject = names.Address(s.Net)
	}
	return c
}

var effectKinds = []event.Kind{event.KindFile, event.KindExec, event.KindNet, event.KindPrivilege}

// causeOf returns a step's claim, or the discrepancy for its command, or nil.
func causeOf(s *model.Step, at audit.Origin, log *audit.Audit) any {
	if !slices.Contains(effectKinds, s.Kind) {
		return nil
	}
	if claim := log.Cause(at); claim != nil {
		return claim
	}
	if unlogged := log.Unlogged(at); unlogged != nil {
		return unlogged
	}
	return nil
}

// isNoise reports a sandbox's setting up, or a look for a file that is not there.
func isNoise(s *model.Step, log *audit.Audit) bool {
	if s.Next == nil && log.Matched(s.Seq) != nil {
		return false
	}
	opensToWrite := func(a model.Access) bool { return a.IsOpen() && a.Action == model.Write }
	notThere := s.Errno == event.ENOENT && !slices.ContainsFunc(s.Accesses, opensToWrite)
	onlyLooked := s.Kind == event.KindFile && len(s.Accesses) == 0
	return notThere || onlyLooked || log.IsSetup(audit.At(s))
}

// argumentEnd follows each argument in a call's details. No argument can hold it.
const argumentEnd = "\x00"

func keyOf(s *model.Step) syscallKey {
	c := syscallKey{
		kind: s.Kind, op: s.Op, access: s.Access, outcome: s.Outcome, errno: s.Errno, private: s.Private(),
		path: s.Path, to: s.To, role: s.Role().Group(),
	}

	switch {
	case s.Next != nil:
		c.details = strings.Join(s.Next.Argv, argumentEnd)
	case s.Net != nil:
		c.details = cmp.Or(s.Net.Question, s.Net.Address)
	case s.Privilege != nil:
		c.details = strings.TrimSpace(s.Privilege.Call + " " + s.Privilege.Args)
	}
	return c
}

func (all effects) of(cause any) []Effect {
	tallies := *all.list(cause)
	list := make([]Effect, len(tallies))
	for i, t := range tallies {
		list[i] = t.effect()
		if claim, ok := cause.(*audit.Claim); ok && t.role.Kind == policy.RoleToolCall {
			list[i].RoleName = claim.ID()
		}
	}
	return list
}

func (t *tally) effect() Effect {
	e := Effect{
		Kind: t.kind, Op: t.op, Access: t.access, Path: t.path, To: t.to, Outcome: t.outcome, Errno: t.errno, Private: t.private, Setup: t.setup,
		Role: cmp.Or(t.role.Kind, policy.RoleCommand), RoleName: t.role.Name, Program: t.program.Name(), Seq: t.seq, PID: t.pid, Count: t.count,
	}
	switch {
	case t.details == "":
	case t.kind == event.KindExec:
		e.Argv = strings.Split(t.details, argumentEnd)
	case t.kind == event.KindNet:
		e.Address = t.details
	default:
		e.Call = t.details
	}
	return e
}
