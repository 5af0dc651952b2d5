package event

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
)

// A Run is one recording, as a projection receives it.
type Run struct {
	// Start is the run's first event. Of a run damaged beyond reading, only its
	// ID is set.
	Start RunStart
	// End is nil if the run is live or was cut short.
	End   *RunEnd
	State State
	// Signer is the public key that sealed the run, and Trusted says whether the
	// reader accepts it.
	Signer  string
	Trusted bool
	// Problem says what is wrong with a damaged run.
	Problem string
	// Count is the number of events.
	Count uint64
	// File says where the run was read from. It differs between machines, so no
	// projection may show it.
	File string
	// Events yields the events in time order, and can be ranged over many times.
	// An event is valid until the next is yielded: copy it to keep it.
	//
	// It cannot fail. Whatever keeps the run from being whole and authentic
	// arrives as a gap that spoils Everything, so a projection that honours gaps
	// need not look at State or Trusted.
	Events iter.Seq[*Event]

	// Head is the head of the run's hash chain, in hex. It is empty until the run is sealed.
	Head string
	// Carried is nil unless the run is a later segment of a series. It yields the events of
	// earlier segments that are needed to understand this one, such as the execs of the
	// processes that are still alive. They keep their Seq and Time, and are not among Events.
	Carried iter.Seq[*Event]
	// Parts is set if the run was joined from consecutive segments. It then has the Start
	// and Carried of the first, and the End of the last.
	Parts []Part
	// Advisory is set by the reader on a nested run that was not asked for, and that another recording's program made.
	// It can fail an answer. It cannot help one to pass, nor take the place of a run from outside that recording.
	Advisory bool
}

// Authentic reports whether the run was sealed whole, by a key that the reader trusts.
func (r *Run) Authentic() bool { return r.State == Sealed && r.Trusted }

// User names whose run it is: the daemon's caller, or else the account that the command started as. An
// account with no name is its uid. It is empty for a run that is damaged beyond reading.
func (r *Run) User() string {
	switch start := &r.Start; {
	case start.Daemon != nil:
		return cmp.Or(start.Daemon.User, strconv.Itoa(start.Daemon.UID))
	case start.Host == "":
		return ""
	default:
		return cmp.Or(start.User, strconv.Itoa(start.UID))
	}
}

// Agent names the agent CLI that was recorded, or else the first of those that the command started, or none.
func (r *Run) Agent() string {
	if r.Start.Agent == "" && r.End != nil && len(r.End.Agents) > 0 {
		return r.End.Agents[0]
	}
	return r.Start.Agent
}

// ExitStatus is the command's status as a shell gives it, or nil if no command ended.
func (r *Run) ExitStatus() *int {
	if r.End == nil || r.End.Exit == nil {
		return nil
	}
	return new(r.End.Exit.Status())
}

// AddGap ends the run's events with a gap that spoils everything, so that no projection
// of it can pass. The run need have no Events yet.
func (r *Run) AddGap(kind GapKind, reason string) {
	r.AppendGap(Gap{Kind: kind, Reason: reason, Spoils: []Evidence{Everything}})
}

// AppendGap ends the run's events with any gap.
func (r *Run) AppendGap(g Gap) {
	events, began := r.Events, r.Start.Time
	r.Events = func(yield func(*Event) bool) {
		gap := &Event{Source: SourceRecorder, Kind: KindGap, Detail: Detail{Gap: &g}}
		gap.Seq, gap.Time = 1, began
		if events != nil {
			for e := range events {
				gap.Seq, gap.Time = e.Seq+1, e.Time
				if !yield(e) {
					return
				}
			}
		}
		yield(gap)
	}
}

// State is the condition of a run's evidence.
type State string

// The states of a run.
const (
	Live        State = "live"
	Sealed      State = "sealed"
	Interrupted State = "interrupted"
	Damaged     State = "damaged"
)

