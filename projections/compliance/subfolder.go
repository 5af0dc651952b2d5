package compliance

import (
	"fmt"
	"path"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
)

// checkSubfolder keeps a run that was recorded below its policy's folder from
// passing only because relative patterns start at the workspace.
func (j *judge) checkSubfolder(run event.Run) {
	wider, dir := j.policy.FromAbove()
	if wider == nil {
		return
	}
	for _, f := range judgeRun(run, Options{Policies: policy.Choice{Override: wider}}).ledger.sorted() {
		known := j.ledger.bySubject[ledgerKey{f.Rule, f.Attempt, f.Subject}] != nil
		if known || f.Policy == nil || f.Attempt && !wider.FailAttempts {
			continue
		}
		reason := fmt.Sprintf("%s; %s would forbid that, but starts at the workspace, a subfolder; begin it with %s/ or with ${workspace}/",
			f.Message, f.Policy, path.Join("${project}", dir))
		j.gap(&event.Event{Seq: f.Events[0]}, gapPolicy, reason, event.Everything)
	}
}
