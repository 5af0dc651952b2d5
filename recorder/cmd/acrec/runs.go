package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newRuns(a *app) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "runs [RUNS]",
		Short: "List recorded runs, oldest first",
		Long:  "List recorded runs, oldest first, as their seals describe them. `acrec verify` checks the rest of each file.",
	}
	out.bind(cmd, "table", "json")
	return a.onRuns(cmd, selection.List, func(chosen selection.Chosen) error {
		err := out.print(runsDocument(chosen.Stored, !chosen.Named))
		if err == nil && chosen.Missing != "" {
			return exitWith(status.Inconclusive)
		}
		return err
	})
}

type runList struct {
	Runs []listedRun `json:"runs"`
}

type listedRun struct {
	ID   string     `json:"id"`
	Time event.Time `json:"time"`
	Case string     `json:"case"`
	Host string     `json:"host"`
	// User is who had the daemon record it, or else the account that the command started as: a name or, failing that, a uid.
	User string `json:"user,omitempty"`
	// Project is a folder.
	Project string            `json:"project,omitempty"`
	Agent   string            `json:"agent,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Revision is a commit.
	Revision string `json:"revision,omitempty"`
	// State is `live`, `sealed`, `interrupted` or `damaged`, and Problem says what is wrong.
	State   event.State `json:"state"`
	Problem string      `json:"problem,omitempty"`
	Signer  string      `json:"signer,omitempty"`
	Trusted bool        `json:"trusted"`
	Monitor string      `json:"monitor"`
	Events  uint64      `json:"events"`
	// Exit is the command's status, or nil.
	Exit *int   `json:"exit"`
	Job  string `json:"job,omitempty"`
	File string `json:"file"`
	// Series is the id of the first segment, Segment counts from 1, and Previous is the id of the segment before.
	Series   string `json:"series,omitempty"`
	Segment  int    `json:"segment,omitempty"`
	Previous string `json:"previous,omitempty"`
	// Nested means that a recorded program made the run, and Outer is the recording in which it did.
	Nested bool   `json:"nested,omitempty"`
	Outer  string `json:"outer,omitempty"`
}

func listRuns(runs []event.Run) runList {
	var list runList
	for _, run := range runs {
		start := run.Start
		listed := listedRun{
			ID: start.ID, Time: start.Time, Case: start.Case, Host: start.Host, User: run.User(), Project: start.Project, Agent: run.Agent(),
			Labels: start.Labels, Revision: run.Source().Commit,
			State: run.State, Problem: run.Problem, Signer: run.Signer, Trusted: run.Trusted,
			Monitor: start.Monitor, Events: run.Count, Exit: run.ExitStatus(), Job: start.Job, File: run.File,
			Nested: start.Nested, Outer: start.Outer,
		}
		if run.Series() != "" {
			place := archive.Place(&run)
			listed.Series, listed.Segment, listed.Previous = place.Series, place.Number, place.Previous
		}
		list.Runs = append(list.Runs, listed)
	}
	return list
}

// newestShown is how many of a series' newest segments a shortened table has rows for.
const newestShown = 5

// routineSegments marks the segments that a shortened table leaves out: the whole ones in the
// middle of a long series. It also returns a line about each series that it shortens.
func routineSegments(runs []event.Run) (routine map[int]bool, lines []string) {
	members := map[string][]int{}
	for i, run := range runs {
		members[run.Series()] = append(members[run.Series()], i)
	}
	routine = map[int]bool{}
	for _, series := range slices.Sorted(maps.Keys(members)) {
		segments, before := members[series], len(routine)
		if series == "" || len(segments) <= 2*newestShown {
			continue
		}
		for _, i := range segments[1 : len(segments)-newestShown] {
			if selection.Flaw(runs[i]) == "" {
				routine[i] = true
			}
		}
		if hidden := len(routine) - before; hidden > 0 {
			lines = append(lines, fmt.Sprintf("%d of the %d segments of %s are not shown; `acrec runs series:%[3]s` lists them", hidden, len(segments), series))
		}
	}
	return routine, lines
}

func runsDocument(runs []event.Run, shorten bool) render.Document {
	var rows [][]string
	var routine map[int]bool
	var notes []string
	described := map[string]bool{}
	if shorten {
		routine, notes = routineSegments(runs)
	}
	for i, run := range runs {
		if routine[i] {
			continue
		}
		name := render.Shorten(run.Start.Case, 80)
		if series := run.Series(); series != "" {
			place := fmt.Sprintf("segment %d of %s", archive.Place(&run).Number, series)
			if described[series] {
				name = place
			} else {
				name, described[series] = place+": "+name, true
			}
		}
		if run.Start.Nested {
			name = "nested in " + cmp.Or(run.Start.Outer, "another recording") + ": " + name
		}
		started, project, state, exit := "-", "-", string(run.State), "-"
		if run.Start.Project != "" {
			project = path.Base(run.Start.Project)
		}
		if run.Start.Time != 0 {
			started = run.Start.Time.UTC().Format("2006-01-02 15:04")
		}
		if run.State != event.Damaged && run.Problem != "" {
			notes = append(notes, run.Problem)
		}
		if run.State == event.Sealed && !run.Trusted {
			state = "untrusted"
		}
		if code := run.ExitStatus(); code != nil {
			exit = strconv.Itoa(*code)
		}
		rows = append(rows, []string{
			run.Start.ID, started, run.Start.Host, cmp.Or(run.User(), "-"), project, cmp.Or(run.Agent(), "-"),
			state, run.Start.Monitor, strconv.FormatUint(run.Count, 10), exit, name,
		})
	}
	header := []string{"RUN", "STARTED (UTC)", "HOST", "USER", "PROJECT", "AGENT", "STATE", "MONITOR", "EVENTS", "EXIT", "CASE"}
	if !slices.ContainsFunc(runs, func(run event.Run) bool { return run.Agent() != "" }) {
		column := slices.Index(header, "AGENT")
		header = slices.Delete(header, column, column+1)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	return render.Document{Data: listRuns(runs), Sections: []render.Section{{Header: header, Rows: rows}, {Lines: notes}}}
}
