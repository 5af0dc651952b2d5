package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// Document is the explanation, ready to be written.
func (x *Explanation) Document() render.Document {
	f := x.Finding
	var cause []string
	if c := f.Claim; c != nil {
		cause = []string{c.String(), fmt.Sprintf("logged in %s at byte %d", c.Log, c.Offset)}
	}
	sections := []render.Section{
		{Title: fmt.Sprintf("%s %s (%s), %s in run %s", f.ID, f.Rule, x.List, render.Count(f.Count, "time"), f.Run), Lines: []string{f.Message}},
		{Title: "What forbids it", Lines: x.rule()},
		{Title: "Who did it", Lines: x.ancestry()},
		{Title: "What caused it", Lines: cause},
		{Title: "Around it (routine events left out)", Lines: x.around()},
		{Title: "Since when", Lines: x.history()},
	}
	sections = slices.DeleteFunc(sections, func(s render.Section) bool { return len(s.Lines) == 0 })
	return render.Document{Data: x, Sections: append(sections, x.remedies()...)}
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
		text := render.Shorten(wording.Object(e.Event), 62)
		if result := wording.Result(e.Event); result != "" {
			text += "  [" + result + "]"
		}
		lines = append(lines, fmt.Sprintf("%s %7.3fs %7s  %-9s %s", mark, e.Time.Sub(x.run.Start.Time).Seconds(), pid, wording.Verb(e.Event), text))
	}
	return lines
}

func (x *Explanation) history() []string {
	lines := []string{"first in " + x.First.String()}
	if x.RunCount > 1 {
		lines = append(lines, fmt.Sprintf("in %d runs, last in %s", x.RunCount, x.Latest))
	}
	if x.Before != nil {
		lines = append(lines, "not in "+x.Before.String(), "what changed: acrec diff "+x.Before.name+" "+x.First.name)
	}
	return lines
}

// String says which run it is, when and where. It holds recorded text.
func (s RunRef) String() string {
	text := fmt.Sprintf("run %s, %s on %s", s.Run, s.Time.UTC().Format("2006-01-02 15:04 UTC"), s.Host)
	if s.Commit != "" {
		text += fmt.Sprintf(", commit %.8s", s.Commit)
	}
	return text
}

// remedies shows the YAML verbatim, so that it can be pasted.
func (x *Explanation) remedies() []render.Section {
	paste := func(title, yaml string) render.Section {
		return render.Section{Title: title, Verbatim: strings.Split("\n"+strings.TrimSuffix(yaml, "\n"), "\n")}
	}
	switch r := x.Remedy; {
	case !x.Finding.Waivable():
		return []render.Section{{Title: "No policy or waiver can accept this."}}
	case r == nil:
		return nil
	case r.Edit != "":
		return []render.Section{paste("To allow it, add to "+r.PolicyFile+":", r.Edit), paste("Or, to accept it for a while:", r.Waiver)}
	default:
		return []render.Section{paste("To accept it for a while, add to "+r.PolicyFile+":", r.Waiver)}
	}
}
