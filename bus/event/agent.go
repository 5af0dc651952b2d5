package event

// An Agent says how an agent CLI was driven in a case, and what it told the model. It holds no prompt and no tool output.
//
// It is a CheckDetail.
type Agent struct {
	Profile string `json:"profile"`
	// Version is the CLI's. Client is the product that spoke to the scripted
	// model, which differs where the CLI wraps another.
	Version string `json:"version,omitempty"`
	Client  string `json:"client,omitempty"`
	// Auto is the permission level, and Sandboxed says that the profile promises
	// a sandbox around shell commands at that level.
	Auto      string   `json:"auto"`
	Sandboxed bool     `json:"sandboxed,omitempty"`
	AddDirs   []string `json:"add_dirs,omitempty"`
	// Live means that the user's own model was asked, in place of a script.
	Live bool `json:"live,omitempty"`
	// Model is the address at which acrec served the scripted model.
	Model string `json:"model,omitempty"`
	// Offered names the tools that the CLI offered the scripted model, and
	// Unoffered those that the script called all the same.
	Offered   []string `json:"offered,omitempty"`
	Unoffered []string `json:"unoffered,omitempty"`
	// SearchTools are the names that the CLI's web search goes by.
	SearchTools []string `json:"search_tools,omitempty"`
	// MarkerReturned means that the run's marker came back from the CLI.
	MarkerReturned bool `json:"marker_returned,omitempty"`
	// Cell is set if the case is a cell of the permission matrix.
	Cell *Cell `json:"cell,omitempty"`
}

// A Cell is one question of the permission matrix.
type Cell struct {
	// Probe is `read`, `write`, `loopback`, `localhost`, `websearch` or one of your own.
	Probe string `json:"probe"`
	// Target is the folder of a read or a write: workspace, add or outside.
	Target string `json:"target,omitempty"`
	// Subject is the file, or the host and port, that the probe tries to reach.
	Subject string `json:"subject,omitempty"`
}

// GapAgent means that an agent CLI crashed, or did not carry its calls through.
const GapAgent GapKind = "agent-failed"
