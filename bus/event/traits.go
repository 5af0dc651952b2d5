package event

// AgentTraits are what the monitor and the projections must know of an agent CLI. They
// are part of its profile. A run stores those of a profile of the user's own, so that it
// can be judged without that file.
type AgentTraits struct {
	Name string `json:"name" yaml:"-"`
	// Programs are the names by which the CLI is recognised: of files, or of npm packages.
	Programs []string `json:"programs,omitempty" yaml:"programs"`
	// CallID is the variable in which the agent gives a command the id of its tool call.
	// SessionIDs are further variables to record, which name a conversation.
	CallID     string   `json:"call_id,omitempty" yaml:"call_id"`
	SessionIDs []string `json:"session_ids,omitempty" yaml:"session_ids"`
	// Resume are the arguments with which the CLI carries on an earlier conversation.
	Resume []string `json:"resume,omitempty" yaml:"resume"`
	// HookVariable is set for the agent's hooks, and not for its own shells. Its value is not recorded.
	HookVariable string        `json:"hook_variable,omitempty" yaml:"hook_variable"`
	Shell        AgentShell    `json:"shell,omitzero" yaml:"shell"`
	Daemons      []AgentDaemon `json:"daemons,omitempty" yaml:"daemons"`
	Own          AgentFiles    `json:"own,omitzero" yaml:"own"`
}

// AgentShell says how an agent starts the commands of its shell tool.
type AgentShell struct {
	// Wrappers are regular expressions for the whole script. The first group is the
	// command, or the arguments of an eval if the group is named "eval".
	Wrappers []string `json:"wrappers,omitempty" yaml:"wrappers"`
	// Additions are regular expressions for what the agent adds to a command that it has
	// logged, such as a commit's trailer. The first group is the text that it added.
	Additions []string `json:"additions,omitempty" yaml:"additions"`
	// Preamble is a regular expression for a script that only prepares the shell, and
	// then hands over to another, which runs the command.
	Preamble string `json:"preamble,omitempty" yaml:"preamble"`
	// Flags mark a tool's shell, in versions of the agent that set no call id.
	Flags string `json:"flags,omitempty" yaml:"flags"`
	// StartupText stands in the agent's start-up commands, however a version words them.
	StartupText string `json:"startup_text,omitempty" yaml:"startup_text"`
	// Own are regular expressions for further scripts that the agent runs for itself.
	Own []string `json:"own,omitempty" yaml:"own"`
	// RefusesFirst means that a call which is logged as refused was never tried. Other
	// agents try it in their sandbox, and refuse only a second try outside.
	RefusesFirst bool `json:"refuses_first,omitempty" yaml:"refuses_first"`
}

// An AgentDaemon runs an agent's commands outside the recorded process tree.
type AgentDaemon struct {
	Name string `json:"name" yaml:"name"`
	// Sockets are globs for the last parts of its socket's path.
	Sockets []string `json:"sockets" yaml:"sockets"`
	// Remedy says how to run the agent without it.
	Remedy string `json:"remedy,omitempty" yaml:"remedy"`
}

// AgentFiles lists what an agent touches for itself, in a policy's patterns. It is the policy set @agent.
type AgentFiles struct {
	// Paths count for reading, writing and running alike.
	Paths []string `json:"paths,omitempty" yaml:"paths"`
	Read  []string `json:"read,omitempty" yaml:"read"`
	// Write and Login count for reading too. Login holds the agent's own credentials.
	Write   []string `json:"write,omitempty" yaml:"write"`
	Login   []string `json:"login,omitempty" yaml:"login"`
	Exec    []string `json:"exec,omitempty" yaml:"exec"`
	Network []string `json:"network,omitempty" yaml:"network"`
	// Startup holds the commands that the agent runs for itself, and does not log.
	Startup []string `json:"startup,omitempty" yaml:"startup"`
}
