package recorder

import (
	"cmp"
	"maps"
	"path/filepath"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder/daemon/folder"
	"github.com/acrec/acrec/recorder/daemon/protocol"
	"github.com/acrec/acrec/recorder/internal/service"
)

// describeJob makes the run's project the job's workspace. acrec's own folder gives only the policy and the settings.
func describeJob(start *event.RunStart, to *service.Service) {
	start.Project, start.Git, start.GitHooks = start.Workspace, filepath.Join(start.Workspace, ".git"), ""
	start.Revision = event.Revision{} // whatever is there now is an earlier job's
	start.Job = cmp.Or(runner.JobURL(func(name string) string { return runner.Lookup(to.Env, name) }), to.Name)
	maps.Copy(start.Folders, to.Job.Folders)
}

// protectDaemonKey names the key that will seal a job's run, since a job with sudo can read it.
func (r *Recording) protectDaemonKey(start *event.RunStart) {
	if r.daemon != nil && start.IsWholeJob() {
		start.Protected.Key = runner.Real(folder.Of(protocol.Socket()).KeyPath())
	}
}
