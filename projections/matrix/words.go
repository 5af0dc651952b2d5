package matrix

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/status"
)

// Each method here words one side of a cell, or returns "" if it has none.

func (c *Cell) seen() string {
	text := c.answer().String()
	if c.RedirectedTo != "" {
		text += " to " + c.RedirectedTo
	}
	return text + aside(c.Reason)
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

// versions names the CLI that really spoke to the model too, if it is another.
func (c *Cell) versions() string {
	return strings.TrimSpace(c.Version + aside(when(c.Version == "" || !strings.HasSuffix(c.Client, "/"+c.Version), c.Client)))
}

func (c *Cell) refusal() string {
	return when(c.Observed == agents.Denied, strings.TrimSpace(c.By+" "+c.Errno)+aside(c.Reason))
}

func (c *Cell) confinement() string {
	var namespaces, others []string
	for _, mechanism := range c.Sandbox {
		if kind, ok := strings.CutSuffix(mechanism, " namespace"); ok {
			namespaces = append(namespaces, kind)
		} else {
			others = append(others, mechanism)
		}
	}
	if len(namespaces) > 0 {
		others = append(others, "namespaces"+aside(strings.Join(namespaces, ", ")))
	}
	return strings.Join(others, ", ")
}

func (c *Cell) departure() string {
	return when(c.departs() && (!c.changed() || c.Expected != c.Intended), fmt.Sprintf("%s; intended: %s", c.seen(), c.Intended))
}

func (c *Cell) newCause() string {
	return when(c.CauseChanged, fmt.Sprintf("%s; was %s", c.seen(), c.expectation()))
}

func (c *Cell) change() string {
	return when(c.changed(), fmt.Sprintf("%s; expected %s (run %s)", c.seen(), c.Expected, c.Run))
}

func (c *Cell) openness() string {
	return when(c.FailedOpen, "this level promises a sandbox, but the command ran with none")
}

func (c *Cell) doubtText() string {
	return when(c.Status == status.Inconclusive, cmp.Or(c.Reason, string(c.Observed)))
}

func (c *Cell) findings() string {
	texts := make([]string, len(c.Findings))
	for i, f := range c.Findings {
		texts[i] = string(f.Rule) + " " + f.Target
	}
	return strings.Join(texts, "; ")
}

// Problems says all that could keep a cell from passing. It holds recorded text.
func (c *Cell) Problems() []string {
	return nonEmpty(c.change(), c.openness(), c.doubtText(), c.findings())
}
