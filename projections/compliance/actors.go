package compliance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/render"
)

// actors judges the log's own records.
func (j *Judge) actors() {
	for _, claim := range j.log.Claims {
		if claim.Action == "" && claim.Target == "" {
			continue
		}
		j.hasActs = true
		if len(claim.Files) < 2 {
			j.actor(claim, claim.Action, claim.Target)
		} else {
			for _, file := range claim.Files {
				j.actor(claim, file.Action, file.Path)
			}
		}
		for _, command := range claim.Commands {
			j.actor(claim, event.ActionExec, command)
		}
	}
}

// checkActorsJudged leaves room for a recording that goes on, and for a quiet stretch of a series.
func (j *Judge) checkActorsJudged() {
	isPart := j.log.GoesOn() || j.model.Start.Segment != nil && j.model.Start.Segment.Number > 1
	if !j.hasActs && j.log.Complete && !isPart {
		j.gap(0, event.GapLogMissing, "the policy has actors, and the audit log has no record to judge", event.Log)
	}
}

// actor judges one act. Someone who impersonates another user answers for it too.
func (j *Judge) actor(claim *audit.Claim, action, target string) {
	if claim.Poll {
		return
	}
	j.actorNamed(claim, claim.Actor, action, target)
	if claim.Impersonator != "" {
		j.actorNamed(claim, claim.Impersonator, action, target)
	}
}

// sessionActions have no target.
var sessionActions = []string{"login", "logout", "logon", "logoff", "signin", "signout"}

// incomplete reports a record that lacks something on which the policy's answer depends.
func (j *Judge) incomplete(claim *audit.Claim, actor, action, target string) {
	if part := j.maskedPart(actor, action, target); part != "" {
		reason := fmt.Sprintf("the %s of a record of %s looks like a secret and was masked, and the policy's answer depends on it", part, j.model.Names.Short(claim.Log.Path))
		j.gap(claim.Events[0], event.GapUnresolved, reason, event.Log)
		return
	}
	var part string
	switch {
	case action == "":
		part = "action"
	case actor == "" && j.policy.DependsOnActor(action, target):
		part = "actor"
	case target == "" && !slices.Contains(sessionActions, strings.ToLower(action)) && j.policy.DependsOnTarget(actor, action):
		part = "target"
	default:
		return
	}
	reason := fmt.Sprintf("a record of %s has no %s, and the policy's answer depends on it; in a format of your own, set fields.%[2]s, or defaults.%[2]s to \"-\" for none",
		j.model.Names.Short(claim.Log.Path), part)
	j.gap(claim.Events[0], event.GapLogMalformed, reason, event.Log)
}

// maskedPart returns "actor" or "target" if masking may have hidden what a deny is
// about. In a command, a path or a URL it takes only a value, and the rest can be judged.
func (j *Judge) maskedPart(actor, action, target string) string {
	isPathOrURL := strings.HasPrefix(target, "/") || strings.Contains(target, "://")
	name, _, _ := strings.Cut(target, "?")
	hidesName := audit.IsMasked(name) && action != event.ActionExec && !isPathOrURL
	switch {
	case audit.IsMasked(actor) && j.policy.DependsOnActor(action, target):
		return "actor"
	case hidesName && j.policy.DependsOnTarget(actor, action):
		return "target"
	}
	return ""
}

func (j *Judge) actorNamed(claim *audit.Claim, actor, action, target string) {
	rule := j.policy.ForbidsActor(actor, action, target)
	if rule == nil {
		if !j.log.IsCarried(claim) {
			j.incomplete(claim, actor, action, target)
		}
		return
	}
	// What was done needs no wait. Of anything else, the log or the kernel may yet say more.
	loggedAsDone := claim.Outcome == event.OK || claim.Exit != nil
	isDone := loggedAsDone || action == event.ActionExec && claim.Reached
	isNew := isDone && !j.log.IsCarried(claim)
	wasReported := loggedAsDone && !isNew
	if wasReported || !isNew && !j.log.IsDue(claim) {
		return
	}
	who := actor
	if who == "" || who == "-" {
		who = "an unnamed actor"
	}
	s := &model.Step{Event: &event.Event{Seq: claim.Events[0], Time: claim.Time, Outcome: claim.Outcome}}
	act := action + " " + render.Shorten(j.model.Names.Short(target), 200)
	b := breach{rule: Actor, policy: rule, target: actor + " " + action + " " + target, message: fmt.Sprintf("the log says that %s did %s", who, act)}
	b.subject = j.subjectOf(b.target)
	switch {
	case isDone:
	case claim.Outcome == event.Failed && claim.Reached:
		j.gap(s.Seq, event.GapUnresolved, fmt.Sprintf("%s began %s, which is forbidden; the log says that it failed, but not at the kernel", who, act), event.Log)
		return
	case claim.Outcome == event.Denied, claim.Outcome == event.Failed:
		b.attempt, b.doubtful = true, claim.Outcome == event.Failed
		b.message = fmt.Sprintf("the log says that %s tried %s: %s", who, act, claim.Outcome)
	default:
		j.gap(s.Seq, event.GapUnresolved, fmt.Sprintf("%s began %s, which is forbidden, and the log does not say how it ended", who, act), event.Log)
		return
	}
	j.reportClaim(s, b, claim, claim.Events[1:])
}
