// Package search finds who touched a file, reached an address or made an artifact.
//
// [Describe] gives the terms under which an index keeps a run, and [Query.Clauses] what a run must have to be
// worth reading. Those may let too many runs through, and never too few: only [Query.Read] finds a match.
package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// A Question is a search as a user gives it. A match has one of the targets (Paths,
// Addresses and Digests), and fits one entry of each other list. An empty list allows anything.
type Question struct {
	Paths     []string        `json:"paths,omitempty"`
	Addresses []string        `json:"addresses,omitempty"`
	Digests   []string        `json:"digests,omitempty"`
	Programs  []string        `json:"programs,omitempty"`
	Roles     []string        `json:"roles,omitempty"`
	Accesses  []string        `json:"accesses,omitempty"`
	Outcomes  []event.Outcome `json:"outcomes,omitempty"`
	// Cwd is where the user stands, and Folder is that place within the project. A relative path starts at either, or at a run's workspace.
	Cwd    string `json:"cwd,omitempty"`
	Folder string `json:"folder,omitempty"`
	// Links are the symlinks that the paths go through on the user's machine.
	Links []event.Link `json:"links,omitempty"`
	// Limit, if not zero, is the most matches to return.
	Limit int `json:"limit,omitempty"`
}

// actions is a set of [model.Action].
type actions uint8

func actionsOf(all ...model.Action) (set actions) {
	for _, a := range all {
		set |= 1 << a
	}
	return set
}

func (set actions) hasAny(some ...model.Action) bool { return set&actionsOf(some...) != 0 }

// accessWords says what each word of Question.Accesses stands for.
var accessWords = map[string]actions{
	"read":    actionsOf(model.Read),
	"write":   actionsOf(model.Write, model.Delete),
	"delete":  actionsOf(model.Delete),
	"exec":    actionsOf(model.Exec),
	"connect": actionsOf(model.Connect),
	"listen":  actionsOf(model.Listen),
}

var (
	onPaths     = actionsOf(model.Read, model.Write, model.Delete, model.Exec)
	onAddresses = actionsOf(model.Connect, model.Listen)
)

// The words that a Question takes.
var (
	AccessWords = []string{"read", "write", "delete", "exec", "connect", "listen"}
	RoleWords   = []string{"command", "agent", "tool-call", "mcp-server", "hook", "install-script"}
)

// A Query is a Question that has been checked. It is safe for concurrent use.
type Query struct {
	Question
	paths, programs []pattern.Path
	addresses       []pattern.Address
	digests         []string
	roles           []rolePattern
	actions         actions
}

// Compile checks a question, and refuses one that nothing could match.
func Compile(question Question) (*Query, error) {
	q := &Query{Question: question}
	var failures [6]error
	var asked []actions
	q.paths, failures[0] = parseAll("--path", q.Paths, parsePaths)
	q.addresses, failures[1] = parseAll("--address", q.Addresses, pattern.ParseAddresses)
	q.digests, failures[2] = parseAll("--digest", q.Digests, parseDigest)
	q.programs, failures[3] = parseAll("--program", q.Programs, parseProgram)
	q.roles, failures[4] = parseAll("--role", q.Roles, parseRole)
	asked, failures[5] = parseAll("--access", q.Accesses, parseAccess)
	if err := errors.Join(failures[:]...); err != nil {
		return nil, err
	}
	for _, set := range asked {
		q.actions |= set
	}
	if len(asked) == 0 {
		q.actions = onPaths | onAddresses
	}
	return q, q.check()
}

func (q *Query) check() error {
	switch {
	case !q.hasTarget() && !q.asksWho() && len(q.Accesses)+len(q.Outcomes) == 0:
		return errors.New("say what to look for: --path, --address, --program, --role or --digest")
	case len(q.paths)+len(q.digests) > 0 && q.actions&onPaths == 0:
		return errors.New("for a file, --access is read, write, delete or exec")
	case len(q.addresses) > 0 && q.actions&onAddresses == 0:
		return errors.New("for an address, --access is connect or listen")
	case len(q.digests) > 0 && q.asksWho():
		return errors.New("a digest belongs to a run and to no process, so --digest does not go with --program or --role")
	case q.Limit < 0:
		return errors.New("--limit cannot be negative")
	default:
		return nil
	}
}

func (q *Query) hasTarget() bool { return len(q.paths)+len(q.addresses)+len(q.digests) > 0 }
func (q *Query) asksWho() bool   { return len(q.programs)+len(q.roles) > 0 }

