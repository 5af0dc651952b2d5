package selection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
)

// Chosen is the runs that a query chose, oldest first, each checked against its seal.
type Chosen struct {
	// Runs has one run for the consecutive segments of a series.
	Runs []event.Run
	// Stored has a run for each file, and Entries the same as they were listed.
	Stored  []event.Run
	Entries []archive.Entry
	// Unrecorded holds a stand-in for each case that was planned and has no whole run.
	Unrecorded []event.Run
	LeftOut    LeftOut
	// Restored has the ids of the runs that the store lacked, and that were fetched from the daemon.
	Restored []string
	// Named means that the user named the runs.
	Named bool
	// Missing says which required runs are not there. Every run then has a gap that says so.
	Missing string
	// Now is the checked-out code, if the query asked about it.
	Now *event.Revision

	staleAsCases []string
	asked        map[seriesKey]ends
	site         *recorder.Site
}

// choose reads the runs that fit, and adds the gaps that they have as a set.
func (q Query) choose(source source) (Chosen, error) {
	c, err := q.list(source)
	if err != nil {
		return c, err
	}
	c.Stored, c.Runs = slices.Grow(c.Stored, len(c.Entries)), slices.Grow(c.Runs, len(c.Entries))
	for _, entry := range c.Entries {
		switch hasSeal := entry.Run.Signer != ""; {
		case hasSeal && q.Mode == Search, hasSeal && q.Mode == List && !c.Named:
			c.Stored = append(c.Stored, entry.Run)
		case entry.Run.Series() != "":
			c.Stored = append(c.Stored, checkFileName(entry.LoadSegment(), source))
		default:
			c.Stored = append(c.Stored, entry.Load())
		}
	}
	q.join(&c, source)
	if q.Checkout.Known() {
		c.Now = &q.Checkout
	}
	var advisory []event.Run
	if q.Mode >= JudgeRuns {
		advisory = q.setAsideAdvisory(&c)
		if !c.Named {
			c.dropNeverStarted()
		}
		settled := settleUnfinished(c.Runs)
		if q.gitErr != nil {
			markUnverified(c.Runs, q.Checkout, q.gitErr)
		} else if c.Now != nil {
			c.staleAsCases = markStale(c.Runs, *c.Now, q.Mode, settled)
		}
	}
	present := c.Runs
	if q.Mode == JudgeHistory {
		present = fixes.Current(c.Runs, c.Now) // a host that ran only at an older commit is missing now
	}
	c.Missing, err = missing(present, q.Require)
	if c.addAdvisory(advisory); c.Missing != "" {
		for i := range c.Runs {
			c.Runs[i].AddGap(event.GapMissingRun, c.Missing)
		}
	}
	if q.Mode >= JudgeRuns {
		c.labelUsers()
	}
	return c, err
}

// missing says which of the required labels and machines have no run, if any. The key
// host always means the machine, so that one cannot answer for another with a label.
func missing(runs []event.Run, requirements []string) (string, error) {
	var labels, hosts, reasons []string
	for _, requirement := range requirements {
		key, values, _ := strings.Cut(requirement, "=")
		if key == "" || values == "" {
			return "", fmt.Errorf("--require %q is not KEY=VALUE,VALUE", requirement)
		}
		for value := range strings.SplitSeq(values, ",") {
			value = strings.TrimSpace(value)
			isFromHost := func(run event.Run) bool { return value != "" && strings.EqualFold(run.Start.Host, value) }
			hasLabel := func(run event.Run) bool { return hasLabels(&run.Start, map[string]string{key: value}) }
			switch {
			case key == "host" && !slices.ContainsFunc(runs, isFromHost):
				hosts = append(hosts, value)
			case key != "host" && !slices.ContainsFunc(runs, hasLabel):
				labels = append(labels, key+"="+value)
			}
		}
	}
	if labels != nil {
		reasons = append(reasons, "none has the label "+strings.Join(labels, " or "))
	}
	if hosts != nil {
		reasons = append(reasons, "none is from the machine "+strings.Join(hosts, " or "))
	}
	if reasons == nil {
		return "", nil
	}
	return "a required run is missing: " + strings.Join(reasons, ", and "), nil
}

// Cases returns the runs together with the stand-ins for those that were planned.
func (c Chosen) Cases() []event.Run { return slices.Concat(c.Runs, c.Unrecorded) }

// Compliance judges the runs, and adds the gaps that no run is there to hold.
func (c Chosen) Compliance(opts compliance.Options) compliance.Result {
	return compliance.Project(c.Runs, opts).Lacking(c.MissingRuns())
}

// MissingRuns returns the gaps that no run is there to hold.
func (c Chosen) MissingRuns() (gaps []compliance.Gap) {
	add := func(kind event.GapKind, name, reason string) {
		gaps = append(gaps, compliance.Gap{Kind: kind, Case: name, Reason: reason, Spoils: []event.Evidence{event.Everything}, Count: 1})
	}
	for _, planned := range c.Unrecorded {
		add(event.GapMissingRun, planned.Start.Case, "the case "+planned.Start.Case+" is missing: "+planned.Problem)
	}
	if len(c.Runs) == 0 && c.LeftOut[otherCommit] > 0 {
		add(event.GapStale, "", fmt.Sprintf("nothing was recorded at commit %.8s, which is checked out; record it, or choose runs with --rev", c.Now.Commit))
	}
	return gaps
}

// Fixes judges fix coverage, with the checked-out code as "now".
func (c Chosen) Fixes(opts fixes.Options) fixes.Result {
	opts.Now, opts.Retired = c.Now, c.site.Retired(c.Cases())
	return fixes.Project(c.Cases(), opts)
}

// LinksToFix reports whether any of the runs is of a case that backs a fix.
func (c Chosen) LinksToFix() bool {
	return slices.ContainsFunc(c.Runs, func(run event.Run) bool {
		made := run.Case()
		return made != nil && len(made.Fixes) > 0
	})
}

// Wholeness passes if there are runs, all whole and authentic, and none that was required is missing.
func (c Chosen) Wholeness() status.Status {
	flawed := slices.ContainsFunc(c.Runs, func(run event.Run) bool { return Flaw(run) != "" })
	if len(c.Runs) == 0 || c.Missing != "" || flawed {
		return status.Inconclusive
	}
	return status.Pass
}

// Flaw says what keeps a run from being whole and authentic, if anything does.
func Flaw(run event.Run) string {
	switch {
	case run.State == event.Damaged:
		return "damaged: " + run.Problem
	case run.Signer != "" && !run.Trusted:
		return "untrusted: if you know its signer, add --trust " + run.Signer
	case run.State == event.Interrupted:
		return "interrupted: its end is missing"
	case run.Problem != "":
		return "incomplete: " + run.Problem
	case run.State != event.Sealed:
		return "live: " + cmp.Or(archive.Unsettled(&run), "it is still being recorded")
	default:
		return ""
	}
}
