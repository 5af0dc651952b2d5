package agents

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/shell"
)

// An Agent tells apart the programs that one agent CLI starts.
type Agent struct {
	event.AgentTraits
	// IsStartup reports a command that the agent runs for itself in the shell of its tool calls.
	IsStartup func(command string) bool
}

func newAgent(traits event.AgentTraits, own *event.AgentTraits) *Agent {
	return &Agent{AgentTraits: traits, IsStartup: new(policy.Policy).Startup(own, traits.Name)}
}

var shippedAgents = sync.OnceValue(func() (all []*Agent) {
	for _, profile := range shippedProfiles() {
		all = append(all, newAgent(profile.AgentTraits, nil))
	}
	return all
})

// Named returns the agent of a name. Of one that is not known, nothing is assumed.
func (k Known) Named(name string) *Agent {
	for _, agent := range k.all {
		if agent.Name == name {
			return agent
		}
	}
	if k.own != nil {
		return k.all[0]
	}
	return newAgent(event.AgentTraits{Name: name}, nil)
}

// Recognise returns the agent that a program is, or nil. name is what it was started as,
// file its real path, and script the file that it interprets, if any.
func (k Known) Recognise(name, file, script string) *Agent {
	for _, agent := range k.all {
		isNamed := slices.Contains(agent.Programs, name) || slices.Contains(agent.Programs, path.Base(script))
		isEntryScript := path.Base(file) == "cli.js" && agent.Ships(file)
		if isNamed || isEntryScript || agent.Ships(script) {
			return agent
		}
	}
	return nil
}

// Ships reports whether a file belongs to the agent's npm package, or to that for its platform.
func (a *Agent) Ships(file string) bool {
	_, inPackage, ok := cutLast(file, "/node_modules/")
	return ok && slices.ContainsFunc(a.Programs, func(name string) bool {
		rest, found := strings.CutPrefix(inPackage, name)
		isWholeName := strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "-linux-")
		return found && name[0] == '@' && isWholeName
	})
}

func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return text, "", false
	}
	return text[:at], text[at+len(separator):], true
}

// ToolCommand returns the command in a script, if the agent's wrapper for tool calls is around it.
func (a *Agent) ToolCommand(script string) (command string, ok bool) {
	for _, wrapper := range a.Shell.Wrappers {
		if command, ok := Unwrap(wrapper, script); ok {
			return command, true
		}
	}
	return "", false
}

// WrapsToolShell reports a program that only hands a tool call's script on, as the shells around a
// sandbox do: the script is its last argument but not its own, or stands quoted at the end of its own.
func (a *Agent) WrapsToolShell(argv []string) bool {
	if len(argv) < 3 {
		return false
	}
	last := argv[len(argv)-1]
	if _, ok := a.ToolCommand(last); !ok {
		return false
	}
	at, isShell := shell.ScriptIndex(argv)
	lastIsScript := isShell && at == len(argv)-1
	return !lastIsScript || strings.HasSuffix(last, "'") || strings.HasSuffix(last, `"`)
}

// IsOwnScript reports a script that the agent runs for itself, outside the shell of its tool calls.
func (a *Agent) IsOwnScript(script string) bool {
	if words, ok := shell.Split(script); ok && IsHelper(words) {
		return true
	}
	matches := func(expression string) bool {
		pattern, err := compile(expression)
		return err == nil && pattern.MatchString(script)
	}
	hasText := a.Shell.StartupText != "" && strings.Contains(script, a.Shell.StartupText)
	return hasText || a.IsStartup(script) || slices.ContainsFunc(a.Shell.Own, matches)
}

// helpers are the programs with which agents look at the machine and the project, and serve
// the user. Any other that an agent starts directly is taken for an MCP server.
var helpers = strings.Fields(`git gh rg grep find fd fdfind ls cat head sed awk tr cut stat du df readlink realpath dirname
	which whereis command type env printenv locale getconf getent id whoami hostname uname lsb_release ldd sysctl true sleep
	ps pgrep pkill kill lsof tput stty infocmp tmux socat secret-tool dpkg rpm pacman apk brew tar unzip chmod
	xdg-open xdg-mime xdg-settings xclip xsel wl-copy wl-paste notify-send code cursor vi vim nvim nano emacs less`)

// packageQueries are the ways in which an agent asks a package manager about itself, or updates itself.
var packageQueries = strings.Fields("config root prefix bin view info ls list install global pm -g")

// IsHelper reports whether a command is one that an agent runs for itself.
func IsHelper(argv []string) bool {
	if len(argv) == 0 {
		return false
	}
	name, rest := path.Base(argv[0]), argv[1:]
	switch {
	case len(rest) == 1 && slices.Contains([]string{"--version", "-v", "version"}, rest[0]):
		return true
	case name == "systemd-inhibit": // it keeps the machine awake
		return slices.Equal(rest, []string{"--help"}) || isOnlyWaiting(rest)
	case name == "env" && len(rest) > 0 && rest[0] != "-0":
		return false // it starts something else
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name):
		return len(rest) > 0 && slices.Contains(packageQueries, rest[0])
	default:
		return slices.Contains(helpers, name)
	}
}

// isOnlyWaiting reports options that are followed by `sleep infinity`.
func isOnlyWaiting(args []string) bool {
	command := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "--") })
	return command >= 0 && slices.Equal(args[command:], []string{"sleep", "infinity"})
}

// runners start the program that their arguments name.
var runners = strings.Fields("env npx bunx pnpx npm pnpm yarn uv uvx pipx docker podman node bun deno tsx python ruby go java sh bash dash zsh run exec dlx tool")

// genericNames say nothing of a server, so its folder names it.
var genericNames = strings.Fields("index main server cli __main__ dist build src bin lib out")

// ServerName names an MCP server by its command: "notes" for `npx -y notes@2`, and for `node notes/dist/index.js`.
func ServerName(argv []string) string {
	subject := subjectOf(argv)
	for _, part := range slices.Backward(strings.Split(subject, "/")) {
		name, _, _ := strings.Cut(strings.TrimSuffix(part, path.Ext(part)), "@")
		if name != "" && (!slices.Contains(genericNames, name) || part == subject) {
			return name
		}
	}
	return ""
}

// HookName names a hook by its script: "lint.sh" for `sh "$DIR"/hooks/lint.sh --fix`.
func HookName(script string) string {
	subject := subjectOf(strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(script)))
	return subject[strings.LastIndexByte(subject, '/')+1:]
}

// subjectOf returns the first word of a command that is not a runner, an option or an assignment, unless that is inline code.
func subjectOf(argv []string) string {
	for _, word := range argv {
		isRunner := slices.Contains(runners, strings.TrimRight(path.Base(word), "0123456789."))
		switch {
		case isRunner, strings.HasPrefix(word, "-"):
		case strings.ContainsAny(word, " \n("):
			return ""
		case !strings.Contains(word, "="):
			return word
		}
	}
	return ""
}
