package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/yamlfile"
)

// Who is a process at the moment when it acts. It is all that a [Condition] looks at.
type Who struct {
	// Program is the executable, and Script the file that it interprets, if any.
	// For `npm install` they are node and npm-cli.js.
	Program, Script Program
	Role            Role
	// RoleName names the call, the server or the package. RoleAlias, if set, is another name for it.
	RoleName, RoleAlias string
	Job                 JobPlace
	// Args starts with the program's name. Cwd is the folder that it was started in.
	Args []string
	Cwd  string
	// Parent is who started this program: what the same process ran before, or else what its parent was running.
	Parent *Who
}

// A Role is the part that a process plays in a run.
type Role string

// The roles. A policy writes them with an @ in front.
const (
	RoleCommand       Role = "command"
	RoleAgent         Role = "agent"
	RoleToolCall      Role = "tool-call"
	RoleMCPServer     Role = "mcp-server"
	RoleHook          Role = "hook"
	RoleInstallScript Role = "install-script"
)

var nameableRoles = []string{"@agent", "@tool-call", "@mcp-server", "@hook", "@install-script", "@ci-job", "@ci-runner", "@ci-action", "@ci-subprocess"}

// A Condition narrows a rule or a waiver to some processes. Each list holds
// programs and roles, and all the lists that are given must be satisfied.
type Condition struct {
	// By is satisfied if the acting program is one of these.
	By []string `json:"by,omitempty"`
	// NotBy is satisfied if By would not be.
	NotBy []string `json:"not_by,omitempty"`
	// Under is satisfied if the acting program or an ancestor is one of these.
	Under []string `json:"under,omitempty"`
	// NotUnder is satisfied if Under would not be.
	NotUnder []string `json:"not_under,omitempty"`
	// Command is satisfied if the acting program or an ancestor was started by one of
	// these commands: a program, and words that stand among its arguments in that order.
	Command []string `json:"command,omitempty"`
}

type conditionList struct {
	key     string
	entries []string
}

// lists returns the lists that are given.
func (c *Condition) lists() []conditionList {
	all := []conditionList{{"by", c.By}, {"not_by", c.NotBy}, {"under", c.Under}, {"not_under", c.NotUnder}, {"command", c.Command}}
	return slices.DeleteFunc(all, func(l conditionList) bool { return len(l.entries) == 0 })
}

func (r *Rule) lists() []conditionList {
	if len(r.When) == 0 {
		return r.Condition.lists()
	}
	return append(r.Condition.lists(), conditionList{"when", r.When})
}

func (c *Condition) isAboutProcess() bool {
	return len(c.By)+len(c.NotBy)+len(c.Under)+len(c.NotUnder)+len(c.Command) > 0
}

// words puts the rule's conditions as a phrase that follows a pattern: " by npm or pnpm".
func (r *Rule) words() string {
	const maxNamed = 3
	var b strings.Builder
	for _, l := range r.lists() {
		if len(l.entries) > maxNamed {
			l.entries = append(slices.Clone(l.entries[:maxNamed-1]), fmt.Sprintf("%d others", len(l.entries)-maxNamed+1))
		}
		key := strings.NewReplacer("_", " ", "command", "in the command").Replace(l.key)
		fmt.Fprintf(&b, " %s %s", key, strings.Join(l.entries, " or "))
	}
	return b.String()
}

func (r *reader) condition(from conditionText) Condition {
	return Condition{
		By: r.processes("by", from.By), NotBy: r.processes("not_by", from.NotBy),
		Under: r.processes("under", from.Under), NotUnder: r.processes("not_under", from.NotUnder),
		Command: r.processes("command", from.Command),
	}
}

// processes validates one list of a condition.
func (r *reader) processes(key string, from yamlfile.At[[]text]) (entries []string) {
	if from.Line != 0 && len(from.Value) == 0 {
		r.fail(from.Line, "%s names no program or role; name one, or leave the key out", key)
	}
	for _, item := range from.Value {
		entry := strings.TrimSpace(item.Value)
		entries = append(entries, entry)
		if r.isBuiltin {
			continue
		}
		if err := checkProcess(key, entry); err != nil {
			r.fail(item.Line, "%s: %.200q: %w", key, entry, err)
		}
		r.count(&Rule{Line: item.Line, Pattern: entry})
	}
	return entries
}

