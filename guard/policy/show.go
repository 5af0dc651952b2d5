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
	// Privilege is "deny", or empty if it is not judged.
	Privilege string `json:"privilege,omitempty"`

	noActors bool
}

// Entries is one list of a policy.
type Entries struct {
	// Key is the list's place, such as files, read, deny.
	Key     []string `json:"key"`
	Entries []Entry  `json:"entries"`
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
	if p.privilege != nil {
		x.Privilege = "deny"
	}
	x.add(p.read, forRead, agent, "files", "read")
	x.add(p.write, forWrite, agent, "files", "write")
	x.add(p.remove, forWrite, agent, "files", "delete")
	x.add(p.exec, forExec, agent, "exec")
	x.add(p.network, forNetwork, agent, "network")
	x.add(p.audit, forRead, agent, "audit")
	x.add(p.startup, forStartup, agent, "audit")
	for _, name := range slices.Sorted(maps.Keys(p.actors)) {
		x.add(p.actors[name], forActor, agent, "actors", name)
	}
	return x
}

func (x *Expansion) add(l list, u use, agent string, section ...string) {
	allow, deny := "allow", "deny"
	if section[0] == "audit" {
		allow, deny = "startup", "require"
	}
	for i, rules := range [][]*Rule{l.allow, l.deny, l.except} {
		if len(rules) == 0 && (i > 0 || l.unlisted == nil) {
			continue
		}
		entries := Entries{Key: append(slices.Clone(section), []string{allow, deny, "except"}[i])}
		for _, rule := range rules {
			entry := Entry{Rule: *rule, Patterns: []string{rule.Pattern}}
			if agent != "" || !dependsOnAgent(rule.Pattern) {
				entry.Patterns = expand(rule.Pattern, u, agent)
			}
			entries.Entries = append(entries.Entries, entry)
		}
		x.Lists = append(x.Lists, entries)
	}
}

// YAML is the expansion as a policy file, with a comment for where each entry came from.
func (x Expansion) YAML() string {
	var w yamlWriter
	w.line(0, "# %s, with its sets expanded", bare(x.Name))
	w.line(0, "version: 1")
	for _, l := range x.Lists {
		w.list(l)
	}
	if x.noActors {
		w.line(0, "actors: {}")
	}
	if x.Privilege != "" {
		w.line(0, "privilege: %s", x.Privilege)
	}
	w.line(0, "attempts: %s", x.Attempts)
	for i, waiver := range x.Waivers {
		if i == 0 {
			w.line(0, "waivers:")
		}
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

type yamlWriter struct {
	strings.Builder
	// open is the key of the last list.
	open []string
}

func (w *yamlWriter) line(depth int, format string, args ...any) {
	fmt.Fprintf(w, strings.Repeat("  ", depth)+format+"\n", args...)
}

func (w *yamlWriter) list(l Entries) {
	depth := 0
	for depth < len(w.open) && w.open[depth] == l.Key[depth] {
		depth++
	}
	empty := !slices.ContainsFunc(l.Entries, func(e Entry) bool { return len(e.Patterns) > 0 })
	for w.open = l.Key; depth < len(l.Key); depth++ {
		if empty && depth == len(l.Key)-1 {
			w.line(depth, "%s: []", l.Key[depth])
			return
		}
		w.line(depth, "%s:", yamlKey(l.Key[depth]))
	}
	for _, e := range l.Entries {
		if slices.Equal(e.Patterns, []string{e.Pattern}) {
			w.line(depth, "- %q  # %s", e.Pattern, bare(e.Place()))
			continue
		}
		w.line(depth, "# %s (%s)", e.Pattern, bare(e.Place()))
		for _, pattern := range e.Patterns {
			w.line(depth, "- %q", pattern)
		}
	}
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
	w.line(2, "reason: %q", waiver.Reason)
	w.line(2, "expires: %s", waiver.Expires)
}

func yamlKey(key string) string {
	if key == "" || key == "null" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz") != "" {
		return strconv.Quote(key)
	}
	return key
}

// bare keeps text on one line of a comment.
func bare(s string) string {
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}
