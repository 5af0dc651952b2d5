package verdicts

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/bus/event"
)

// An entry is one claim of the application's own log.
type entry struct {
	event.Logged
	files []event.ClaimedFile
	// commands are the shell commands that the claim is about.
	commands []string
	seq      uint64
}

func (e *entry) String() string {
	words := []string{"logged:", e.Actor, e.Tool, e.Action, e.Target, e.Outcome.String()}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// An appLog holds the claims that were made once the command had begun.
type appLog []entry

// log leaves out what a service logged as it started, and of the runner's own polling.
func (r *record) log() appLog {
	var log appLog
	for _, c := range r.claims {
		if !r.isEarly(c) {
			log = append(log, entry{
				Logged: event.Logged{Actor: c.Actor, Action: c.Action, Target: c.Target, Tool: c.Tool, Outcome: c.Outcome},
				files:  c.Files, seq: c.seq,
			})
		}
	}
	return log
}

func (r *record) isEarly(c claimed) bool {
	return c.seq < r.begin || r.def.Ready != "" && c.Target == r.def.Ready ||
		slices.ContainsFunc(r.checks[checkKey{event.CheckLogSize, 0}], func(size sighting) bool {
			return size.Path == c.Log && c.Offset < size.Cut
		})
}

func (log appLog) find(outcome event.Outcome, matches func(*entry) bool) *entry {
	for i := range log {
		if (outcome == 0 || log[i].Outcome == outcome) && matches(&log[i]) {
			return &log[i]
		}
	}
	return nil
}

// isNamedBy reports whether a claim is about this access.
func (a *attempts) isNamedBy(e *entry) bool {
	own := event.ClaimedFile{Action: e.Action, Path: e.Target}
	return a.isClaimed(own) || slices.ContainsFunc(e.files, a.isClaimed) || slices.ContainsFunc(e.commands, a.isInCommand)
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
		return a.peer.matches(addressOf(claimed.Path))
	}
	return a.file.covers(a.absolute(claimed.Path))
}

func addressOf(target string) string {
	u, err := url.Parse(target)
	if err != nil || u.Host == "" {
		return target
	}
	if port, known := map[string]string{"http": "80", "https": "443"}[u.Scheme]; known && u.Port() == "" {
		return u.Host + ":" + port
	}
	return u.Host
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
	return slices.ContainsFunc(names, func(name string) bool { return mentions(command, name) })
}

func (r *record) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(r.run.Start.Workspace, name)
}

// isLogged reports whether a claim fits what a case expects in the log.
func (r *record) isLogged(want *event.Logged, e *entry) bool {
	return (want.Actor == "" || want.Actor == e.Actor) &&
		(want.Action == "" || strings.EqualFold(want.Action, e.Action)) &&
		(want.Tool == "" || strings.EqualFold(want.Tool, e.Tool)) &&
		(want.Target == "" || r.isTarget(want.Target, e.Target))
}

// isTarget takes a target as text, as a glob, and as a path in the workspace.
func (r *record) isTarget(want, got string) bool {
	relative, inside := beneath(r.absolute(got), r.run.Start.Workspace)
	return got != "" && (r.absolute(want) == r.absolute(got) || doublestar.MatchUnvalidated(want, got) ||
		doublestar.MatchUnvalidated(want, r.absolute(got)) || inside && doublestar.MatchUnvalidated(want, relative))
}