func checkProcess(key, entry string) error {
	role, name, hasName := strings.Cut(entry, ":")
	role = strings.ToLower(role)
	switch isRole := slices.Contains(nameableRoles, role); {
	case entry == "":
		return errors.New("the entry is empty")
	case key == "command":
		return checkCommand(entry)
	case slices.Contains(nameableRoles, "@"+strings.ReplaceAll(role, "_", "-")):
		return fmt.Errorf(`a role starts with @: write "@%s", or "**/%[1]s" for a program of that name`, entry)
	case !strings.HasPrefix(entry, "@"):
		return pattern.CheckProgram(entry)
	case strings.ContainsAny(role, " ,"), strings.ContainsAny(name, ",{"):
		return errors.New(`this looks like several entries; write a list, as in ["@hook", "@mcp-server:notes"]`)
	case !isRole && slices.Contains(SetNames(), strings.ToLower(entry)):
		return checkSet(entry, execList)
	case !isRole:
		return fmt.Errorf("unknown role (%s)", yamlfile.Suggest(role, nameableRoles))
	case strings.HasSuffix(key, "by") && role != "@agent" && role != "@ci-runner":
		return fmt.Errorf("%s takes programs and @agent; for a role write %sunder: %q", key, strings.TrimSuffix(key, "by"), entry)
	case hasName && (name == "" || name != strings.TrimSpace(name)):
		return fmt.Errorf("write %s, or %[1]s:NAME with no space", role)
	default:
		return nil
	}
}

// A whoTest reports whether one process, apart from its ancestors, is on a list.
type whoTest func(*Who) bool

// bindCondition returns the test of a condition. A condition that grants something,
// in an allow, an except or a waiver, is not satisfied by an impostor or by an unknown process.
func (b *Bound) bindCondition(c Condition, grants bool) func(*Who) bool {
	by, under, command := b.bindProcesses(c.By, grants), b.bindProcesses(c.Under, grants), b.bindCommands(c.Command, grants)
	// To be on these lists has the opposite effect: in a deny, it lets the process off.
	notBy, notUnder := b.bindProcesses(c.NotBy, !grants), b.bindProcesses(c.NotUnder, !grants)
	return func(who *Who) bool {
		switch {
		case who == nil:
			return !grants && len(c.By)+len(c.Under)+len(c.Command) == 0
		case by != nil && !by(who), notBy != nil && notBy(who):
			return false
		case under != nil && !under.orAncestor(who), notUnder != nil && notUnder.orAncestor(who):
			return false
		default:
			return command == nil || command.orAncestor(who)
		}
	}
}

func (test whoTest) orAncestor(who *Who) bool {
	for ; who != nil; who = who.Parent {
		if test(who) {
			return true
		}
	}
	return false
}

// bindProcesses returns nil for a list that is not given.
func (b *Bound) bindProcesses(entries []string, grants bool) whoTest {
	if len(entries) == 0 {
		return nil
	}
	var roles []string
	var programs []programPattern
	for _, entry := range entries {
		if role, _, _ := strings.Cut(entry, ":"); slices.Contains(nameableRoles, strings.ToLower(role)) {
			roles = append(roles, entry[len("@"):])
			continue
		}
		for _, p := range b.paths(&Rule{Pattern: entry}, execList) {
			programs = append(programs, b.bindProgram(p, grants))
		}
	}
	return func(who *Who) bool {
		return slices.ContainsFunc(roles, who.hasRole) || slices.ContainsFunc(programs, func(p programPattern) bool { return p.matchProcess(who) })
	}
}

// hasRole takes "ROLE" or "ROLE:NAME", where a * in the name stands for any text.
func (w *Who) hasRole(entry string) bool {
	role, name, hasName := strings.Cut(entry, ":")
	if !strings.EqualFold(role, string(w.Role)) {
		return w.Job.InJob && w.Job.is(strings.ToLower(role), name)
	}
	if !hasName || pattern.Text(name, w.RoleName) {
		return true
	}
	return w.RoleAlias != "" && pattern.Text(name, w.RoleAlias)
}
