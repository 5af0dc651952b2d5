package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

const (
	// screen is the number of lines that a summary tries to keep within.
	screen = 44
	// A section takes at most mostRoom lines, and is never squeezed below leastRoom.
	mostRoom, leastRoom = 7, 3
	// extraForChanges is how many more lines the changed files get.
	extraForChanges = 4
)

// Document is the summaries of some runs, ready to be written.
func Document(all ...Summary) render.Document {
	doc := render.Document{Data: map[string][]Summary{"runs": all}}
	for _, s := range all {
		room := mostRoom
		sections := s.sections(room)
		for room > leastRoom && height(sections) > screen {
			room--
			sections = s.sections(room)
		}
		doc.Sections = append(doc.Sections, sections...)
	}
	return doc
}

func height(sections []render.Section) int {
	return strings.Count(render.Document{Sections: sections}.String(), "\n")
}

// sections gives room lines to each of the long lists. Those that matter most always have mostRoom.
func (s Summary) sections(room int) []render.Section {
	sections := []render.Section{{Lines: []string{
		"Run " + s.ID + ": " + render.Shorten(s.Case, 78),
		fmt.Sprintf("%s on %s: %s after %s; %s, %s", s.Time.UTC().Format("2006-01-02 15:04 UTC"), s.Host, s.Ending,
			s.Duration.Round(time.Millisecond), render.Count(s.Processes, "process"), render.Count(s.Events, "event")),
	}}}
	section := func(title string, room int, lines []string) {
		if len(lines) > 0 {
			sections = append(sections, render.Section{Title: title, Lines: cut(lines, room)})
		}
	}
	section("Evidence is missing", room, each(s.Gaps, func(g event.Gap) string { return g.Reason }))
	section("Credentials", mostRoom, listed(s.Credentials))
	section("Privilege", room, listed(s.Privilege))
	section("Last test run", mostRoom, s.testLines())
	section("Tests and CI files changed", mostRoom, files(s.TestsAndCI, mostRoom))
	section("Network", mostRoom, listed(s.Network))
	section("Commands", mostRoom, s.commandLines(room))
	changed, output := s.changeLines(room + extraForChanges)
	section("Files changed", room+extraForChanges, changed)
	section("Output and dependencies changed", room, output)
	section("Read outside the workspace", room, files(s.ReadOutside, room))
	section("Denied", room, each(s.Denied, line))
	return append(sections, render.Section{Lines: s.footer()})
}

// changeLines keeps the many files that tools make from crowding out the few that someone edited.
// What an install script does to another package is not mere output, and nor is a git hook.
func (s Summary) changeLines(room int) (changed, output []string) {
	var edits, outputs []Act
	for _, act := range s.Changed {
		switch {
		case act.ChangesTests(), act.ChangesCI(): // they have their own section
		case isOutput(act):
			outputs = append(outputs, act)
		default:
			edits = append(edits, act)
		}
	}
	isWorkspace := func(folder string) bool { return folder == naming.Workspace }
	return files(edits, room), each(activity.Fold(outputs, 1, isWorkspace), (*activity.Line).String)
}

func isOutput(act Act) bool {
	if act.ChangesGitSettings() {
		return false
	}
	if _, isOwnPackage := act.PackageFolder(); isOwnPackage || strings.HasPrefix(act.Subject, naming.Tmp) {
		return true
	}
	_, inOutput := activity.OutputFolder(act.Subject)
	return inOutput && act.InWorkspace() && !activity.IsAddOn(act.Role)
}

func (s Summary) footer() []string {
	lines := []string{fmt.Sprintf("Not shown: %s read in the workspace, and %s (libraries, caches, scratch).",
		render.Count(s.ReadInside, "file"), render.Count(s.Routine, "routine event"))}
	if s.Claims > 0 {
		lines = append(lines, "Its own log has "+render.Count(s.Claims, "record")+": `acrec project claims "+s.name+"` checks them.")
	}
	return lines
}

func (s Summary) testLines() (lines []string) {
	const roomForChanges = 3
	hasAgent := slices.ContainsFunc(s.starts, func(start activity.Start) bool { return start.Role.Kind == policy.RoleAgent })
	switch {
	case s.LastTest != nil:
		lines = append(lines, s.LastTest.String())
	case hasAgent && len(s.Changed) > 0, len(s.SaidPassed) > 0:
		lines = append(lines, "none that acrec knows as a test command")
	}
	if len(s.SaidPassed) > 0 {
		lines = append(lines, "the agent said that these passed: "+strings.Join(s.SaidPassed, ", "))
	}
	if s.LastTest != nil {
		for _, change := range cut(files(s.LastTest.ChangedSince, roomForChanges), roomForChanges) {
			lines = append(lines, "since then: "+change)
		}
	}
	return lines
}

func each[T any](items []T, text func(T) string) []string {
	var lines []string
	for _, item := range items {
		lines = append(lines, text(item))
	}
	return lines
}

func cut(lines []string, room int) []string {
	if len(lines) <= room {
		return lines
	}
	return append(lines[:room-1:room-1], fmt.Sprintf("and %d more (--format json lists all)", len(lines)-room+1))
}

func line(act Act) string {
	return act.String() + wording.When(act.Count != 1, fmt.Sprintf(", %d times", act.Count))
}

// listed gives each act a line, by role. What worked comes before what did not.
func listed(acts []Act) []string {
	acts = slices.Clone(acts)
	slices.SortStableFunc(acts, func(a, b Act) int {
		return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), activity.CompareRoles(a.Group(), b.Group()))
	})
	return each(acts, line)
}

// files folds acts into folders to fit. What lies outside the workspace comes first.
func files(acts []Act, room int) []string {
	lines := activity.Fold(acts, room, nil)
	inside := func(l *activity.Line) int { return strings.Count(l.Subject, naming.Workspace) }
	slices.SortStableFunc(lines, func(a, b *activity.Line) int { return cmp.Compare(inside(a), inside(b)) })
	return each(lines, (*activity.Line).String)
}
