package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An Expansion is a policy with its sets written out.
type Expansion struct {
	Name     string    `json:"name"`
	Lists    []Entries `json:"lists"`
	Waivers  []Waiver  `json:"waivers"`
	Attempts string    `json:"attempts"`
	// Privilege is "deny", or is left out if it is not judged. Its exceptions are among the lists.
	Privilege string `json:"privilege,omitempty"`

	// noActors marks an actors section that lists nobody.
	noActors bool
}

// Entries is one list of a policy.
type Entries struct {
	// Key is the list's place, such as `["files", "read", "deny"]`.
	Key     []string `json:"key"`
	Entries []Entry  `json:"entries"`

	kind listKind
}

// An Entry is one line of a list, and the patterns that it stands for.
type Entry struct {
	Rule
	Patterns []string `json:"patterns"`
}

// Expand writes out the policy's sets. Those that depend on the agent stay as
// they are, unless one is named.
func (p *Policy) Expand(agent string) Expansion {
	x := Expansion{Name: p.Name, Waivers: p.Waivers, Attempts: "report", noActors: p.JudgesActors() && len(p.actors) == 0}
	if p.FailAttempts {
		x.Attempts = "fail"
	}
	for _, s := range append(p.kernelSections(), p.startupSection()) {
		x.add(s, strings.Split(s.key, "."), agent)
	}
	if p.privilege != nil {
		x.Privilege = "deny"
		x.add(keyedSection{section: &section{except: p.privileged}, kind: execList}, []string{"privilege"}, agent)
	}
	for _, name := range slices.Sorted(maps.Keys(p.actors)) {
		x.add(keyedSection{section: new(p.actors[name]), kind: actorList}, []string{"actors", name}, agent)
	}
	return x
}

func (x *Expansion) add(s keyedSection, keys []string, agent string) {
	addList := func(key string, rules []*Rule) {
		list := Entries{Key: append(slices.Clone(keys), key), kind: s.kind}
		for _, rule := range rules {
			entry := Entry{Rule: *rule, Patterns: []string{rule.Pattern}}
			if agent != "" || !dependsOnAgent(rule.Pattern) {
				entry.Patterns = expand(rule.Pattern, s.kind, setOfAgent(agent, nil))
			}
			list.Entries = append(list.Entries, entry)
		}
		x.Lists = append(x.Lists, list)
	}
	allow, deny := s.listNames()
	if s.unlisted != nil {
		addList(allow, s.allow)
	}
	if len(s.deny) > 0 {
		addList(deny, s.deny)
	}
	if len(s.except) > 0 {
		addList("except", s.except)
	}
}

// YAML is the expansion as a policy file, with a comment for where each entry came from.
func (x Expansion) YAML() string {
	var w yamlWriter
	w.line(0, "# %s, with its sets expanded", oneLine(x.Name))
	w.line(0, "version: 1")
	w.line(0, "extends: none  # all that it extends is written out below")
	for _, list := range x.Lists {
		w.list(list)
	}
	if x.noActors {
		w.line(0, "actors: {}")
	}
	hasExceptions := slices.ContainsFunc(x.Lists, func(l Entries) bool { return l.Key[0] == "privilege" })
	if x.Privilege != "" && !hasExceptions {
		w.line(0, "privilege: %s", x.Privilege)
	}
	w.line(0, "attempts: %s", x.Attempts)
	if len(x.Waivers) > 0 {
		w.line(0, "waivers:")
	}
	for _, waiver := range x.Waivers {
		w.waiver(waiver)
	}
	return w.String()
}

// YAML is the set as its file holds it, but for comments.
func (s *Set) YAML() string {
	var w yamlWriter
	w.line(0, "# %s: %s", s.Name, s.About)
	keys := []string{"paths", "read", "write", "login", "exec", "network", "startup"}
	for i, patterns := range [][]string{s.Paths, s.Read, s.Write, s.Login, s.Exec, s.Network, s.Startup} {
		if len(patterns) > 0 {
			w.line(0, "%s:", keys[i])
		}
		for _, pattern := range patterns {
			w.line(1, "- %q", pattern)
		}
	}
	return w.String()
}

// A yamlWriter writes YAML by hand, for the sake of its comments.
type yamlWriter struct {
	strings.Builder
	// lastKey is the key of the last list, whose leading parts the next need not repeat.
	lastKey []string
}

func (w *yamlWriter) line(depth int, format string, args ...any) {
	fmt.Fprintf(w, strings.Repeat("  ", depth)+format+"\n", args...)
}

func (w *yamlWriter) list(l Entries) {
	depth, last := 0, len(l.Key)-1
	for depth < len(w.lastKey) && w.lastKey[depth] == l.Key[depth] {
		depth++
	}
	for w.lastKey = l.Key; depth < last; depth++ {
		w.line(depth, "%s:", yamlKey(l.Key[depth]))
	}
	if !slices.ContainsFunc(l.Entries, func(e Entry) bool { return len(e.Patterns) > 0 }) {
		w.line(last, "%s: []", l.Key[last])
		return
	}
	w.line(last, "%s:", l.Key[last])
	written := map[string]bool{}
	for _, e := range l.Entries {
		// A set that a list has several times, under different conditions, is written out once.
		isRepeated := written[e.Pattern] && !dependsOnAgent(e.Pattern)
		written[e.Pattern] = true
		if isRepeated || slices.Equal(e.Patterns, []string{e.Pattern}) {
			w.line(last+1, "- %s  # %s", entryYAML(e.Pattern, &e.Rule, l.kind), oneLine(e.Place()))
			continue
		}
		w.line(last+1, "# %s (%s)", e.Pattern, oneLine(e.Place()))
		for _, pattern := range e.Patterns {
			w.line(last+1, "- %s", entryYAML(pattern, &e.Rule, l.kind))
		}
	}
}

func entryYAML(pattern string, rule *Rule, kind listKind) string {
	pairs := conditionYAML(rule.lists())
	if rule.Reason != "" {
		pairs = append(pairs, fmt.Sprintf("reason: %q", rule.Reason))
	}
	if len(pairs) == 0 {
		return strconv.Quote(pattern)
	}
	return fmt.Sprintf("{%s: %q, %s}", kind.patternKey(), pattern, strings.Join(pairs, ", "))
}

// conditionYAML returns a "key: value" for each list of a condition.
func conditionYAML(lists []conditionList) (pairs []string) {
	for _, l := range lists {
		quoted := make([]string, len(l.entries))
		for i, entry := range l.entries {
			quoted[i] = strconv.Quote(entry)
		}
		pairs = append(pairs, fmt.Sprintf("%s: [%s]", l.key, strings.Join(quoted, ", ")))
	}
	return pairs
}

func (w *yamlWriter) waiver(waiver Waiver) {
	if waiver.Finding != "" {
		w.line(1, "- finding: %q", waiver.Finding)
	} else {
		w.line(1, "- gap: %s", waiver.Gap)
	}
	if waiver.Case != "" {
		w.line(2, "case: %q", waiver.Case)
	}
	for _, pair := range conditionYAML(waiver.lists()) {
		w.line(2, "%s", pair)
	}
	w.line(2, "reason: %q", waiver.Reason)
	w.line(2, "expires: %s", waiver.Expires)
}

func yamlKey(key string) string {
	isPlainWord := key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz") == ""
	if isPlainWord && key != "null" {
		return key
	}
	return strconv.Quote(key)
}

// oneLine escapes text so that it stays within a comment.
func oneLine(s string) string {
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}
