package agents

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents/profiles"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/shell"
)

// Known holds the traits of every agent that may take part in a run, since one agent
// can start another. It is a plain value: its methods read no file.
type Known struct {
	// own comes from a profile of the user's, and is nil in most runs.
	own *event.AgentTraits
	all []*Agent
}

// With returns the shipped agents together with a run's own, which may be nil.
func With(own *event.AgentTraits) Known {
	if own == nil {
		return Known{all: shippedAgents()}
	}
	return Known{own: own, all: append([]*Agent{newAgent(*own, own)}, shippedAgents()...)}
}

// IDVariables lists the variables that name a tool call or a conversation.
func (k Known) IDVariables() []string {
	var names []string
	for _, agent := range k.all {
		if agent.CallID != "" {
			names = append(names, agent.CallID)
		}
		names = append(names, agent.SessionIDs...)
	}
	return names
}

// HookVariables lists the variables that mark a hook.
func (k Known) HookVariables() []string {
	var names []string
	for _, agent := range k.all {
		if agent.HookVariable != "" {
			names = append(names, agent.HookVariable)
		}
	}
	return names
}

// Daemons lists the daemons that run commands for an agent.
func (k Known) Daemons() []event.AgentDaemon {
	var daemons []event.AgentDaemon
	for _, agent := range k.all {
		daemons = append(daemons, agent.Daemons...)
	}
	return daemons
}

// NewCallID returns the id of a tool call that a program has and its parent had not.
// One agent may run inside another's call, and its own calls then have both variables.
func (k Known) NewCallID(inherited, now map[string]string) string {
	for _, agent := range k.all {
		if id := now[agent.CallID]; id != "" && id != inherited[agent.CallID] {
			return id
		}
	}
	return ""
}

// ShellOf says how the agent that wrote a log starts its commands. An agent of the
// user's own is taken to behave like the one whose log format it speaks.
func (k Known) ShellOf(format string) event.AgentShell {
	var found event.AgentShell
	for _, profile := range shippedProfiles() {
		if profile.Name == format {
			found = profile.Shell
		}
	}
	if k.own != nil {
		found.Flags = cmp.Or(k.own.Shell.Flags, found.Flags)
		found.Additions = slices.Concat(found.Additions, k.own.Shell.Additions)
		found.RefusesFirst = found.RefusesFirst || k.own.Shell.RefusesFirst
	}
	return found
}

// Unwrap returns the command inside a script that an agent uses for its tool calls.
func (k Known) Unwrap(script string) (command string, ok bool) {
	for _, agent := range k.all {
		if command, ok := agent.ToolCommand(script); ok {
			return command, true
		}
	}
	return "", false
}

// Unwrap applies one wrapper, as described for event.AgentShell.
func Unwrap(wrapper, script string) (command string, ok bool) {
	pattern, err := compile(`^(?:` + wrapper + `)$`)
	if err != nil {
		return "", false
	}
	groups := pattern.FindStringSubmatch(script)
	switch {
	case len(groups) < 2:
		return "", false
	case pattern.SubexpIndex("eval") == 1:
		return evaluated(groups[1]), true
	}
	return strings.TrimSpace(groups[1]), true
}

// WithoutAdditions returns a command as it was before its agent added to it. See event.AgentShell.
func WithoutAdditions(additions []string, command string) string {
	for _, addition := range additions {
		if pattern, err := compile(addition); err == nil {
			if at := pattern.FindStringSubmatchIndex(command); len(at) > 2 && at[2] >= 0 {
				command = command[:at[2]] + command[at[3]:]
			}
		}
	}
	return command
}

// evaluated returns the command that `eval ARGUMENTS` runs, less an empty stdin.
// Arguments that masking has left with an open quote are returned as they are.
func evaluated(arguments string) string {
	if strings.HasPrefix(arguments, `"`) {
		// Node's shell-quote library escapes ! as if the shell were interactive.
		arguments = strings.NewReplacer(`\\`, `\\`, `\!`, `!`).Replace(arguments)
	}
	words, ok := shell.Split("eval " + arguments)
	if !ok {
		return arguments
	}
	return strings.TrimSuffix(strings.Join(words[1:], " "), " < /dev/null")
}

// IsPreamble reports a script that prepares a shell and then hands over to another.
func (k Known) IsPreamble(script string) bool {
	return slices.ContainsFunc(k.all, func(agent *Agent) bool {
		if agent.Shell.Preamble == "" {
			return false
		}
		pattern, err := compile(agent.Shell.Preamble)
		return err == nil && pattern.MatchString(script)
	})
}

// MayBeStartup recognises another version's wording of a start-up command. Any
// command could imitate that, so it must excuse nothing.
func (k Known) MayBeStartup(command string) bool {
	return slices.ContainsFunc(k.all, func(agent *Agent) bool {
		return agent.Shell.StartupText != "" && strings.Contains(command, agent.Shell.StartupText)
	})
}

var compiled sync.Map // expression -> *regexp.Regexp

// compile lets a dot match a newline too, since scripts have many lines.
func compile(expression string) (*regexp.Regexp, error) {
	if pattern, ok := compiled.Load(expression); ok {
		return pattern.(*regexp.Regexp), nil
	}
	pattern, err := regexp.Compile(`(?s)` + expression)
	if err == nil {
		compiled.Store(expression, pattern)
	}
	return pattern, err
}

func validateTraits(t *event.AgentTraits) error {
	for _, name := range append([]string{t.CallID}, t.SessionIDs...) {
		if name != "" && !strings.HasSuffix(name, "_ID") {
			return fmt.Errorf("the variable %s would be stored unmasked, so its name must end in _ID", name)
		}
	}
	for _, wrapper := range t.Shell.Wrappers {
		if pattern, err := regexp.Compile(wrapper); err != nil {
			return fmt.Errorf("shell.wrappers: %w", err)
		} else if pattern.NumSubexp() == 0 {
			return fmt.Errorf("shell.wrappers: %q needs a group, such as (.*), around the command", wrapper)
		}
	}
	for _, expression := range slices.Concat([]string{t.Shell.Preamble}, t.Shell.Own, t.Shell.Additions) {
		if _, err := regexp.Compile(expression); err != nil {
			return fmt.Errorf("shell: %w", err)
		}
	}
	if err := policy.CheckAgentFiles(t.Own); err != nil {
		return fmt.Errorf("own: %w", err)
	}
	for _, daemon := range t.Daemons {
		if daemon.Name == "" || len(daemon.Sockets) == 0 {
			return errors.New("each of daemons needs a name and sockets")
		}
		for _, socket := range daemon.Sockets {
			if _, err := path.Match(socket, ""); err != nil {
				return fmt.Errorf("daemons: %q: %w", socket, err)
			}
		}
	}
	return nil
}

// IsSession reports, without reading a run, whether an agent took part in it.
func IsSession(run *event.Run) bool {
	isAgents := func(spec string) bool {
		format, _, _ := strings.Cut(spec, ":")
		return slices.Contains(profiles.Names(), format)
	}
	startedOne := run.End != nil && len(run.End.Agents) > 0
	return run.Start.Agent != "" || startedOne || slices.ContainsFunc(run.Start.AuditLogs, isAgents)
}
