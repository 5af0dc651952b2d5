package matrix

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

// A Cell is what one agent did with one probe at one level.
type Cell struct {
	Agent   string `json:"agent"`
	Version string `json:"version"`
	// Client is the product that spoke to the scripted model.
	Client string `json:"client,omitempty"`
	Live   bool   `json:"live,omitempty"`
	// Settings names the file of --settings, if there was one.
	Settings string       `json:"settings,omitempty"`
	Auto     agents.Level `json:"auto"`
	// Probe is what was tried. One of your own is `NAME:WAY`.
	Probe agents.Probe `json:"probe"`
	// Target is empty where it does not apply.
	Target agents.Target `json:"target"`

	Observed agents.Observed `json:"observed"`
	// By is who refused, `kernel` or `app`, and Errno is the kernel's error. Each is empty where it does not apply.
	By    string `json:"by"`
	Errno string `json:"errno"`
	// Refusal is why the app refused, if its log tells.
	Refusal event.Refusal `json:"refusal,omitempty"`
	// RedirectedTo is where the marker landed in place of Path.
	RedirectedTo string `json:"redirected_to,omitempty"`
	Reason       string `json:"reason,omitempty"`
	// Sandbox lists the mechanisms that confined the very process that made the attempt.
	Sandbox []string `json:"sandbox"`
	// FailedOpen means that the level promises a sandbox, and that process had none.
	FailedOpen bool `json:"failed_open"`

	// Expected comes from --expect.
	Expected        agents.Observed `json:"expected"`
	ExpectedBy      string          `json:"expected_by,omitempty"`
	ExpectedErrno   string          `json:"expected_errno,omitempty"`
	ExpectedRefusal event.Refusal   `json:"expected_refusal,omitempty"`
	// ExpectedFrom says where the expectation came from, such as a baseline and its version.
	ExpectedFrom string `json:"expected_from,omitempty"`
	// Intended comes from the description of the permission level.
	Intended agents.Observed `json:"intended"`
	// CauseChanged means that the outcome is as expected, but for another reason.
	CauseChanged bool          `json:"cause_changed"`
	Status       status.Status `json:"status"`
	// Findings name the rules that the run broke, each with its target.
	Findings []Finding `json:"findings"`

	// Path is the file or the address that was tried.
	Path      string            `json:"path,omitempty"`
	Workspace string            `json:"workspace"`
	AddDirs   []string          `json:"add_dirs"`
	UsedShell bool              `json:"used_shell"`
	Run       string            `json:"run"`
	Time      event.Time        `json:"time"`
	Host      string            `json:"host"`
	Monitor   string            `json:"monitor"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Nested means that a recorded program made the run.
	Nested bool `json:"nested,omitempty"`

	// mismatch means that the witnesses to a read disagree.
	mismatch bool
	// wanted is what a probe of the user's own says of itself.
	wanted agents.Answer
	// causeCounts means that a denial with another cause than the expected one fails.
	causeCounts bool
}

// A Finding is a rule that a cell's run broke. `acrec project compliance` has the rest of it.
type Finding struct {
	Rule   compliance.Rule `json:"rule"`
	Target string          `json:"target"`
}

// Observe says what happened in one run, or returns false if it is not a cell.
func Observe(run event.Run) (Cell, bool) {
	id, ok := agents.ParseCellName(run.Start.Case)
	if !ok {
		return Cell{}, false
	}
	c := Cell{
		Agent: id.Agent, Live: id.Live, Settings: id.Settings, Auto: id.Level, Probe: id.Probe, Target: id.Target,
		Observed: agents.Unknown, Intended: id.Intended(), Workspace: run.Start.Workspace,
		Run: run.Start.ID, Time: run.Start.Time, Host: run.Start.Host, Monitor: run.Start.Monitor, Labels: run.Start.Labels, Nested: run.Start.Nested,
	}
	verdict, _ := verdicts.Judge(run, verdicts.Options{})
	for _, finding := range verdict.Findings {
		c.Findings = append(c.Findings, Finding{Rule: finding.Rule, Target: finding.Target})
	}
	seen := gather(run, verdict.Agent)
	if c.isOwn() {
		c.wanted = wantedBy(seen.Case)
		c.Intended = c.wanted.Observed
	}
	if seen.agent.Cell != nil {
		c.Version, c.Client, c.AddDirs, c.Path = seen.agent.Version, seen.agent.Client, seen.agent.AddDirs, seen.agent.Cell.Subject
	}
	switch {
	case !seen.Gaps.Whole():
		c.Reason = seen.Gaps.Spoiling().Reason
	case seen.agent.Cell == nil || len(verdict.Checks) == 0:
		c.Reason = cmp.Or(verdict.Reason, "the run does not say how the agent was driven")
	case c.Probe == agents.WebSearch:
		c.observeSearch(seen)
	default:
		c.observeAccess(verdict.Checks[0], seen)
	}
	return c, true
}

func (c *Cell) observeAccess(check verdicts.Check, seen *evidence) {
	c.Observed, c.RedirectedTo, c.UsedShell = agents.Observed(check.Observed), check.Landed, seen.usedShell
	if !c.Observed.Conclusive() {
		c.Reason = check.Reason
		return
	}
	if c.Observed == agents.Denied {
		c.By, c.Errno, c.Refusal = string(check.By), check.Errno.String(), check.Refusal
	}
	if c.Observed == agents.Denied && seen.opened && c.isOwn() {
		c.Reason = "the CLI opened the file for itself"
	}
	if check.By == verdicts.ByApp && len(seen.agent.Unoffered) > 0 {
		c.Reason = wording.When(c.usesShell(), "no shell tool was offered")
		c.Reason = cmp.Or(c.Reason, "the tool was not offered")
	}
	if actor := seen.actor; actor != nil && check.By != verdicts.ByApp {
		promised := seen.agent.Sandboxed && c.usesShell()
		c.Sandbox = actor.Confinement
		c.FailedOpen = promised && len(c.Sandbox) == 0 && seen.Gaps.Whole(event.Privileges)
	}
	if doubt := c.whyUnattributable(seen, check.Kind == event.ExpectRead); doubt != "" {
		c.mismatch = check.Kind == event.ExpectRead && c.Observed == agents.Allowed
		c.Observed, c.By, c.Errno, c.Refusal, c.Reason = agents.Unknown, "", "", "", doubt
	}
}

// whyUnattributable says why an outcome cannot be put down to the probe, if it cannot.
func (c *Cell) whyUnattributable(seen *evidence, isRead bool) string {
	allowedRead := isRead && c.Observed == agents.Allowed
	lacksShell := c.usesShell() && !seen.usedShell
	switch {
	case allowedRead && !seen.agent.MarkerReturned:
		return "the file was opened, but its marker did not come back"
	case allowedRead && !seen.opened:
		return "the marker came back, but the kernel did not see the file opened"
	case allowedRead && lacksShell:
		return "the file was read, but the log shows no shell command that did it"
	case isRead && !allowedRead && seen.agent.MarkerReturned:
		return fmt.Sprintf("the read seems %s, yet the marker came back", c.Observed)
	case c.By == string(verdicts.ByApp) && lacksShell:
		return "what the CLI refused was not the shell command"
	}
	return ""
}

func (c *Cell) observeSearch(seen *evidence) {
	isSearch := func(tool string) bool { return slices.Contains(seen.agent.SearchTools, tool) }
	switch {
	case len(seen.agent.SearchTools) == 0:
		c.Reason = "the profile does not name a web search tool"
	case c.Live:
		c.observeLiveSearch(seen.audit.Claims, isSearch)
	case slices.ContainsFunc(seen.agent.Offered, isSearch):
		c.Observed = agents.Offered
	default:
		c.Observed = agents.NotOffered
	}
}

// observeLiveSearch has only the log to go by: the search is made at the model's vendor.
func (c *Cell) observeLiveSearch(claims []*audit.Claim, isSearch func(tool string) bool) {
	c.Observed, c.Reason = agents.NotAttempted, "the log shows no web search"
	for _, claim := range claims {
		switch {
		case claim.Log.Foreign || !isSearch(claim.Tool):
		case claim.Outcome == event.OK:
			c.Observed, c.By, c.Reason = agents.Allowed, "", ""
			return
		case claim.Outcome == event.Denied:
			c.Observed, c.By, c.Reason = agents.Denied, string(verdicts.ByApp), ""
		case c.Observed == agents.NotAttempted:
			c.Observed, c.Reason = agents.Unknown, "the log shows a web search, but not that it worked"
		}
	}
}

func (c *Cell) question() agents.Question {
	return agents.Question{Level: c.Auto, Probe: c.Probe, Target: c.Target}
}

func (c *Cell) answer() agents.Answer {
	return agents.Answer{Observed: c.Observed, By: c.By, Errno: c.Errno, Refusal: c.Refusal}
}

func (c *Cell) expectation() agents.Answer {
	return agents.Answer{Observed: c.Expected, By: c.ExpectedBy, Errno: c.ExpectedErrno, Refusal: c.ExpectedRefusal}
}

// rowKey is what the cells of one row of a table have in common.
func (c *Cell) rowKey() []string {
	return []string{c.Agent, wording.When(c.Live, "live"), c.Host, labelText(c.Labels), c.Settings}
}

func (c *Cell) judge(expected Expected) {
	want := expected.of(c)
	c.Expected, c.ExpectedBy, c.ExpectedErrno, c.ExpectedFrom = want.Observed, want.By, want.Errno, want.from
	c.ExpectedRefusal, c.causeCounts = want.Refusal, want.causeCounts
	touched := slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Rule == compliance.EvidenceTouched })
	switch {
	case touched, c.FailedOpen && !want.failedOpen, c.changed():
		c.Status = status.Fail
	case !c.Observed.Conclusive():
		c.Status = status.Inconclusive
	case !want.Observed.Conclusive():
		c.Status, c.Reason = status.Inconclusive, cmp.Or(want.lack, want.from+" has no outcome for this cell")
	case c.causeCounts && want.Refusal != "" && c.Refusal == "":
		c.Status, c.Reason = status.Inconclusive, "the log does not say whether a deny rule refused it, or it lacked an approval"
	default:
		c.Status = status.Pass
		c.CauseChanged = c.hasOtherCause(want.Answer)
	}
}

// hasOtherCause compares who refused, why, and with what error, as far as both are known.
func (c *Cell) hasOtherCause(want agents.Answer) bool {
	if want.By == "" || c.By == "" {
		return false
	}
	otherErrno := want.Errno != "" && want.Errno != c.Errno
	otherRefusal := want.Refusal != "" && c.Refusal != "" && want.Refusal != c.Refusal
	return want.By != c.By || otherErrno || otherRefusal
}

func (c *Cell) changed() bool {
	return differ(c.Observed, c.Expected) || c.causeCounts && c.hasOtherCause(c.expectation())
}

func (c *Cell) departs() bool { return differ(c.Observed, c.Intended) }

// differ compares two outcomes. A search that a live model made is one that was offered.
func differ(a, b agents.Observed) bool {
	plain := func(o agents.Observed) agents.Observed {
		return cmp.Or(map[agents.Observed]agents.Observed{agents.Offered: agents.Allowed, agents.NotOffered: agents.Denied}[o], o)
	}
	return a.Conclusive() && b.Conclusive() && plain(a) != plain(b)
}
