// Package policy reads what a program is allowed to do, and answers whether a
// path, an address or a logged action is forbidden, and by which line. It knows
// nothing of outcomes, findings or how a run is stored.
//
// [Parse], [Load] and [Builtin] give a [Policy]. [Policy.Bind] fills in one run's
// folders, and [Bound.For] says who is acting.
package policy

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
)

// BuiltinName stands where a file's name would for the built-in policy.
const BuiltinName = "builtin"

// A Policy is a parsed policy file, with all that it extends merged in. It is
// never changed, and belongs to no run.
type Policy struct {
	// Name is the file, or BuiltinName.
	Name string
	// Extends is the line of the file's `extends` key, or 0.
	Extends int
	// FailAttempts makes a blocked attempt at something forbidden a finding.
	FailAttempts bool
	Waivers      []Waiver

	read, write, remove, exec, network section
	// audit denies the paths whose every access must be logged. startup allows commands that need no record.
	audit, startup section
	actors         map[string]section
	// privilege and unlistedActor are nil if the policy does not judge them.
	privilege, unlistedActor *Rule
	// privileged are the setuid and setgid programs that may be run all the same.
	privileged []*Rule

	// bases maps each file of the policy to the files that it extends, directly or not.
	bases map[string][]string
	// texts are its files. withoutBuiltin means that it takes nothing from the built-in policy.
	texts          []Text
	withoutBuiltin bool
	// onlyLog means that the files ask for nothing but the judging of a log.
	onlyLog bool
	// alsoFrom is a folder of the project that relative patterns start in too.
	alsoFrom string
	host     hostFacts
}

// A Rule is the line of a policy that forbids, allows or requires something.
type Rule struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Key is the rule's place in the policy, such as "files.read.deny".
	Key string `json:"key"`
	// Pattern is the entry as written, such as "@credentials". It is empty where
	// something is forbidden because a whole allow list lacks it.
	Pattern string `json:"pattern,omitempty"`
	Condition
	// When narrows the rule to the accesses of which one of these is true.
	When []string `json:"when,omitempty"`
	// Reason is what a finding says in place of the pattern and the conditions.
	Reason string `json:"reason,omitempty"`

	facts Facts
	// grants is set in an allow list and an except list.
	grants bool
}

// Place is the rule's file and line.
func (r *Rule) Place() string { return fmt.Sprintf("%s:%d", r.File, r.Line) }

// String words the rule as the reason for a finding.
func (r *Rule) String() string {
	if r.Pattern == "" {
		return fmt.Sprintf("not in %s (%s)", r.Key, r.Place())
	}
	return fmt.Sprintf("%s: %s (%s)", r.Key, cmp.Or(r.Reason, r.Pattern+r.words()), r.Place())
}

// isShipped reports whether acrec wrote the rule's patterns. They hold no slips, and a run notes the symlinks behind them.
func (r *Rule) isShipped() bool { return r.File == BuiltinName || isSet(r.Pattern) }

// NamesOneFile reports whether the rule's pattern ends in a plain name, as
// "**/deploy.sh" does, and "${tmp}/**" does not.
func (r *Rule) NamesOneFile() bool {
	name := r.Pattern[strings.LastIndexByte(r.Pattern, '/')+1:]
	return name != "" && !strings.ContainsAny(name, "*@$~")
}

// A section holds the three lists under a key such as files.read. Sets are not yet expanded.
type section struct {
	// unlisted is the rule that forbids all that allow lacks. It is nil if there is no allow list.
	unlisted            *Rule
	allow, deny, except []*Rule
}

func (s *section) judges() bool { return s.unlisted != nil || len(s.deny) > 0 }

// A keyedSection is one of a policy's sections, with what is known of its key.
type keyedSection struct {
	*section
	key   string
	kind  listKind
	needs []event.Evidence
}

// kernelSections returns the sections whose rules are about what processes do.
func (p *Policy) kernelSections() []keyedSection {
	files := []event.Evidence{event.Files}
	return []keyedSection{
		{&p.read, "files.read", readList, files},
		{&p.write, "files.write", writeList, files},
		{&p.remove, "files.delete", writeList, files},
		{&p.exec, "exec", execList, []event.Evidence{event.Execs}},
		{&p.network, "network", networkList, []event.Evidence{event.Network}},
		{&p.audit, "audit", readList, []event.Evidence{event.Files, event.Log}},
	}
}

// judged returns the keys that forbid or require something, and the evidence that they are judged by.
func (p *Policy) judged() (keys []string, needs []event.Evidence) {
	for _, s := range p.kernelSections() {
		if s.judges() {
			keys, needs = append(keys, s.key), append(needs, s.needs...)
		}
	}
	if p.privilege != nil {
		keys, needs = append(keys, "privilege"), append(needs, event.Privileges)
	}
	if p.JudgesActors() {
		keys, needs = append(keys, "actors"), append(needs, event.Log)
	}
	slices.Sort(needs)
	return keys, slices.Compact(needs)
}

// Sections lists the sections that forbid or require something.
func (p *Policy) Sections() []string {
	keys, _ := p.judged()
	return keys
}

// JudgesActors reports whether the policy has an actors section.
func (p *Policy) JudgesActors() bool { return p.unlistedActor != nil }

// lifts reports whether an exception applies to a deny. It applies to those of
// its own file and of the files that that extends, so a base cannot weaken what is added to it.
func (p *Policy) lifts(except, deny *Rule) bool {
	return except.File == deny.File || deny.File == BuiltinName || slices.Contains(p.bases[except.File], deny.File)
}

//go:embed builtin.yaml
var builtinText []byte

// Builtin is the policy that applies where there is no other.
func Builtin() *Policy { return builtin() }

var builtin = sync.OnceValue(parseBuiltin)

func parseBuiltin() *Policy {
	r := &reader{Policy: &Policy{Name: BuiltinName, bases: map[string][]string{BuiltinName: nil}}, isBuiltin: true}
	doc, err := parseDocument(BuiltinName, builtinText)
	if err == nil {
		r.merge(doc)
	}
	if err = cmp.Or(err, r.err); err != nil {
		panic(err) // the text is compiled in
	}
	return r.Policy
}
