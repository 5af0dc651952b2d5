package redact

import (
	"maps"

	"github.com/acrec/acrec/bus/event"
)

// Detail returns a copy of an event's detail with its free text masked. Paths
// are left alone, as policies must see them as they were.
func (m *Masker) Detail(d event.Detail) event.Detail {
	edit(&d.Start, func(s *event.RunStart) { s.Argv, s.Case, s.Labels = m.Argv(s.Argv), m.Text(s.Case), m.labels(s.Labels) })
	edit(&d.End, func(e *event.RunEnd) { e.Error = m.Text(e.Error) })
	edit(&d.Exec, func(e *event.Exec) { e.Argv = m.Argv(e.Argv) })
	edit(&d.Claim, func(c *event.Claim) {
		c.Actor, c.Target, c.Commands = m.Text(c.Actor), m.Text(c.Target), m.each(c.Commands)
	})
	edit(&d.Check, func(c *event.Check) { c.Text = m.Text(c.Text) })
	edit(&d.Step, func(s *event.Step) { s.Message, s.Details = m.Text(s.Message), m.each(s.Details) })
	edit(&d.Gap, func(g *event.Gap) { g.Reason = m.Text(g.Reason) })
	edit(&d.Note, func(n *event.Note) { n.Text = m.Text(n.Text) })
	return d
}

func edit[T any](p **T, change func(*T)) {
	if *p != nil {
		changed := **p
		change(&changed)
		*p = &changed
	}
}

func (m *Masker) each(texts []string) []string {
	var masked []string
	for _, text := range texts {
		masked = append(masked, m.Text(text))
	}
	return masked
}

func (m *Masker) labels(labels map[string]string) map[string]string {
	masked := maps.Clone(labels)
	for key, text := range masked {
		masked[key] = m.Text(text)
	}
	return masked
}
