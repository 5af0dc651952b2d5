package model

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
)

// A JobStep is one step of a CI job: a program that the runner's worker started, with all beneath it.
// Only that first program's variables count, so a step cannot pass for another.
type JobStep struct {
	// ID is the step's id in the workflow, or one that the runner made up, such as __run_2.
	ID string
	// Action is OWNER/REPO, and Folder where the runner unpacked it. Both are empty for the workflow's own script.
	Action, Folder string
	// Recorder marks the step that began the recording, and its post step.
	Recorder bool

	first *Program
	// command is the first that its script started.
	command string
}

// jobState is a program's place in a CI job.
type jobState struct {
	policy.JobPlace
	step *JobStep
}

// runnerHelpers are what the worker starts for its own work, outside any step.
var runnerHelpers = []string{"tar", "Runner.PluginHost"}

var (
	// sudoFiles are the real paths of sudo. Since 25.10, Ubuntu's is a link to one of the last two.
	sudoFiles = []string{"/usr/bin/sudo", "/usr/bin/sudo.ws", "/usr/lib/cargo/bin/sudo"}
	aptFiles  = []string{"/usr/bin/apt", "/usr/bin/apt-get", "/usr/bin/dpkg"}
	// serviceClients are how apt's hooks and packages' scripts reach systemd.
	serviceClients = []string{"/usr/bin/systemctl", "/usr/bin/gdbus", "/usr/bin/dbus-send"}
)

// Name is the best name that a step shows: the runner tells no process the one in the workflow.
// Examples are "actions/checkout@v4", "build (make all)" and "run 2 (npm ci)". It holds recorded text.
func (s *JobStep) Name() string {
	if s == nil {
		return ""
	}
	id, what := s.ID, s.command
	if s.Action != "" {
		what = s.Action + "@" + path.Base(s.Folder)
	}
	if number, isScript := strings.CutPrefix(id, "__run"); isScript && s.Action == "" {
		id = "run " + cmp.Or(strings.TrimPrefix(number, "_"), "1")
	} else if strings.HasPrefix(id, "__") && s.Action != "" {
		id = ""
	}
	if id == "" || what == "" {
		return id + what
	}
	return id + " (" + what + ")"
}

// JobStep is the step that made the event, or nil.
func (s *Step) JobStep() *JobStep {
	if p := cmp.Or(s.Next, s.Program); p != nil {
		return p.job.step
	}
	return nil
}

// placeInJob is called for each exec, before the program is described to a policy.
func (m *Model) placeInJob(s *Step, p *Program) {
	if !m.Start.IsWholeJob() {
		return
	}
	p.job.InJob = true
	switch parent := p.Parent; {
	case parent == nil && s.Existing() && m.Start.Folders[event.RunnerProc] != "":
		p.job.Runner = true
	case parent == nil && s.Existing():
		p.job.step = &JobStep{first: p} // GitLab's one shell
	case parent == nil:
		p.job.Subprocess = true // its origin is in a gap
	case parent.job.Runner && p.IDs[event.GitHubAction] == "" && slices.Contains(runnerHelpers, p.Name()):
		p.job.Runner = true
	case parent.job.Runner:
		p.job.step = m.beginJobStep(s, p)
		p.job.Action = p.job.step.Action
	default:
		p.job = parent.job
		p.job.step.noteCommand(s, p)
		if p.job.Action == "" && !isStepsCommand(p) {
			p.job.Subprocess = true
		}
	}
}

// isStepsCommand reports whether the step's script asked for a program, perhaps by way of sudo or of a #! line.
func isStepsCommand(p *Program) bool {
	isFromScript := p.job.step != nil && p.Parent == p.job.step.first
	return isFromScript || p.shebang || slices.Contains(sudoFiles, p.Parent.Path)
}

// isAptsUpkeep reports whether a gap says only that a job's apt spoke to systemd, as each
// `apt-get update` does on Ubuntu. The system's services are no part of the job.
func isAptsUpkeep(s *Step) bool {
	p := s.Program
	isServiceCall := s.Gap.Kind == event.GapDelegated && slices.Contains(serviceClients, p.File())
	if !isServiceCall || !p.job.InJob || !p.Role.IsCommand() {
		return false
	}
	return slices.ContainsFunc(p.Ancestry(), func(above *Program) bool { return slices.Contains(aptFiles, above.Path) })
}

func (m *Model) beginJobStep(s *Step, p *Program) *JobStep {
	step := &JobStep{ID: p.IDs[event.GitHubAction], first: p}
	actions := path.Join(m.Start.Folders["RUNNER_TEMP"], "../_actions") + "/"
	// An action lies in _actions/OWNER/REPO/REF.
	for _, file := range []string{p.IDs[event.GitHubActionPath], p.Script} {
		rest, isAction := strings.CutPrefix(path.Clean(file), actions)
		if names := strings.Split(rest, "/"); isAction && len(names) >= 3 {
			step.Action, step.Folder = path.Join(names[:2]...), actions+path.Join(names[:3]...)
		}
	}
	if s.Existing() && step.ID != "" {
		m.recorderStep = step
	}
	step.Recorder = m.recorderStep != nil && step.ID == m.recorderStep.ID && step.Action == m.recorderStep.Action
	if s.Succeeded() && step.ID != "" {
		m.lastJobStep = step
	}
	return step
}

func (s *JobStep) noteCommand(exec *Step, p *Program) {
	const mostWords, longest = 4, 40
	if s == nil || s.command != "" || !exec.Succeeded() {
		return
	}
	words := []string{p.Name()}
	for _, word := range p.Argv[min(1, len(p.Argv)):] {
		if len(words) == mostWords || len(word) > longest {
			break
		}
		words = append(words, word)
	}
	s.command = strings.Join(words, " ")
}

// checkJobEnded reports a recording that was stopped in the middle of the job, perhaps by the job itself.
func (m *Model) checkJobEnded() {
	step, end := m.lastJobStep, m.Run.End
	if step == nil || end == nil || end.Stopped != event.StoppedOnRequest {
		return
	}
	awaitsPostStep := m.recorderStep != nil && m.recorderStep.Action != ""
	isUnfinished := awaitsPostStep || step.first.Process.Exit == nil
	if isUnfinished && !step.Recorder {
		reason := "the recording was stopped at step " + step.Name() + ", before the job's end"
		m.Gaps.Add(0, event.Gap{Kind: event.GapCutShort, Reason: reason, Spoils: []event.Evidence{event.Everything}})
	}
}
