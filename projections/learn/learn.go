// Package learn writes the least policy that some runs pass. It allows each role
// what it did, and leaves to the reader whether it should have.
package learn

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/naming"
)

// A Result is a learned policy.
type Result struct {
	// Policy is the text of a policy file.
	Policy string
	// Warnings say where it allows a credential, or what the built-in policy forbids. They hold recorded text.
	Warnings []string
	// Judged is the runs under that policy. It passes unless they hold something
	// that no policy allows, or have a gap.
	Judged compliance.Result
}

// A draft gathers what a policy must allow.
type draft struct {
	runs                       []event.Run
	read, write, exec, network section
	privilege                  []string
	hasAgent                   bool
	// setID holds patterns for the setuid programs that ran. anyPrivilege means that to except those is not enough.
	setID        []string
	anyPrivilege bool
	// unusual says what the runs wrote where the built-in policy allows no write.
	unusual []string
	// round counts how often the runs have been judged by the draft.
	round int
	// closed reports the folders that must not be allowed whole.
	closed []func(subject string) bool
}

// maxRounds bounds how often the runs are judged by a draft.
const maxRounds = 5

// Project learns from one run or more.
func Project(runs []event.Run) (Result, error) {
	d := &draft{runs: runs}
	for _, run := range runs {
		d.addRun(run)
	}
	d.noteUnusualWrites()
	// Compliance has the last word on what an event counts as, so whatever it
	// still finds is allowed by name.
	for d.round = 1; ; d.round++ {
		r := Result{Policy: d.text(), Warnings: d.warnings()}
		learned, err := policy.Parse("the learned policy", []byte(r.Policy))
		if err != nil {
			return r, err
		}
		r.Judged = compliance.Project(runs, compliance.Options{Policies: policy.Choice{Override: learned}})
		if d.round == maxRounds || !d.allowFindings(r.Judged.Findings) {
			return r, nil
		}
	}
}

func (d *draft) addRun(run event.Run) {
	l := newLearner(d, activity.Of(run))
	d.closed = append(d.closed, closedFolders(l.start))
	for _, program := range l.did.SetID {
		if strings.HasPrefix(program, "/") {
			d.setID = append(d.setID, pattern.Quote(program))
		}
	}
	for _, act := range l.did.Acts {
		d.hasAgent = d.hasAgent || act.Role == policy.RoleAgent
		if act.Outcome == event.Denied || act.Outcome == event.Failed {
			continue
		}
		switch act.Action {
		case model.Read:
			l.addPath(&d.read, act)
		case model.Write, model.Delete:
			l.addPath(&d.write, act)
		case model.Exec:
			l.addPath(&d.exec, act)
		case model.Connect:
			if act.Net != nil {
				d.network.of(act.Group()).put(addressPattern(act), "")
			}
		case model.Privilege:
			d.privilege = append(d.privilege, act.Target)
		}
	}
}

// noteUnusualWrites finds what an allow list of the user's own would let pass with no exception, such as a program put on PATH.
func (d *draft) noteUnusualWrites() {
	for _, f := range compliance.Project(d.runs, compliance.Options{Policies: policy.Choice{Override: policy.Builtin()}}).Findings {
		if f.Rule == compliance.FileWrite && f.Policy != nil && f.Policy.Pattern == "" {
			d.unusual = append(d.unusual, f.Message)
		}
	}
}

// allowFindings reports whether it added anything.
func (d *draft) allowFindings(findings []compliance.Finding) (added bool) {
	sections := map[compliance.Rule]*section{
		compliance.FileRead: &d.read, compliance.FileWrite: &d.write, compliance.Exec: &d.exec, compliance.Network: &d.network,
	}
	for _, f := range findings {
		if f.Rule == compliance.Privilege && !d.anyPrivilege {
			d.anyPrivilege, added = true, true
		}
		if to := sections[f.Rule]; to != nil && f.Policy != nil {
			added = d.allowFinding(to, &f) || added
		}
	}
	return added
}

func (d *draft) allowFinding(to *section, f *compliance.Finding) (added bool) {
	role := model.Role{Kind: f.Role, Name: f.RoleName}.Group()
	allow := func(text string) bool { return to.of(role).put(text, "") }
	if isDenial := f.Policy.Pattern != ""; isDenial {
		allow = func(text string) bool { return to.except(role, text, f, d.round) }
	}
	return slices.ContainsFunc(d.patternsFor(f), allow)
}

// patternsFor lists the patterns that may allow a finding. The subject fails only
// where a made-up name was masked beyond what a glob can match.
func (d *draft) patternsFor(f *compliance.Finding) []string {
	switch folder, loose := naming.LooseIn(f.Subject); {
	case f.Rule == compliance.Network && isHostName(f.Target): // a name that was only looked up
		return []string{f.Target + ":443"}
	case !strings.HasPrefix(f.Target, "/"):
		return nil
	case loose && d.isClosed(folder):
		return []string{pattern.Quote(f.Target)}
	default:
		return []string{naming.Pattern(f.Subject), pattern.Quote(f.Target)}
	}
}
