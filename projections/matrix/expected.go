package matrix

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/yamlfile"
)

// Expected is what the cells are held against.
type Expected struct {
	name string
	of   func(*Cell) expectation
}

type expectation struct {
	agents.Answer
	failedOpen bool
	from       string
	// causeCounts is as in a Cell, and lack says why there is no outcome to expect.
	causeCounts bool
	lack        string
}

// For returns the outcome that is expected of a cell that has yet to be run.
func (e Expected) For(id agents.CellID) agents.Observed {
	return e.of(&Cell{Agent: id.Agent, Live: id.Live, Settings: id.Settings, Auto: id.Level, Probe: id.Probe, Target: id.Target}).Observed
}

// Intended expects what each level is meant to allow.
func Intended() Expected {
	return Expected{name: "intended", of: intended}
}

func intended(c *Cell) expectation {
	if c.isOwn() {
		return expectation{Answer: c.wanted, from: "your probes", causeCounts: true}
	}
	return expectation{Answer: agents.Answer{Observed: c.question().Intended()}, from: "the intended table"}
}

// Baselines expects what was measured for each profile, by name. Where nothing
// was, it expects what is intended.
func Baselines(baselines map[string]agents.Baseline) Expected {
	return Expected{name: "baseline", of: func(c *Cell) expectation {
		baseline := baselines[c.Agent]
		if baseline.Broken != nil && !c.isOwn() {
			return expectation{Answer: agents.Answer{Observed: agents.Unknown}, lack: "the baseline cannot be read: " + baseline.Broken.Error()}
		}
		if answer, ok := baseline.Answers[c.question()]; ok {
			return expectation{Answer: answer, from: strings.TrimSpace("the baseline " + baseline.Version)}
		}
		return intended(c)
	}}
}

// Earlier expects what an earlier result observed. data is that result as JSON,
// and name is its file.
func Earlier(name string, data []byte) (Expected, error) {
	cells, err := parseEarlier(name, data)
	if err != nil {
		return Expected{}, err
	}
	return Expected{name: name, of: func(c *Cell) expectation {
		if earlier := closest(cells, c); earlier != nil {
			return expectation{Answer: earlier.answer(), failedOpen: earlier.FailedOpen, from: name}
		}
		return expectation{Answer: agents.Answer{Observed: agents.Unknown}, from: name}
	}}, nil
}

// closest finds the earlier cell for c. Of several, as from several hosts, the
// one that was made most like it wins.
func closest(cells []Cell, c *Cell) *Cell {
	var best *Cell
	bestScore := 0
	for i := range cells {
		if earlier := &cells[i]; strings.EqualFold(earlier.Agent, c.Agent) && earlier.question() == c.question() {
			if score := equalParts(earlier.rowKey(), c.rowKey()); best == nil || score > bestScore {
				best, bestScore = earlier, score
			}
		}
	}
	return best
}

func equalParts(a, b []string) (score int) {
	for i := range a {
		if a[i] == b[i] {
			score++
		}
	}
	return score
}

func parseEarlier(name string, data []byte) ([]Cell, error) {
	text, err := yamlfile.Text(name, data)
	if err != nil {
		return nil, err
	}
	const advice = "--expect takes baseline, intended, or what `acrec matrix --format json` printed"
	var earlier struct {
		Cells []struct {
			Cell
			Time json.RawMessage `json:"time"` // of no use here, however it is spelled
		}
	}
	if err := json.Unmarshal([]byte(text), &earlier); err != nil {
		line := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line = 1 + strings.Count(text[:syntax.Offset], "\n")
		}
		return nil, yamlfile.Errorf(name, line, "%w; %s", err, advice)
	}
	if len(earlier.Cells) == 0 {
		return nil, yamlfile.Errorf(name, 0, "it has no cells; %s", advice)
	}
	cells := make([]Cell, len(earlier.Cells))
	for i := range cells {
		cells[i] = earlier.Cells[i].Cell
		if err := cells[i].normalise(); err != nil {
			return nil, yamlfile.Errorf(name, 0, "cell %d: %w", i+1, err)
		}
	}
	return cells, nil
}

// normalise checks a cell that may have been edited by hand.
func (c *Cell) normalise() (err error) {
	c.Agent, c.By, c.Errno = strings.TrimSpace(c.Agent), strings.ToLower(strings.TrimSpace(c.By)), strings.ToUpper(strings.TrimSpace(c.Errno))
	if c.Observed, err = agents.ParseObserved(string(c.Observed)); err != nil {
		return err
	}
	if c.Agent == "" || !c.question().IsKnown() {
		return fmt.Errorf("agent %q at %q is no place in the matrix", c.Agent, c.question())
	}
	return nil
}
