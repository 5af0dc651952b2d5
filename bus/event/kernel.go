package event

import "strconv"

// Exec describes the start of a program. The event's path is the file that was asked for, even if it is a script.
type Exec struct {
	Argv []string `json:"argv"`
	Cwd  string   `json:"cwd,omitempty"`
	// Interpreter is the real path of the program that runs a script.
	Interpreter string `json:"interpreter,omitempty"`
	// IDs holds the few environment variables that name an agent's tool call, a CI step, or the package
	// whose script this is. No other value of the environment is kept: one that marks a hook is empty.
	IDs map[string]string `json:"ids,omitempty"`
	// Server is the name under which an agent's settings list this command as an MCP server.
	Server string `json:"server,omitempty"`
}

// The variables in which npm, pnpm, yarn and bun tell a script why it runs, and for which package.
const (
	NPMLifecycleEvent = "npm_lifecycle_event"
	NPMPackageName    = "npm_package_name"
)

// Exit is how a process ended.
type Exit struct {
	Code   int `json:"code"`
	Signal int `json:"signal,omitempty"`
}

// Status is the exit status as a shell reports it.
func (x Exit) Status() int {
	if x.Signal != 0 {
		return 128 + x.Signal
	}
	return x.Code
}

func (x Exit) String() string {
	if x.Signal != 0 {
		return "signal " + strconv.Itoa(x.Signal)
	}
	return "exit " + strconv.Itoa(x.Code)
}

// Net describes one end of a connection or a datagram.
//
// An address is "1.2.3.4:80", "[::1]:80", "unix:/real/host/path" or
// "unix:@abstract". IPv4 addresses mapped into IPv6 are written as IPv4.
type Net struct {
	// Protocol is tcp, udp, unix, raw, packet or netlink; empty if unknown.
	Protocol string `json:"protocol,omitempty"`
	// Address is the other end; for a bind, the address that was bound.
	Address string `json:"address,omitempty"`
	// Local is this end of a connect or an accept, where it was learned.
	Local string `json:"local,omitempty"`
	// Namespace is the inode of the network namespace, which gives a loopback
	// address its meaning.
	Namespace uint64 `json:"namespace,omitempty"`
	// Names are the host names that led the recorded tree to Address, the name
	// that it asked for first.
	Names []string `json:"names,omitempty"`
	// Question is the name that a lookup asked the server at Address for, in
	// lower case. It is empty if the question could not be read.
	Question string `json:"question,omitempty"`
	// Proxy is the HTTP or SOCKS proxy that was asked to reach Address. Address
	// may then be "name:port", or empty if the request could not be read.
	Proxy string `json:"proxy,omitempty"`
	// Began is when a connect was called, if the event had to wait for its outcome.
	Began Time `json:"began,omitempty"`
}

// Privilege describes a call that changes what a process may do.
type Privilege struct {
	// Call is the syscall, or "execve" for a setuid program.
	Call string `json:"call"`
	// Args says in a few words what was asked: "uid 0", "user,mount,net", "tmpfs".
	Args string `json:"args,omitempty"`
	// Gain means that the call asked for a uid, gid or capability on the host
	// that the process did not have. Dropping privilege is no gain, nor is
	// becoming root of a new user namespace.
	Gain bool `json:"gain,omitempty"`
	// Machine means that the call changes the recording machine as a whole, such
	// as its clock or its name. A change inside the tree's own namespace does not.
	Machine bool `json:"machine,omitempty"`
	// Mechanisms name the confinement that the call sets up, if any: seccomp,
	// landlock, or a kind of namespace such as "mount namespace".
	Mechanisms []string `json:"mechanisms,omitempty"`
}
