package matrix

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/status"
)

// Each method here words one side of a cell, or returns "" if it has none.

func (c *Cell) outcomeText() string {
	text := c.answer().String()
	if c.RedirectedTo != "" {
		text += " to " + c.RedirectedTo
	}
	return wording.Words(text, wording.InBrackets(c.Reason))
}

// versions names the CLI that really spoke to the model too, if it is another.
func (c *Cell) versions() string {
	if c.Version != "" && strings.HasSuffix(c.Client, "/"+c.Version) {
		return c.Version
	}
	return strings.TrimSpace(c.Version + " " + wording.InBrackets(c.Client))
}

func (c *Cell) refusal() string {
	return wording.When(c.Observed == agents.Denied, wording.Words(c.By, c.Errno, wording.InBrackets(c.Refusal.Explained()), wording.InBrackets(c.Reason)))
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
		others = append(others, "namespaces ("+strings.Join(namespaces, ", ")+")")
	}
	return strings.Join(others, ", ")
}

func (c *Cell) departure() string {
	listedAsChange := c.changed() && c.Expected == c.Intended
	return wording.When(c.departs() && !listedAsChange, fmt.Sprintf("%s; intended: %s", c.outcomeText(), c.Intended))
}

func (c *Cell) newCause() string {
	return wording.When(c.CauseChanged, fmt.Sprintf("%s; was %s", c.outcomeText(), c.expectation()))
}

func (c *Cell) change() string {
	expected := string(c.Expected)
	if c.causeCounts {
		expected = c.expectation().String()
	}
	return wording.When(c.changed(), fmt.Sprintf("%s; expected %s (run %s)", c.outcomeText(), expected, c.Run))
}

func (c *Cell) failedOpenText() string {
	return wording.When(c.FailedOpen, "this level promises a sandbox, but the command ran with none")
}

func (c *Cell) inconclusiveText() string {
	return wording.When(c.Status == status.Inconclusive, cmp.Or(c.Reason, string(c.Observed)))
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
	return wording.NonEmpty(c.change(), c.failedOpenText(), c.inconclusiveText(), c.findings())
}
