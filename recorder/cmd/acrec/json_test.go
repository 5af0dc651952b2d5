package main

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/fixtures/reference"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/projections/claims"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/costs"
	"github.com/acrec/acrec/projections/diff"
	"github.com/acrec/acrec/projections/explain"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/projections/summary"
	"github.com/acrec/acrec/projections/timeline"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder/internal/doctor"
	"github.com/acrec/acrec/recorder/internal/suite"
	"github.com/acrec/acrec/recorder/internal/transfer"
)

// listedClaims is what `project claims` prints.
//
// Its claims are written one at a time, and are in no struct.
type listedClaims struct {
	// Whole is false if there is no log, or a gap.
	Whole  bool           `json:"whole"`
	Claims []claims.Claim `json:"claims"`
	claims.Result
}

// jsonChapters names every object that a command prints, in the order of docs/reference/json.md.
var jsonChapters = []reference.Chapter{
	{
		Heading: "project compliance",
		Intro: "The document is a [compliance](#the-compliance-object) object. " +
			"With [`--follow`](live.md), each line is a notice in its place: the fields of a finding or of a judged gap, with `type`, `time` and `host`. " +
			"`type` is `finding`, `gap` or `withdrawn`. A withdrawal repeats the `id` of its finding, or the `kind` and `reason` of its gap.",
		Objects: []reference.Object{
			reference.Named[compliance.Result]("compliance"),
			reference.Named[compliance.Finding]("finding"),
			reference.Named[compliance.Process]("finding's process"),
			reference.Named[compliance.Cause]("finding's claim"),
			reference.Named[policy.Rule]("policy line"),
			reference.Named[compliance.Waiver]("waiver"),
			reference.Named[compliance.Gap]("judged gap"),
			reference.Named[compliance.Run]("judged run"),
			reference.Named[compliance.Segment]("judged segment"),
			reference.Named[compliance.Job]("judged job"),
			reference.Named[compliance.RootAccess]("root access"),
		},
	},
	{
		Heading: "test, project verdicts and project fixes",
		Intro:   "`test` and `project verdicts` print [verdicts](#the-verdicts-object), `project fixes` prints [fixes](#the-fixes-object), and `test --prove` a [proof](#the-proof-object). See [cases](cases.md).",
		Objects: []reference.Object{
			reference.Named[verdicts.Result]("verdicts"),
			reference.Named[verdicts.Case]("verdict"),
			reference.Named[verdicts.Repeat]("repeat"),
			reference.Named[verdicts.Check]("verdict's check"),
			reference.Named[verdicts.Output]("output"),
			reference.Named[verdicts.Difference]("difference"),
			reference.Named[event.Revision]("revision"),
			reference.Named[fixes.Result]("fixes"),
			reference.Named[suite.Proof]("proof"),
			reference.Named[fixes.Fix]("fix"),
			reference.Named[fixes.Run]("fix's run"),
		},
	},
	{
		Heading: "matrix and project matrix",
		Intro:   "See [the matrix](matrix.md).",
		Objects: []reference.Object{
			reference.Named[matrix.Result]("matrix"),
			reference.Named[matrix.Cell]("cell"),
			reference.Named[matrix.Finding]("cell's finding"),
		},
	},
	{
		Heading: "project claims",
		Intro:   "See [audit logs](audit-logs.md).",
		Objects: []reference.Object{
			reference.Named[listedClaims]("claims"),
			reference.Named[claims.Claim]("claim"),
			reference.Named[event.ClaimedFile]("claimed file"),
			reference.Named[claims.Effect]("effect"),
			reference.Named[claims.Discrepancy]("discrepancy"),
			reference.Named[claims.Log]("log"),
			reference.Named[claims.Gap]("log's gap"),
		},
	},
	{
		Heading: "project flows",
		Intro:   "See [the hub](flows.md).",
		Objects: []reference.Object{
			reference.Named[flows.Result]("flows"),
			reference.Named[flows.Flow]("flow"),
			reference.Named[flows.End]("end"),
			reference.Named[flows.Effect]("server's effect"),
			reference.Named[flows.Skew]("skew"),
			reference.Named[flows.Gap]("flows' gap"),
		},
	},
	{
		Heading: "summary and diff",
		Intro:   "`summary` prints `{\"runs\": [...]}`, with a summary of each run.",
		Objects: []reference.Object{
			reference.Named[summary.Summary]("summary of a run"),
			reference.Named[summary.TestRun]("test run"),
			reference.Named[diff.Result]("diff"),
			reference.Named[diff.Side]("side"),
			reference.Named[diff.Role]("new role"),
			reference.Named[summary.Act]("act"),
			reference.Named[event.Gap]("recorded gap"),
		},
	},
	{
		Heading: "explain",
		Objects: []reference.Object{
			reference.Named[explain.Explanation]("explain"),
			reference.Named[explain.Process]("ancestor"),
			reference.Named[explain.RunRef]("run reference"),
			reference.Named[explain.Remedy]("remedy"),
		},
	},
	{
		Heading: "adversarial and scan",
		Intro:   "See [adversarial](adversarial.md).",
		Objects: []reference.Object{
			reference.Named[adversarial.Result]("adversarial"),
			reference.Named[event.Account]("account"),
			reference.Named[adversarial.File]("tested file"),
			reference.Named[adversarial.Failure]("failure"),
			reference.Named[testrun.Test]("test"),
			reference.Named[adversarial.Script]("script"),
			reference.Named[adversarial.Pattern]("file's pattern"),
			reference.Named[scanResult]("scan"),
			reference.Named[scan.Report]("scanned file"),
			reference.Named[scan.Pattern]("pattern"),
		},
	},
	{
		Heading: "project costs",
		Objects: []reference.Object{
			reference.Named[costs.Result]("costs"),
			reference.Named[costs.Total]("total"),
			reference.Named[costs.Run]("adversarial run"),
		},
	},
	{
		Heading: "search",
		Intro:   "See [search](search.md).",
		Objects: []reference.Object{
			reference.Named[search.Result]("search"),
			reference.Named[search.Question]("question"),
			reference.Named[search.Searched]("searched"),
			reference.Named[search.Match]("match"),
			reference.Named[search.Gap]("search's gap"),
		},
	},
	{
		Heading: "Runs, hubs and this machine",
		Intro:   "An object that is named after a command is that command's document. `prune` prints runs: those that it deletes.",
		Objects: []reference.Object{
			reference.Named[runList]("runs"),
			reference.Named[verifiedRuns]("verify"),
			reference.Named[listedRun]("listed run"),
			reference.Named[importedRuns]("import"),
			reference.Named[transfer.Pushed]("push"),
			reference.Named[machineList]("hub machines"),
			reference.Named[hub.Machine]("machine"),
			reference.Named[shownRetention]("hub retain"),
			reference.Named[hub.Hold]("hold"),
			reference.Named[hub.Usage]("machine's usage"),
			reference.Named[expiryList]("hub expired"),
			reference.Named[hub.Expiry]("expiry"),
			reference.Named[shownVersion]("version"),
			reference.Named[doctor.Report]("doctor"),
			reference.Named[doctor.Check]("doctor's check"),
		},
	},
	{
		Heading: "policy",
		Intro:   "`policy show` prints a policy or a set, and the other two commands the object of their name.",
		Objects: []reference.Object{
			reference.Named[policy.Expansion]("policy"),
			reference.Named[policy.Entries]("list"),
			reference.Named[policy.Entry]("entry"),
			reference.Named[policy.Waiver]("written waiver"),
			reference.Named[setList]("policy sets"),
			reference.Named[policy.Set]("set"),
			reference.Named[checkedPolicies]("policy check"),
			reference.Named[checkedPolicy]("checked policy"),
		},
	},
	{
		Heading: "replay",
		Intro:   "One event a line, in time order. [Monitors](monitors.md) says what the kernel's events mean.",
		Objects: []reference.Object{
			reference.Named[timeline.Record]("event"),
			reference.Named[event.RunStart]("start"),
			reference.Named[event.Daemon]("start's daemon"),
			reference.Named[event.Segment]("start's segment"),
			reference.Named[event.Planned]("planned case"),
			reference.Named[event.Link]("link"),
			reference.Named[event.Descriptor]("descriptor"),
			reference.Named[event.Protected]("protected"),
			reference.Named[event.RunEnd]("run's end"),
			reference.Named[event.Survivor]("survivor"),
			reference.Named[event.Exec]("exec"),
			reference.Named[event.Exit]("exit"),
			reference.Named[event.Net]("net"),
			reference.Named[event.Privilege]("privilege"),
			reference.Named[event.Claim]("recorded claim"),
			reference.Named[event.Note]("note"),
			reference.Named[event.LogFile]("note's log"),
			reference.Named[event.Statement]("note's statement"),
			reference.Named[event.Digest]("digest"),
			reference.Named[event.Step]("step"),
			reference.Named[event.Case]("case"),
			reference.Named[event.Expectation]("expectation"),
			reference.Named[event.Logged]("logged"),
			reference.Named[event.Check]("recorded check"),
			reference.Named[event.TestResult]("recorded test"),
			reference.Named[event.Agent]("agent"),
			reference.Named[event.AgentTraits]("agent's traits"),
			reference.Named[event.AgentShell]("agent's shell"),
			reference.Named[event.AgentDaemon]("agent's daemon"),
			reference.Named[event.AgentFiles]("agent's files"),
			reference.Named[event.Cell]("agent's cell"),
		},
	},
	{
		Heading: "replay --tree",
		Intro:   "One tree a line, for each run.",
		Objects: []reference.Object{
			reference.Named[timeline.Tree]("tree"),
			reference.Named[timeline.Process]("process"),
		},
	},
}
