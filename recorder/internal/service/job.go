package service

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
)

// workerProgram is the process of GitHub's runner that starts every step of one job.
const workerProgram = "Runner.Worker"

// A Job is what is known of a CI job before its checkout.
type Job struct {
	Name string
	// Folders holds event.RunnerRoot and event.RunnerProc, if the job has a worker.
	Folders map[string]string
}

// findJob takes a process of a step, since the worker itself has none of the job's variables.
// GitLab has no worker: one shell runs the whole job.
func findJob(step int) (*Service, error) {
	var inStep Service
	if status(step, "Tgid") == 0 {
		return nil, fmt.Errorf("there is no process %d", step)
	}
	if err := inStep.describe(step); err != nil {
		return nil, err
	}
	variable := func(name string) string { return runner.Lookup(inStep.Env, name) }
	workspace := cmp.Or(variable("GITHUB_WORKSPACE"), variable("CI_PROJECT_DIR"))
	if !filepath.IsAbs(workspace) {
		return nil, fmt.Errorf("process %d is no step of a CI job: it has neither GITHUB_WORKSPACE nor CI_PROJECT_DIR", step)
	}
	top, job := step, &Job{Name: variable("CI_JOB_NAME")}
	if worker, program := findWorker(step); worker != 0 {
		top, job.Name = worker, strings.Trim(variable("GITHUB_WORKFLOW")+" / "+variable("GITHUB_JOB"), " /")
		job.Folders = map[string]string{event.RunnerRoot: filepath.Dir(filepath.Dir(program)), event.RunnerProc: "/proc/" + strconv.Itoa(worker)}
	} else if variable("GITLAB_CI") == "" {
		return nil, fmt.Errorf("process %d does not run under %s, so the later steps cannot be seen; in a container job, record each command with `acrec record --`", step, workerProgram)
	}
	s, err := findProcess(top)
	if err != nil {
		return nil, err
	}
	s.Name, s.Env, s.Dir, s.Job = event.JobPrefix+s.Name, inStep.Env, workspace, job
	return s, nil
}

// findWorker returns the nearest worker at or above a process, or 0.
func findWorker(pid int) (worker int, program string) {
	for ; pid != 0; pid = status(pid, "PPid") {
		if program, _ = os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); filepath.Base(program) == workerProgram {
			return pid, program
		}
	}
	return 0, ""
}
