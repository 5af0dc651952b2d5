package compliance

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
)

// A Job is what the judgement of a whole CI job adds.
type Job struct {
	// KeyInReach lists how the job could act as root, and so reach the signing key and the evidence.
	KeyInReach []RootAccess `json:"key_in_reach"`
}

// RootAccess is one way in which a job could act as root.
type RootAccess struct {
	// By is "Docker", the name of a setuid program such as "sudo", or "root" for a job that runs as root.
	By    string   `json:"by"`
	Steps []string `json:"steps,omitempty"`
}

const (
	checkoutAction = "actions/checkout"
	// maxCheckouts bounds the copies of each pattern about the project.
	maxCheckouts = 100
)

func newJob(start *event.RunStart) *Job {
	switch {
	case !start.IsWholeJob():
		return nil
	case start.UID == 0:
		return &Job{KeyInReach: []RootAccess{{By: "root"}}}
	default:
		return &Job{}
	}
}

// see leaves out the recorder's own step, which needs sudo to start and stop the recording.
func (job *Job) see(s *model.Step) {
	by, step := rootAccessBy(s), s.JobStep()
	if by == "" || step != nil && step.Recorder {
		return
	}
	i := slices.IndexFunc(job.KeyInReach, func(known RootAccess) bool { return known.By == by })
	if i < 0 {
		i, job.KeyInReach = len(job.KeyInReach), append(job.KeyInReach, RootAccess{By: by})
	}
	job.KeyInReach[i].Steps = withName(job.KeyInReach[i].Steps, step.Name())
}

func rootAccessBy(s *model.Step) string {
	switch {
	case s.Unsuccessful():
		return ""
	case s.Kind == event.KindPrivilege && gainsRootByExec(s.Privilege):
		return path.Base(s.Path)
	case s.Op == event.OpConnect && path.Base(s.Net.Address) == "docker.sock":
		return "Docker"
	default:
		return ""
	}
}

// Lines say whether the signature can be relied on.
func (job *Job) Lines() []string {
	if job == nil {
		return nil
	}
	if len(job.KeyInReach) == 0 {
		return []string{"The job used neither sudo nor Docker, so the signing key and the evidence were out of its reach."}
	}
	var ways []string
	for _, access := range job.KeyInReach {
		ways = append(ways, access.By+inSteps(access.Steps))
	}
	return []string{fmt.Sprintf("The job used %s, so the signing key and the evidence were in its reach.", strings.Join(ways, ", and "))}
}

// inSteps is a phrase such as " in step build (make)", or "".
func inSteps(names []string) string {
	switch len(names) {
	case 0:
		return ""
	case 1:
		return " in step " + render.Shorten(names[0], 120)
	default:
		return " in steps " + render.Shorten(strings.Join(names, ", "), 240)
	}
}

// withName adds a name to a short list, unless it is empty or there already.
func withName(names []string, name string) []string {
	if name == "" || len(names) >= maxPrograms || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// isCheckingOut reports whether a write is the job's checkout, which brings the policy file with all the rest.
func (j *Judge) isCheckingOut(s *model.Step, file string) bool {
	if j.job == nil || !s.Role().IsCommand() || !pattern.Within(file, j.model.Start.Workspace) {
		return false
	}
	return isGit(s) || cmp.Or(s.JobStep(), &model.JobStep{}).Action == checkoutAction
}

// noteCheckout makes the policy follow a checkout with a `path`, so that a rule about private/** also covers app/private.
func (j *Judge) noteCheckout(s *model.Step) {
	makesRepository := s.Op == event.OpMkdir && s.Succeeded() && path.Base(s.Path) == ".git"
	if !makesRepository || cmp.Or(s.JobStep(), &model.JobStep{}).Action != checkoutAction {
		return
	}
	folder, top := path.Dir(s.Path), j.model.Start.Project
	if folder == top || !pattern.Within(folder, top) || slices.Contains(j.checkouts, folder) {
		return
	}
	if len(j.checkouts) == maxCheckouts {
		j.gap(s.Seq, gapPolicy, fmt.Sprintf("the job made more than %d checkouts", maxCheckouts), event.Files)
		return
	}
	j.checkouts = append(j.checkouts, folder)
	j.policy, j.who = j.policy.Bind(j.model.Start, j.checkouts...), nil
	clear(j.views)
}

func gainsRootByExec(p *event.Privilege) bool {
	return p.Call == "execve" && p.Gain && strings.Contains(p.Args, "uid 0")
}

// isAcrecsSnapshot reports an inner acrec's reading of git's settings, which it compares before and after its own run.
func (j *Judge) isAcrecsSnapshot(s *model.Step, a *model.Access) bool {
	if j.job == nil || !s.Program.IsAcrec() {
		return false
	}
	return a.Action == model.Read && strings.HasSuffix(a.Path, "/.git/config")
}
