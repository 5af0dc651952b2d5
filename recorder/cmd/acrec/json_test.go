package main

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/cases/testrun"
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

// listedClaims is what `project claims` prints. Its claims are written one at a time, and are in no struct.
type listedClaims struct {
	Whole  bool           `json:"whole"`
	Claims []claims.Claim `json:"claims"`
	claims.Result
}

var documented = map[string]any{
	"compliance": compliance.Result{}, "finding": compliance.Finding{}, "finding's process": compliance.Process{}, "finding's claim": compliance.Cause{},
	"policy line": policy.Rule{}, "waiver": compliance.Waiver{}, "judged gap": compliance.Gap{}, "judged run": compliance.Run{},
	"judged segment": compliance.Segment{},
	"claims":         listedClaims{}, "claim": claims.Claim{}, "claimed file": event.ClaimedFile{}, "effect": claims.Effect{},
	"discrepancy": claims.Discrepancy{}, "log": claims.Log{}, "log's gap": claims.Gap{},
	"flows": flows.Result{}, "flow": flows.Flow{}, "end": flows.End{}, "server's effect": flows.Effect{}, "skew": flows.Skew{}, "flows' gap": flows.Gap{},
	"summary of a run": summary.Summary{}, "diff": diff.Result{}, "side": diff.Side{}, "act": summary.Act(nil), "recorded gap": event.Gap{},
	"test run": summary.TestRun{}, "new role": diff.Role{},
	"explain": explain.Explanation{}, "ancestor": explain.Process{}, "run reference": explain.RunRef{}, "remedy": explain.Remedy{},
	"tree": timeline.Tree{}, "process": timeline.Process{},
	"search": search.Result{}, "question": search.Question{}, "searched": search.Searched{}, "match": search.Match{}, "search's gap": search.Gap{},
	"costs": costs.Result{}, "total": costs.Total{}, "adversarial run": costs.Run{},

	"verdicts": verdicts.Result{}, "verdict": verdicts.Case{}, "repeat": verdicts.Repeat{}, "verdict's check": verdicts.Check{},
	"output": verdicts.Output{}, "difference": verdicts.Difference{}, "revision": event.Revision{},
	"fixes": fixes.Result{}, "proof": suite.Proof{}, "fix": fixes.Fix{}, "fix's run": fixes.Run{},
	"matrix": matrix.Result{}, "cell": matrix.Cell{}, "cell's finding": matrix.Finding{},
	"adversarial": adversarial.Result{}, "account": event.Account{}, "failure": adversarial.Failure{}, "tested file": adversarial.File{}, "test": testrun.Test{},
	"script": adversarial.Script{}, "file's pattern": adversarial.Pattern{},
	"scan": scanResult{}, "scanned file": scan.Report{}, "pattern": scan.Pattern{},
	"runs": runList{}, "listed run": listedRun{}, "push": transfer.Pushed{}, "machine": hub.Machine{},
	"hub retain": shownRetention{}, "hold": hub.Hold{}, "machine's usage": hub.Usage{}, "expiry": hub.Expiry{},
	"policy": policy.Expansion{}, "list": policy.Entries{}, "entry": policy.Entry{}, "written waiver": policy.Waiver{}, "set": policy.Set{},
	"policy check": checkedPolicies{}, "checked policy": checkedPolicy{}, "doctor": doctor.Report{}, "doctor's check": doctor.Check{},

	"event": timeline.Record{}, "start": event.RunStart{}, "planned case": event.Planned{}, "link": event.Link{},
	"descriptor": event.Descriptor{}, "protected": event.Protected{}, "run's end": event.RunEnd{},
	"start's segment": event.Segment{}, "start's daemon": event.Daemon{}, "survivor": event.Survivor{},
	"exec": event.Exec{}, "exit": event.Exit{}, "net": event.Net{}, "privilege": event.Privilege{},
	"recorded claim": event.Claim{}, "note": event.Note{}, "note's log": event.LogFile{}, "note's statement": event.Statement{}, "step": event.Step{},
	"digest": event.Digest{},
	"case":   event.Case{}, "expectation": event.Expectation{}, "logged": event.Logged{},
	"recorded check": event.Check{}, "recorded test": event.TestResult{}, "agent": event.Agent{}, "agent's cell": event.Cell{},
	"agent's traits": event.AgentTraits{}, "agent's shell": event.AgentShell{}, "agent's daemon": event.AgentDaemon{}, "agent's files": event.AgentFiles{},
}

// objectIn looks through lists and pointers.
func objectIn(of reflect.Type) reflect.Type {
	for of.Kind() == reflect.Slice || of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	return of
}

// fieldsOf lists a type's JSON fields as the manual does, and the objects among them.
func fieldsOf(of reflect.Type) (list string, objects []reflect.Type) {
	var names []string
	for _, field := range reflect.VisibleFields(of) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || field.Anonymous || name == "-" {
			continue
		}
		if name = "`" + name + "`"; options != "" {
			name += "?"
		}
		inner := objectIn(field.Type)
		if names = append(names, name); inner.Kind() == reflect.Struct {
			objects = append(objects, inner)
		}
	}
	return strings.Join(names, ", "), objects
}

// A field, once printed, is a promise. The manual's tables are the list of them.
func TestTheManualHasEveryJSONField(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/json.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| ([^|]+) \| ([^|]+) \|`).FindAllStringSubmatch(string(page), -1) {
		if _, twice := rows[row[1]]; twice && row[1] != "Object" {
			t.Errorf("two rows are called %q", row[1])
		}
		rows[row[1]] = row[2]
	}
	known := map[reflect.Type]bool{}
	for _, value := range documented {
		known[objectIn(reflect.TypeOf(value))] = true
	}
	for name, value := range documented {
		want, objects := fieldsOf(objectIn(reflect.TypeOf(value)))
		if rows[name] != want {
			t.Errorf("docs/reference/json.md should have\n| %s | %s |", name, want)
		}
		for _, object := range objects {
			if !known[object] {
				t.Errorf("%s holds a %s, which is not documented", name, object)
			}
		}
	}
}
