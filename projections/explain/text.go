package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// WriteTable writes the explanation for a terminal.
func (x *Explanation) WriteTable(w io.Writer) error {
	f := x.Finding
	lines := []string{fmt.Sprintf("%s %s (%s), %s in run %s", f.ID, f.Rule, x.Standing, render.Count(f.Count, "time"), f.Run), "  " + f.Message}
	section := func(title string, body ...string) {
		if len(body) > 0 {
			lines = append(lines, "", title)
		}
		for _, line := range body {
			lines = append(lines, "  "+line)
		}
	}
	section("What forbids it", x.rule()...)
	section("Who did it", x.ancestry()...)
	if c := f.Claim; c != nil {
		section("What caused it", c.String(), fmt.Sprintf("logged in %s at byte %d", c.Log, c.Offset))
	}
	section("Around it (routine events left out)", x.around()...)
	section("Since when", x.history()...)
	if err := render.Lines(w, lines); err != nil {
		return err
	}
	return x.writeRemedies(w)
}

func (x *Explanation) rule() []string {
	lines := []string{x.Finding.Rule.Summary()}
	if x.Finding.Policy != nil {
		lines[0] = x.Finding.Policy.String()
	}
	if waiver := x.Finding.Waiver; waiver != nil {
		holds := "waived until"
		if waiver.Expired {
			holds = "its waiver expired on"
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s (%s:%d)", holds, waiver.Expires, waiver.Reason, waiver.File, waiver.Line))
	}
	return lines
}

func (x *Explanation) ancestry() []string {
	var lines []string
	for depth, p := range x.Ancestry {
		lines = append(lines, fmt.Sprintf("%s%d %s", strings.Repeat(" ", min(depth, 20)), p.PID, render.Shorten(event.CommandLine(p.Argv), 260)))
	}
	return lines
}

func (x *Explanation) around() []string {
	var lines []string
	names := naming.Of(&x.run.Start)
	for _, e := range x.events {
		mark, pid := "-", ""
		if slices.Contains(x.Finding.Events, e.Seq) {
			mark = ">"
		}
		if e.PID != 0 {
			pid = fmt.Sprint(e.PID)
		}
		e.Path, e.Given, e.To = names.Short(e.Path), names.Short(e.Given), names.Short(e.To)
		text := render.Shorten(wording.Object(&e), 62)
		if result := wording.Result(&e); result != "" {
			text += "  [" + result + "]"
		}
		lines = append(lines, fmt.Sprintf("%s %7.3fs %7s  %-9s %s", mark, e.Time.Sub(x.run.Start.Time).Seconds(), pid, wording.Verb(&e), text))
	}
	return lines
}

func (x *Explanation) history() []string {
	lines := []string{"first in " + x.First.String()}
	if x.RunCount > 1 {
		lines = append(lines, fmt.Sprintf("in %d runs, last in %s", x.RunCount, x.Latest))
	}
	if x.Before != nil {
		lines = append(lines, "not in "+x.Before.String(), "what changed: acrec diff "+x.Before.Run+" "+x.First.Run)
	}
	return lines
}

// String says which run it is, when and where. It holds recorded text.
func (s Sighting) String() string {
	text := fmt.Sprintf("run %s, %s on %s", s.Run, s.Time.UTC().Format("2006-01-02 15:04 UTC"), s.Host)
	if s.Commit != "" {
		text += fmt.Sprintf(", commit %.8s", s.Commit)
	}
	return text
}

// writeRemedies neither folds nor indents the YAML, so that it can be pasted.
func (x *Explanation) writeRemedies(w io.Writer) error {
	text := ""
	switch r := x.Remedy; {
	case !x.Finding.Waivable():
		text = "\nNo policy or waiver can accept this.\n"
	case r == nil:
	case r.Edit != "":
		text = "\nTo allow it, add to " + render.Text(r.PolicyFile) + ":\n\n" + r.Edit + "\nOr, to accept it for a while:\n\n" + r.Waiver
	default:
		text = "\nTo accept it for a while, add to " + render.Text(r.PolicyFile) + ":\n\n" + r.Waiver
	}
	_, err := io.WriteString(w, text)
	return err
}
