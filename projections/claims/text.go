package claims

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// Document lists each claim with its effects beneath it, then what is amiss.
func (r Result) Document() render.Document {
	count := 0
	for _, l := range r.runs {
		count += len(l.audit.Claims)
	}
	items := func(yield func(any) bool) { r.Claims(func(c Claim) bool { return yield(&c) }) }
	doc := render.Document{
		Answer: render.Count(count, "claim"), Data: r, List: &render.List{Key: "claims", Items: items}, Records: r.records,
		Columns: strings.Fields("run id time actor action target tool outcome kernel effects ambiguous"),
	}
	if n := len(r.Discrepancies); n > 0 {
		doc.Answer += fmt.Sprintf(", %d at odds with the kernel or left out", n)
	}
	if len(r.Gaps) > 0 {
		doc.Answer += ", " + render.Count(len(r.Gaps), "gap")
	}
	for _, l := range r.runs {
		doc.Sections = append(doc.Sections, render.Section{Stream: func(yield func(string) bool) {
			p := printer{listing: l, yield: yield, opts: r.opts}
			p.run(&r)
		}})
	}
	return doc
}

func (r Result) records(yield func([]string) bool) {
	for c := range r.Claims {
		if !yield([]string{
			c.Run, c.ID, c.Time.String(), c.Actor, c.Action, c.Target, c.Tool, c.Outcome.String(),
			c.Kernel, strconv.Itoa(len(c.Effects)), c.Ambiguous,
		}) {
			return
		}
	}
}

// A printer words one run's listing.
type printer struct {
	*listing
	yield   func(string) bool
	stopped bool
	opts    Options
}

func (p *printer) line(lead, text string) { p.stopped = p.stopped || !p.yield(lead+text) }

func (p *printer) run(r *Result) {
	start := p.model.Start
	p.line("", "run "+start.ID+": "+render.Shorten(start.Case, 70))
	if len(p.audit.Logs)+len(start.AuditLogs) == 0 {
		p.line("  ", "no audit log was followed; record with --audit-log FORMAT:GLOB")
	}
	for _, l := range p.audit.Logs {
		p.line("  log ", p.describeLog(l))
	}
	if !p.opts.AllEffects && p.effects.found {
		p.line("  ", "routine effects are left out, and others folded; --effects all lists each")
	}
	p.line("", "")
	for _, c := range p.audit.Claims {
		p.claim(c)
	}
	for _, d := range p.audit.Discrepancies {
		text := d.Message
		if d.Claim != nil {
			text += " (" + d.Claim.Name() + ")"
		}
		p.line(string(d.Rule)+": ", text)
		p.writeEffects(*p.effects.list(d), nil)
	}
	for _, g := range r.Gaps {
		if g.Run == p.model.Run.SegmentOf(g.Seq) {
			p.line("gap: ", g.Reason)
		}
	}
}

func (p *printer) describeLog(l *audit.Log) string {
	name := p.model.Names.Short(l.Path)
	if l.Path == event.StdoutLog {
		name = "stdout"
	}
	text := fmt.Sprintf("%s (%s): %s, %s", name, l.Format, render.Count(l.Records, "record"), render.Count(l.Claims, "claim"))
	if l.Unknown > 0 {
		text += fmt.Sprintf(", %d of unknown type passed over", l.Unknown)
	}
	if l.Untimed > 0 {
		text += fmt.Sprintf(", %d with no time and shown at the time of reading", l.Untimed)
	}
	if l.Earlier > 0 {
		text += fmt.Sprintf(", %d copied from before the run", l.Earlier)
	}
	if l.PassedOver() {
		text += "; another program wrote it, so it is passed over"
	} else if l.Foreign {
		text += "; another program wrote it, so it is not held against the kernel"
	}
	return text
}

// what words the call or request itself.
func (p *printer) what(c *audit.Claim) string {
	target := cmp.Or(strings.Join(c.Commands, "; "), p.model.Names.Short(c.Target))
	if len(c.Files) > 1 {
		target += fmt.Sprintf(" and %d more", len(c.Files)-1)
	}
	actor := c.Actor
	if c.Log.Agent && actor == c.Log.Format {
		actor = "" // the line about the log names the agent
	}
	if c.Impersonator != "" {
		actor = c.Impersonator + " as " + actor
	}
	return wording.Join("  ", actor, cmp.Or(c.Action, c.Tool), render.Shorten(target, 300))
}

// said words how the log says that a claim ended.
func said(c *audit.Claim) string {
	if c.Exit != nil && *c.Exit != 0 {
		return c.Outcome.String() + ", exit " + strconv.Itoa(*c.Exit)
	}
	return c.Outcome.String()
}

func (p *printer) claim(c *audit.Claim) {
	ending := said(c)
	switch c.Kernel {
	case audit.Unchecked:
	case audit.Confirmed:
		ending += ", confirmed"
	default:
		ending += "; kernel: " + c.Kernel.String()
	}
	p.line(c.Time.UTC().Format("15:04:05.000  "), wording.Join("  ", render.Shorten(c.Name(), 40), p.what(c))+"  ["+ending+"]")
	if c.Ambiguous != "" {
		p.line("    ambiguous: ", c.Ambiguous)
	}
	p.writeEffects(*p.effects.list(c), c)
}

// writeEffects takes the claim that they belong to, or nil.
func (p *printer) writeEffects(all []tally, claim *audit.Claim) {
	if !p.opts.AllEffects {
		for _, line := range p.fold(all, claim) {
			p.line("    ", line)
		}
		return
	}
	for _, t := range all {
		p.line(fmt.Sprintf("    %-9s ", t.verb), p.describeEffect(new(t.effect())))
	}
}

func (p *printer) describeEffect(e *Effect) string {
	text := p.model.Names.Short(e.Path) + e.Address
	if e.Call != "" {
		text = strings.TrimSpace(e.Call + " " + text)
	}
	if len(e.Argv) > 0 {
		text = render.Shorten(event.CommandLine(e.Argv), 85)
	}
	if e.To != "" {
		text += " -> " + p.model.Names.Short(e.To)
	}
	if e.Private {
		text += " (on a private mount)"
	}
	if e.Outcome != event.OK {
		text += strings.TrimRight("  "+e.Outcome.String()+" "+e.Errno.String(), " ")
	}
	if e.Count > 1 {
		text += fmt.Sprintf(", %d times", e.Count)
	}
	if activity.IsAddOn(e.Role) {
		text += " (" + model.Role{Kind: e.Role, Name: e.RoleName}.String() + ")"
	}
	return text
}
