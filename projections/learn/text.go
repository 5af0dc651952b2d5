package learn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

const credentialRemark = "CREDENTIAL: remove this line unless the program should have it"

var remarks = map[string]string{
	"@system":              "installed programs, libraries and public settings",
	"@caches":              "build tools' downloads and output",
	"@devices":             "/dev/null, terminals and the like",
	"@agent":               "the agent CLI's own files",
	"@dns":                 "this machine's name servers",
	"loopback:32768-65535": "servers that the run started on free ports",
}

func (d *draft) warnings() (found []string) {
	for _, s := range []*section{&d.read, &d.write, &d.exec, &d.network} {
		lifted := map[string]bool{}
		for _, e := range s.exceptions {
			lifted[e.pattern], found = true, append(found, "the policy lifts a built-in denial, because "+e.reason)
		}
		for _, l := range s.byRole {
			for pattern, remark := range l.patterns {
				if remark == credentialRemark && !lifted[pattern] {
					found = append(found, "the policy allows a credential, because a run used it: "+pattern)
				}
			}
		}
	}
	if len(d.unusual) > 0 {
		found = append(found, "the policy allows writes that the built-in one does not: "+activity.Some(d.unusual, 3))
	}
	if len(d.privilege) > 0 {
		found = append(found, "the policy lifts a built-in denial, because a run gained privilege by "+d.privilege[0])
	}
	return wording.Distinct(found)
}

// A writer writes the text of a policy.
type writer struct {
	strings.Builder
	*draft
}

func (d *draft) text() string {
	w := &writer{draft: d}
	fmt.Fprintf(w, "# Learned from %s. It allows what was done, right or wrong: read it before you use it.\n", render.Count(len(d.runs), "run"))
	for _, run := range d.runs[:min(len(d.runs), 5)] {
		fmt.Fprintf(w, "#   %s\n", render.Text(run.Start.ID+"  "+render.Shorten(run.Start.Case, 76)))
	}
	w.WriteString("version: 1\nfiles:\n")
	w.section("  ", "read", "path", &d.read)
	w.section("  ", "write", "path", &d.write)
	w.section("", "exec", "path", &d.exec)
	w.section("", "network", "address", &d.network)
	switch {
	case len(d.privilege) == 0:
		w.line("privilege: deny", "")
	case d.anyPrivilege || len(d.setID) == 0:
		w.line("privilege: allow", "DENIED BY DEFAULT: it gained privilege by "+d.privilege[0])
	default:
		w.line("privilege:", "")
		w.line("  except:", "")
		for _, program := range wording.Distinct(d.setID) {
			w.line("    - "+quoted(program), "DENIED BY DEFAULT: it may gain privilege")
		}
	}
	return w.String()
}

func (w *writer) line(text, remark string) {
	if remark != "" {
		text += "  # " + render.Text(remark)
	}
	w.WriteString(text + "\n")
}

func (w *writer) section(indent, name, patternKey string, s *section) {
	w.line(indent+name+":", "")
	indent += "  "
	roles := slices.DeleteFunc(s.roles(), func(role model.Role) bool { return len(s.byRole[role].all(w.isClosed)) == 0 })
	if len(roles)+len(s.anyone.patterns) == 0 {
		w.line(indent+"allow: []", "")
	} else {
		w.line(indent+"allow:", "")
	}
	w.patterns(indent+"  ", &s.anyone)
	for _, role := range roles {
		w.entry(indent, w.condition(role), "")
		w.line(indent+"    "+patternKey+":", "")
		w.patterns(indent+"      ", s.byRole[role])
	}
	if len(s.exceptions) > 0 {
		w.line(indent+"except:", "")
	}
	for _, e := range s.exceptions {
		keys := append([]string{patternKey + ": " + quoted(e.pattern)}, w.condition(e.role)...)
		if e.by != nil && e.role.Kind != policy.RoleAgent {
			keys = append(keys, "by: "+quoted(e.by...))
		}
		w.entry(indent, keys, "DENIED BY DEFAULT: remove this entry unless it should be allowed")
	}
}

// entry starts a map in a list.
func (w *writer) entry(indent string, keys []string, remark string) {
	w.line(indent+"  - "+keys[0], remark)
	for _, key := range keys[1:] {
		w.line(indent+"    "+key, "")
	}
}

func (w *writer) patterns(indent string, l *list) {
	for _, pattern := range l.all(w.isClosed) {
		w.line(indent+"- "+quoted(pattern), l.patterns[pattern])
	}
}

// condition returns the keys that tie an entry to a role. A process is under all the roles of its
// ancestors, so each entry shuts out install scripts: a new one is then allowed nothing of its own.
func (d *draft) condition(role model.Role) []string {
	const script = "@" + string(policy.RoleInstallScript)
	name := role.Entry()
	switch {
	case role.IsCommand() && d.hasAgent:
		return []string{"not_under: " + quoted(script, "@agent")}
	case role.IsCommand():
		return []string{"not_under: " + quoted(script)}
	case role.Kind == policy.RoleAgent:
		return []string{"by: " + quoted("@agent")}
	case role.Kind == policy.RoleInstallScript:
		return []string{"under: " + quoted(name)}
	default:
		return []string{"under: " + quoted(name), "not_under: " + quoted(script)}
	}
}

// quoted writes one value, or a list. The escapes of Go, and those of render.Text, are all YAML escapes too.
func quoted(values ...string) string {
	var all []string
	for _, value := range values {
		all = append(all, render.Text(strconv.Quote(value)))
	}
	if len(all) == 1 {
		return all[0]
	}
	return "[" + strings.Join(all, ", ") + "]"
}