func parseAll[T any](flag string, texts []string, parse func(string) ([]T, error)) (all []T, err error) {
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			return nil, fmt.Errorf("%s is empty", flag)
		}
		parsed, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s %.200q: %w", flag, text, err)
		}
		all = append(all, parsed...)
	}
	return all, nil
}

func parseDigest(text string) ([]string, error) {
	digest := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if len(digest) != 64 || strings.Trim(digest, "0123456789abcdef") != "" {
		return nil, errors.New("give the 64 hex digits that sha256sum prints")
	}
	return []string{digest}, nil
}

func parseProgram(text string) ([]pattern.Path, error) {
	if strings.HasPrefix(text, "@") {
		return nil, errors.New("give a role with --role")
	}
	if err := pattern.CheckProgram(text); err != nil {
		return nil, err
	}
	return pattern.ParsePaths(text)
}

func parseAccess(text string) (sets []actions, err error) {
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		set, ok := accessWords[strings.TrimSpace(word)]
		if !ok {
			return nil, errors.New("use " + strings.Join(AccessWords, ", "))
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// A rolePattern is ROLE or ROLE:NAME, where a * in the name stands for any text.
type rolePattern struct {
	kind policy.Role
	name string
}

func parseRole(text string) ([]rolePattern, error) {
	kind, name, _ := strings.Cut(strings.TrimPrefix(text, "@"), ":")
	if kind = strings.ToLower(kind); !slices.Contains(RoleWords, kind) {
		return nil, errors.New("use " + strings.Join(RoleWords, ", ") + ", each with an optional :NAME")
	}
	return []rolePattern{{policy.Role(kind), name}}, nil
}

func (q *Query) hasRole(who *policy.Who) bool {
	return slices.ContainsFunc(q.roles, func(r rolePattern) bool {
		isNamed := r.name == "" || pattern.Text(r.name, who.RoleName) || pattern.Text(r.name, who.RoleAlias)
		return r.kind == who.Role && isNamed
	})
}

// reaches reports whether a network event is with one of the addresses. A lookup of a name counts, whatever the port.
func (q *Query) reaches(start *event.RunStart, n *event.Net) bool {
	to, isKnown := pattern.NewDestination(n)
	proxy, hasProxy := pattern.NewDestination(&event.Net{Address: n.Proxy})
	return slices.ContainsFunc(q.addresses, func(a pattern.Address) bool {
		isTarget := isKnown && a.Match(start, to)
		isProxy := hasProxy && a.Match(start, proxy)
		if isTarget || isProxy {
			return true
		}
		return a.Kind == pattern.Name && a.Match(start, pattern.Destination{Names: []string{pattern.HostName(n.Question)}, Port: a.Low})
	})
}

// allows takes a call whose result is not known for one that worked, as it may have. All through a proxy are such.
func (q *Query) allows(act *Act) bool {
	mayHaveWorked := slices.Contains(q.Outcomes, event.OK) && !act.IsAttempt()
	return len(q.Outcomes) == 0 || mayHaveWorked || slices.Contains(q.Outcomes, act.Outcome)
}

// evidence lists the parts of a run in which a match could be.
func (q *Query) evidence() (needed []event.Evidence) {
	inPaths, inAddresses := len(q.paths) > 0 || !q.hasTarget(), len(q.addresses) > 0 || !q.hasTarget()
	asksName := slices.ContainsFunc(q.addresses, func(a pattern.Address) bool { return a.Kind == pattern.Name })
	// Only an agent's log says which of its own accesses were tool calls, and what some servers are called.
	needsLog := slices.ContainsFunc(q.roles, func(r rolePattern) bool {
		return r.kind == policy.RoleToolCall || r.kind == policy.RoleMCPServer && r.name != ""
	})
	for evidence, matters := range map[event.Evidence]bool{
		event.Files:   inPaths && q.actions&onPaths != 0,
		event.Execs:   inPaths && q.actions.hasAny(model.Exec) || q.asksWho(),
		event.Network: inAddresses && q.actions&onAddresses != 0,
		event.Names:   asksName,
		event.Log:     needsLog,
		event.Digests: len(q.digests) > 0,
	} {
		if matters {
			needed = append(needed, evidence)
		}
	}
	return needed
}

// Hiding returns those of a run's gaps that could hide a match.
func (q *Query) Hiding(gaps []event.Gap) (hiding []event.Gap) {
	for _, gap := range gaps {
		if gap.Affects(q.evidence()...) {
			hiding = append(hiding, gap)
		}
	}
	return hiding
}
