package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/render"
)

// rolesBelow lists the roles that a descendant of each role can have. A process is
// `under` the roles of all its ancestors, so an entry for one role must shut these out.
var rolesBelow = map[policy.Role][]string{
	policy.RoleCommand:   {"@agent", "@install-script"},
	policy.RoleAgent:     {"@tool-call", "@mcp-server", "@hook", "@install-script"},
	policy.RoleToolCall:  {"@mcp-server", "@hook", "@install-script"},
	policy.RoleMCPServer: {"@tool-call", "@hook", "@install-script"},
	policy.RoleHook:      {"@tool-call", "@mcp-server", "@install-script"},
}

// onlyRole returns the condition that holds for the finding's role, and for no other.
func onlyRole(f *compliance.Finding) policy.Condition {
	role := model.Role{Kind: f.Role, Name: f.RoleName}.Group()
	if role.IsCommand() {
		return policy.Condition{NotUnder: rolesBelow[policy.RoleCommand]}
	}
	only := policy.Condition{Under: []string{role.Entry()}, NotUnder: rolesBelow[role.Kind]}
	if role.Kind != policy.RoleAgent && role.Kind != policy.RoleInstallScript {
		only.NotBy = []string{"@agent"} // one that it starts
	}
	return only
}

// waysToName lists the values of `by` that may fit the finding, narrowest first. For
// `python3 deploy.py` they are the script, the name python3, and the path of python3.
// The path is for a program that the run wrote, to which its name grants nothing.
func (x *Explanation) waysToName() (ways [][]string) {
	if x.actor == nil {
		return nil
	}
	names, script := x.Finding.Programs, cmp.Or(x.actor.Script.Given, x.actor.Script.Path)
	if script != "" && !slices.Contains(names, path.Base(script)) {
		ways = append(ways, []string{x.pattern(x.actor.Script.Path)})
	}
	if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !naming.IsPlainName(name) }) {
		ways = append(ways, names)
	}
	if file := cmp.Or(x.actor.Script.Path, x.actor.Program.Path); file != "" {
		ways = append(ways, []string{x.pattern(file)})
	}
	return ways
}

// narrowest returns the first condition that holds for every process behind the finding, or
// nil. A waiver holds on just those terms, so the run is judged again with one for each.
func (x *Explanation) narrowest(conditions []policy.Condition, applies *policy.Policy, opts compliance.Options) *policy.Condition {
	trial := *applies
	trial.Waivers = nil
	for _, c := range conditions {
		trial.Waivers = append(trial.Waivers, policy.Waiver{Finding: x.Finding.ID, Condition: c, Expires: "9999-12-31"})
	}
	opts.Policies.Override = &trial
	for _, f := range compliance.Project([]event.Run{x.run}, opts).Waived {
		if f.ID == x.Finding.ID {
			return &f.Waiver.Condition
		}
	}
	return nil
}

// conditionLines writes a condition as the keys of a YAML map.
func conditionLines(c *policy.Condition) (lines []string) {
	add := func(key string, values []string) {
		if len(values) > 0 {
			lines = append(lines, key+": "+yamlList(values))
		}
	}
	add("by", c.By)
	add("not_by", c.NotBy)
	add("under", c.Under)
	add("not_under", c.NotUnder)
	return lines
}

func yamlList(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = render.Text(strconv.Quote(value))
	}
	return fmt.Sprintf("[%s]", strings.Join(quoted, ", "))
}
