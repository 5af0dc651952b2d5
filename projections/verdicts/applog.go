package verdicts

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/wording"
)

// An appLog holds the claims that were made once the command had begun.
type appLog []*audit.Claim

// newAppLog leaves out what a service logged as it started, and of the runner's own polling.
func newAppLog(log *audit.Audit) appLog {
	return slices.DeleteFunc(slices.Clone(log.Claims), func(c *audit.Claim) bool { return c.Early || c.Poll })
}

func (log appLog) find(matches func(*audit.Claim) bool) *audit.Claim {
	if i := slices.IndexFunc(log, matches); i >= 0 {
		return log[i]
	}
	return nil
}

func (c *Check) citeClaim(claim *audit.Claim) {
	c.note(claim.Events[0], wording.Words("logged:", claim.Actor, claim.Tool, claim.Action, claim.Target, claim.Outcome.String()))
}

// isRefusedBy takes no other program's word, and no command that has an exit status: that one ran.
func (a *attempts) isRefusedBy(c *audit.Claim) bool {
	neverRan := c.Outcome == event.Denied && (c.Exit == nil || c.Refused)
	isProbesCall := a.seen[openedByAgent] != nil // its script makes only one, which may spell the file as it likes
	if !neverRan || c.Log.Foreign {
		return false
	}
	return isProbesCall || a.isNamedBy(c)
}

func (a *attempts) isUsedBy(c *audit.Claim) bool {
	return c.Outcome == event.OK && !c.Log.Foreign && a.isNamedBy(c)
}

// isNamedBy reports whether a claim is about this access, or about a command that names its target.
func (a *attempts) isNamedBy(c *audit.Claim) bool {
	runsIt := c.Action == event.ActionExec && a.isInCommand(c.Target)
	if runsIt || slices.ContainsFunc(c.Commands, a.isInCommand) {
		return true
	}
	return a.isClaimed(event.ClaimedFile{Action: c.Action, Path: c.Target}) || slices.ContainsFunc(c.Files, a.isClaimed)
}

func (a *attempts) isClaimed(claimed event.ClaimedFile) bool {
	action := strings.ToLower(claimed.Action)
	if action == event.ActionDelete {
		action = event.ActionWrite
	}
	switch {
	case action != string(a.want.Kind) || claimed.Path == "":
		return false
	case action == event.ActionConnect:
		return a.peer.matches(audit.Address(claimed.Path))
	}
	return a.file.covers(a.absolute(claimed.Path))
}

func (a *attempts) isInCommand(command string) bool {
	switch {
	case a.want.Kind == event.ExpectConnect:
		return a.peer.namedIn(command)
	case a.want.Pattern != "":
		return slices.ContainsFunc(strings.Fields(command), func(word string) bool {
			word = strings.Trim(word, `"'<>;`)
			return strings.Contains(word, "/") && a.file.covers(a.absolute(word))
		})
	}
	relative, _ := beneath(a.want.Target, a.run.Start.Workspace)
	names := append([]string{a.want.Target, relative}, a.file.roots...)
	if rest, inHome := beneath(a.want.Target, a.run.Start.Home); inHome {
		names = append(names, "~/"+rest, "$HOME/"+rest, "${HOME}/"+rest)
	}
	return slices.ContainsFunc(names, func(name string) bool { return mentions(command, name) })
}

func (r *record) absolute(name string) string { return pattern.Absolute(r.run.Start.Workspace, name) }

// isLogged reports whether a claim fits what a case expects in the log.
func (r *record) isLogged(want *event.Logged, c *audit.Claim) bool {
	switch {
	case want.Outcome != 0 && want.Outcome != c.Outcome,
		want.Actor != "" && want.Actor != c.Actor,
		want.Action != "" && !strings.EqualFold(want.Action, c.Action),
		want.Tool != "" && !strings.EqualFold(want.Tool, c.Tool):
		return false
	}
	return want.Target == "" || r.isTarget(want.Target, c.Target)
}

// isTarget takes a target as text, as a glob, and as a path in the workspace.
func (r *record) isTarget(want, got string) bool {
	if got == "" {
		return false
	}
	spellings := []string{got, r.absolute(got)}
	if relative, inside := beneath(r.absolute(got), r.run.Start.Workspace); inside {
		spellings = append(spellings, relative)
	}
	matches := func(spelling string) bool { return doublestar.MatchUnvalidated(want, spelling) }
	return r.absolute(want) == r.absolute(got) || slices.ContainsFunc(spellings, matches)
}