// RunStart says what was recorded, where and how. Its paths are absolute, with
// symlinks resolved, so that they compare with the paths of events.
type RunStart struct {
	ID     string            `json:"id"`
	Time   Time              `json:"time"`
	Host   string            `json:"host"`
	Case   string            `json:"case"`
	Labels map[string]string `json:"labels,omitempty"`
	Argv   []string          `json:"argv,omitempty"`
	// Planned is set in the first run of a batch. It lists all the cases that the
	// batch set out to record, so that a reader can miss those that it never reached.
	Planned []Planned `json:"planned,omitempty"`
	// Segment is set if the run is part of a series.
	Segment *Segment `json:"segment,omitempty"`
	// Attached names what was running already, if acrec started no command: a pid, unit:NAME or job:PID.
	Attached string `json:"attached,omitempty"`
	// Daemon is set if the machine's daemon kept and sealed the run.
	Daemon *Daemon `json:"daemon,omitempty"`
	// Nested means that the run was begun by a process which was itself being recorded. Such a
	// run never settles or hides another. Outer is the id of the run or series around it, where that is known.
	Nested bool   `json:"nested,omitempty"`
	Outer  string `json:"outer,omitempty"`

	Workspace string `json:"workspace"`
	// Original is the folder that Workspace is a sandbox's copy of, if it is one.
	Original string `json:"original,omitempty"`
	// Project is the git top level, or else the folder that acrec ran in.
	Project string `json:"project"`
	// Git is the folder of the project's repository, and GitHooks where git looked for its hooks.
	Git      string `json:"git,omitempty"`
	GitHooks string `json:"git_hooks,omitempty"`
	Cwd      string `json:"cwd"`
	Home     string `json:"home"`
	// AccountHome is the home folder of the user's account, if HOME named another.
	AccountHome string `json:"account_home,omitempty"`
	Tmp         string `json:"tmp"`
	// Folders holds the values of the environment variables that place a cache, a credential store or a CI step's file, such as
	// XDG_CACHE_HOME and GOCACHE.
	Folders map[string]string `json:"folders,omitempty"`
	// Links are the symlinks that stood directly in the home folder, its .config, its
	// credential stores and the workspace, so that a pattern which leads through one can be followed.
	Links []Link `json:"links,omitempty"`
	// UID is the user that the command started as, and User that account's name.
	UID         int          `json:"uid"`
	User        string       `json:"user,omitempty"`
	Descriptors []Descriptor `json:"descriptors,omitempty"`
	Revision    Revision     `json:"revision,omitzero"`

	// Monitor is ebpf, ptrace or none, and MonitorReason says why.
	Monitor       string `json:"monitor"`
	MonitorReason string `json:"monitor_reason,omitempty"`
	// AuditLogs lists each FORMAT:GLOB that was followed.
	AuditLogs []string `json:"audit_logs,omitempty"`
	// Artifacts lists the patterns of the outputs whose digests were asked for.
	Artifacts []string `json:"artifacts,omitempty"`
	// Agent names the policy set of the agent CLI that was recognised, such as "codex".
	Agent string `json:"agent,omitempty"`
	// AgentTraits is set if that agent's profile is the user's own.
	AgentTraits *AgentTraits `json:"agent_traits,omitempty"`
	// Sandbox names the engine of acrec's own sandbox, if the command ran in it.
	Sandbox   string    `json:"sandbox,omitempty"`
	Protected Protected `json:"protected"`

	// Version is acrec's.
	Version string `json:"version"`
	Kernel  string `json:"kernel,omitempty"`
	Arch    string `json:"arch,omitempty"`
	BootID  string `json:"boot_id,omitempty"`
	// Resolvers are the addresses of the machine's name servers, without ports.
	Resolvers []string `json:"resolvers,omitempty"`
	// Nodename is the kernel's name for the machine, where Host is another.
	Nodename string `json:"nodename,omitempty"`
	// SearchDomains are what the machine's resolver appends to a name, in lower case.
	SearchDomains []string `json:"search_domains,omitempty"`
	// Job is the URL of the CI job.
	Job string `json:"job,omitempty"`
}

// Daemon is what the daemon itself says of a run that it kept.
type Daemon struct {
	Version string `json:"version"`
	// UID and User are the caller, by the socket's credentials.
	UID  int    `json:"uid"`
	User string `json:"user,omitempty"`
}

// Planned is a case that a batch set out to record. Its fields are as that case's run would have them.
type Planned struct {
	Case  string   `json:"case"`
	File  string   `json:"file,omitempty"`
	Fixes []string `json:"fixes,omitempty"`
}

// A Link is a symlink, and the real path that it led to.
type Link struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// A Descriptor is an open file that the command inherited. The monitor never
// sees it opened.
type Descriptor struct {
	FD     int    `json:"fd"`
	Path   string `json:"path"`
	Access Access `json:"access"`
}

// Protected names what the recorded program must leave alone. The rule `evidence-touched` guards it.
type Protected struct {
	// Store is a folder that must not be written to.
	Store string `json:"store"`
	// Key is a file that must be neither read nor written.
	Key string `json:"key"`
	// Files are the policy, case, fixes and settings files that must not be
	// written, whether or not they exist yet.
	Files []string `json:"files,omitempty"`
}

// RunEnd says how the command ended.
type RunEnd struct {
	Time Time `json:"time"`
	// Exit is nil if no command ran.
	Exit     *Exit `json:"exit,omitempty"`
	TimedOut bool  `json:"timed_out,omitempty"`
	// Cancelled means that acrec was told to stop, as by Ctrl-C, whatever the command then exited with.
	Cancelled bool `json:"cancelled,omitempty"`
	// OutOfMemory means that the sandbox's memory limit killed a process.
	OutOfMemory bool `json:"out_of_memory,omitempty"`
	// Error says why the command could not be started.
	Error string `json:"error,omitempty"`
	// Revision is the source as the command left it. There is none if the command worked elsewhere, as a case does, or one in a
	// sandbox.
	Revision Revision `json:"revision,omitzero"`
	// Unchanged lists the protected files that have the content which they began with, and
	// the files of git's settings that gained none which may run a command.
	Unchanged []string `json:"unchanged,omitempty"`
	// Committed lists the protected files that changed to what some commit had before the run.
	Committed []string `json:"committed,omitempty"`
	// Agents names the agent CLIs that the command started, and whose logs were followed from then on.
	Agents []string `json:"agents,omitempty"`
	// Next is the id of the segment that goes on from here.
	Next string `json:"next,omitempty"`
	// Survivors are the processes that the command left behind, and that the next segment records.
	Survivors []Survivor `json:"survivors,omitempty"`
	// OpenGaps are the gaps of a recording that ends here, such as a log that has not appeared so far.
	// A later segment may close them, so readers add only those of the last one that they read.
	OpenGaps []Gap `json:"open_gaps,omitempty"`
	// Stopped says why acrec itself ended the recording, in good order: `request` or `finding`.
	Stopped StopReason `json:"stopped,omitempty"`
}

// LeavesOpen reports whether a gap is one of the end's OpenGaps. The end may be nil.
func (e *RunEnd) LeavesOpen(gap *Gap) bool {
	return e != nil && slices.ContainsFunc(e.OpenGaps, func(open Gap) bool { return open.Reason == gap.Reason })
}

// A StopReason is why acrec ended a recording that could have gone on.
type StopReason string

// The reasons.
const (
	StoppedOnRequest StopReason = "request" // a recording in segments got SIGINT or SIGTERM
	StoppedOnFinding StopReason = "finding" // --on-finding stop
)
