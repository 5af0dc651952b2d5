// Package costs sums what adversarial runs spent and what they found. It reads
// the accounts in their steps, and knows no price and no cost log.
package costs

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/status"
)

// A Result lists runs oldest first, and totals by name.
type Result struct {
	// Status is inconclusive if there is no adversarial run, or if a run is not whole.
	Status  status.Status `json:"status"`
	Total   Total         `json:"total"`
	Models  []Total       `json:"models"`
	Tickets []Total       `json:"tickets"`
	Runs    []Run         `json:"runs"`
	// Doubtful holds the ids of the runs that are not whole or not trusted. They may have cost more.
	Doubtful []string `json:"doubtful"`
}

// A Run is the account of one run.
type Run struct {
	ID   string     `json:"id"`
	Time event.Time `json:"time"`
	// Status is one of docs/reference/adversarial.md#steps-and-statuses.
	Status string `json:"status"`
	event.Account
}

// A Total is the sum of some runs.
type Total struct {
	Name         string `json:"name,omitempty"`
	Runs         int    `json:"runs"`
	InputTokens  int64  `json:"input_tokens"`
	OutputTokens int64  `json:"output_tokens"`
	// Cost is in US dollars. It leaves out the Unpriced runs, whose cost is unknown.
	Cost           float64 `json:"cost"`
	Unpriced       int     `json:"unpriced_runs"`
	TestsGenerated int     `json:"tests_generated"`
	BugsFound      int     `json:"bugs_found"`
	BrokenTests    int     `json:"broken_tests"`
}

// Project sums runs. Those of other kinds are passed over.
func Project(runs []event.Run) Result {
	r := Result{Status: status.Pass}
	for _, run := range runs {
		account, ok := accountOf(run)
		if mayCost := ok || run.State == event.Damaged; mayCost && !run.Authentic() {
			r.Doubtful = append(r.Doubtful, run.Start.ID)
		}
		if ok {
			r.Runs = append(r.Runs, account)
			r.Total.add(account)
			r.Models = addTo(r.Models, account.Model, account)
			r.Tickets = addTo(r.Tickets, account.Ticket, account)
		}
	}
	if len(r.Runs) == 0 || len(r.Doubtful) > 0 {
		r.Status = status.Inconclusive
	}
	return r
}

// accountOf returns a run's last account, if it has one.
func accountOf(run event.Run) (account Run, ok bool) {
	account = Run{ID: run.Start.ID, Time: run.Start.Time, Status: "UNFINISHED"}
	spoiled := false
	for e := range run.Events {
		if e.Source == event.SourceKernel && !ok {
			break // the workflow opens its account before it starts anything
		}
		spoiled = spoiled || e.Gap != nil && undoesPass(e.Gap)
		if e.Step != nil && e.Step.Account != nil {
			account.Account, ok = *e.Step.Account, true
			if e.Step.Name == event.StepResult {
				account.Status = e.Step.Status
			}
		}
	}
	if spoiled && account.Status == "PASS" {
		account.Status = "INCONCLUSIVE"
	}
	return account, ok
}

// undoesPass judges a gap as the workflow does. Its result step is recorded before
// the run is sealed, and so knows nothing of a gap that sealing finds.
func undoesPass(gap *event.Gap) bool {
	return gap.Kind != event.GapMissingRun && !slices.Equal(gap.Spoils, []event.Evidence{event.Names})
}

func addTo(totals []Total, name string, run Run) []Total {
	i, found := slices.BinarySearchFunc(totals, name, func(t Total, name string) int { return cmp.Compare(t.Name, name) })
	if !found {
		totals = slices.Insert(totals, i, Total{Name: name})
	}
	totals[i].add(run)
	return totals
}

func (t *Total) add(run Run) {
	t.Runs++
	t.InputTokens += run.InputTokens
	t.OutputTokens += run.OutputTokens
	t.TestsGenerated += run.TestsGenerated
	t.BugsFound += run.BugsFound
	t.BrokenTests += run.BrokenTests
	if run.Cost == nil {
		t.Unpriced++
	} else {
		t.Cost += *run.Cost
	}
}

// Columns names the cells of a Row.
func Columns() []string {
	return []string{"time", "run", "ticket", "model", "input_tokens", "output_tokens", "cost_usd", "tests_generated", "bugs_found", "broken_tests", "status"}
}

// Row is the run as a line of a spreadsheet. An unknown cost is an empty cell.
func (r Run) Row() []string {
	cost := ""
	if r.Cost != nil {
		cost = strconv.FormatFloat(*r.Cost, 'f', 6, 64)
	}
	return []string{
		r.Time.UTC().Format("2006-01-02T15:04:05Z"), r.ID, r.Ticket, r.Model,
		strconv.FormatInt(r.InputTokens, 10), strconv.FormatInt(r.OutputTokens, 10), cost,
		strconv.Itoa(r.TestsGenerated), strconv.Itoa(r.BugsFound), strconv.Itoa(r.BrokenTests), r.Status,
	}
}
