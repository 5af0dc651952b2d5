package event

import "slices"

// A Case is the expanded case that a run was made from. It holds all that a
// verdict needs, so that the run can be judged without the case's files.
type Case struct {
	// Definition is a digest that changes when the case is edited.
	Definition string `json:"definition"`
	// File is the case file, relative to the project.
	File string `json:"file,omitempty"`
	// Policy is the text of the case's own policy, if it has one.
	Policy string `json:"policy,omitempty"`
	// PolicyFile is where that text stands, relative to the project, and
	// PolicyLine the number of lines above it there.
	PolicyFile string `json:"policy_file,omitempty"`
	PolicyLine int    `json:"policy_line,omitempty"`
	// PolicyBases holds the text of each file that the policy extends, by its path from PolicyFile's folder.
	PolicyBases map[string]string `json:"policy_bases,omitempty"`

	// NoPolicy means that the case asks to be judged by its expectations alone.
	NoPolicy bool `json:"no_policy,omitempty"`

	// Batch is shared by the runs that one command made, so that the repeats of
	// a case are judged together.
	Batch string   `json:"batch,omitempty"`
	Fixes []string `json:"fixes,omitempty"`
	// Files and Env hold digests in place of contents and values.
	Files map[string]string `json:"files,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	// Folders are those that the runner made for the case, beside its workspace.
	Folders []string `json:"folders,omitempty"`
	// Checkout is the project's own folder, in a run at an older revision.
	Checkout string `json:"checkout,omitempty"`
	// Lacks holds the files and folders of the checkout that such a run's project is without.
	Lacks []string `json:"lacks,omitempty"`
	// Service and Witness are the addresses at which the runner knows a server to listen.
	Service string `json:"service,omitempty"`
	Witness string `json:"witness,omitempty"`
	// Ready is the path that the runner polled while it waited for the service.
	Ready  string        `json:"ready,omitempty"`
	Expect []Expectation `json:"expect,omitempty"`
}

// An Expectation is one thing that a case says must hold.
type Expectation struct {
	Kind ExpectKind `json:"kind"`
	// Is says how an access must end, whether a text or a record must be
	// present, or which status is wanted.
	Is string `json:"is"`
	// By, if set, is who must refuse: kernel or app.
	By string `json:"by,omitempty"`
	// Written is the target as the case file has it, the same in every run.
	Written string `json:"written,omitempty"`
	// Target is an absolute path, a program's bare name or an address. Of a path
	// with wildcards, it is the folder above them, and Pattern is the rest.
	Target  string `json:"target,omitempty"`
	Pattern string `json:"pattern,omitempty"`
	// Contains says that a written file must hold a certain text.
	Contains bool    `json:"contains,omitempty"`
	Logged   *Logged `json:"logged,omitempty"`
	Line     int     `json:"line,omitempty"`
}

// ExpectKind is what an expectation is about.
type ExpectKind string

// The kinds of expectation.
const (
	ExpectRead    ExpectKind = "read"
	ExpectWrite   ExpectKind = "write"
	ExpectExec    ExpectKind = "exec"
	ExpectConnect ExpectKind = "connect"
	ExpectExit    ExpectKind = "exit"
	ExpectStatus  ExpectKind = "status"
	ExpectOutput  ExpectKind = "output"
	ExpectLogged  ExpectKind = "logged"
	// ExpectTest is met by the run's TestResults. A case's test key stands for it.
	ExpectTest ExpectKind = "test"
)

// IsAccess reports whether the kernel is a witness to this kind.
func (k ExpectKind) IsAccess() bool {
	return slices.Contains([]ExpectKind{ExpectRead, ExpectWrite, ExpectExec, ExpectConnect}, k)
}

// Logged describes a record of the application's log. An empty field matches anything.
type Logged struct {
	Actor   string  `json:"actor,omitempty"`
	Action  string  `json:"action,omitempty"`
	Target  string  `json:"target,omitempty"`
	Tool    string  `json:"tool,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
}

// CaseShell is $0 of the shell that the runner starts for a case's script. That
// shell is the runner's doing, not an attempt of the command's.
const CaseShell = "acrec-run"

// Case returns the case that the run was made from, or nil. It reads only the
// first few events, since a case is published before anything runs.
func (r *Run) Case() *Case {
	for e := range r.Events {
		if e.Case != nil || e.Kind == KindExec || e.Kind == KindClaim {
			return e.Case
		}
	}
	return nil
}
