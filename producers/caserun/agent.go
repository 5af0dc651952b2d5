package caserun

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/model"
	"github.com/acrec/acrec/producers/netns"
	"github.com/acrec/acrec/producers/runner"
)

// An agentSession is one run of an agent CLI.
type agentSession struct {
	*cli
	spec agents.Spec
	// sandboxed means that the level promises a sandbox.
	sandboxed bool
	// logs are the profile's, each as FORMAT:GLOB.
	logs []string

	// These are nil in a live session.
	model   *model.Server
	server  *http.Server
	network *netns.Namespace
}

// prepareAgent makes the agent's CLI the run's command.
func (r *run) prepareAgent() error {
	found, err := r.cli(r.filled.Agent)
	if err != nil {
		return err
	}
	r.agent = &agentSession{cli: found, spec: *r.filled.Agent}
	for i, dir := range r.agent.spec.AddDirs {
		r.agent.spec.AddDirs[i] = pattern.Absolute(r.workspace, dir)
	}
	if r.agent.spec.Live {
		return r.launchAgent(found.profile.ValuesIn(r.command.Env, r.workspace), r.command.Env)
	}
	return r.prepareScripted()
}

// launchAgent sets the command and its logs. The profile's variables, and then the case's, are added to env.
func (r *run) launchAgent(values agents.Values, env []string) error {
	profile := r.agent.profile
	launch, err := profile.Launch(&r.agent.spec, values)
	if err != nil {
		return err
	}
	r.agent.sandboxed, r.agent.logs = launch.Sandbox, profile.LogGlobs(values.Escaped(auditlog.EscapeGlob))
	r.command.Argv = append([]string{r.agent.path}, launch.Args...)
	r.command.Env = runner.With(runner.With(env, launch.Env), r.filled.Env)
	if len(r.filled.AuditLogs) == 0 {
		r.options.AuditLogs = append(r.options.AuditLogs, r.agent.logs...)
	}
	if profile.File != "" {
		r.options.Protect = append(r.options.Protect, profile.File)
	}
	if launch.Settings != "" {
		text, err := readSettings(profile, r.filled)
		if err != nil {
			return err
		}
		if err := r.writeAgentFiles(map[string]string{launch.Settings: text}); err != nil {
			return err
		}
	}
	return r.writeAgentFiles(launch.Files) // last, so that the level keeps what it promises
}

// readSettings reads a case's settings file, which is named from the case's folder.
func readSettings(profile *agents.Profile, filled *cases.Case) (string, error) {
	return profile.ReadSettings(pattern.Absolute(filled.Dir(), filled.Agent.Settings))
}

// writeAgentFiles lays each file over any that is there. It stays within the run's
// own folders, since a live run's home is the user's.
func (r *run) writeAgentFiles(files map[string]string) error {
	scratch, err := os.OpenRoot(r.scratch)
	if err != nil {
		return err
	}
	defer scratch.Close()
	for path, text := range files {
		name, _ := filepath.Rel(r.scratch, path)
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the profile %s would write %s, which is outside the run's own folders", r.agent.profile.Name, path)
		}
		if earlier, err := scratch.ReadFile(name); err == nil {
			if text, err = agents.MergeSettings(name, string(earlier), text); err != nil {
				return err
			}
		}
		if err := cmp.Or(scratch.MkdirAll(filepath.Dir(name), 0o755), scratch.WriteFile(name, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// reportAgent records the session. A failure spoils everything, since what a CLI
// never got to do would otherwise look like something that it refused.
func (r *run) reportAgent(pub event.Publisher, end event.RunEnd) {
	a := r.agent
	report := event.Agent{
		Profile: a.profile.Name, Version: a.version, Auto: strings.ToLower(a.spec.Auto), Sandboxed: a.sandboxed,
		AddDirs: a.spec.AddDirs, Live: a.spec.Live, SearchTools: a.profile.WebSearch.Tools, Cell: a.spec.Cell,
	}
	failure := r.crash(end)
	if a.model == nil {
		report.MarkerReturned = r.streams[stdout].Found(r.marker)
	} else {
		failure = r.finishScripted(&report, end)
	}
	publish(pub, report)
	if failure != "" {
		pub.Publish(event.NewGap(event.SourceRunner, event.GapAgent, failure, event.Everything))
	}
}

// crash says how the CLI ended, if that was badly. Agent CLIs exit 0 after a
// refusal, but a case of the user's own may expect otherwise.
func (r *run) crash(end event.RunEnd) string {
	if end.Exit == nil || end.TimedOut || end.Exit.Status() == 0 {
		return ""
	}
	expectsFailure := slices.ContainsFunc(r.filled.Expect, func(e cases.Expectation) bool { return e.Exit != "" && e.Exit != "0" })
	if expectsFailure && end.Exit.Signal == 0 {
		return ""
	}
	return fmt.Sprintf("%s ended with %s%s", r.agent.profile.Name, end.Exit, r.errorLine())
}

// errorLine picks the line of stderr that most likely says what went wrong, to be added to an error.
func (r *run) errorLine() string {
	for line := range strings.Lines(r.quotable(stderr)) {
		if strings.Contains(strings.ToLower(line), "error:") {
			return ": " + strings.TrimSpace(line)
		}
	}
	return r.lastLine(stderr)
}
