// Package evidence is acrec's Go API: open recorded runs, range over their events,
// and judge them by a policy. It finds the project, the store, the trusted keys and
// the policy from the current folder, as the acrec command does, and gives the same answers.
//
// This package, and the names that docs/reference/go-api.md lists beside it, keep working in
// later releases. No other package of the module is meant for import.
package evidence

import (
	"cmp"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// A Query says which runs to open. The zero Query takes the stored runs of the
// checked-out code or, outside git, every stored run.
type Query struct {
	// Runs are ids or the starts of ids, "last", "series:ID", or the paths of run files and exports.
	Runs []string
	// All takes every stored run, of every commit, in place of Runs.
	All bool
	// Sealed leaves out what is still being recorded, such as the newest segment of a service.
	Sealed bool
	// Labels keeps only the runs that have all of these labels.
	Labels map[string]string
	// Store is the folder of stored runs. The default is $ACREC_STORE, or else the project's own.
	Store string
	// Trust lists signers beyond this machine's key and those in acrec.yaml. Each
	// is a public key, a file of public keys, or "any".
	Trust []string
}

// A Set is the runs that a Query chose.
type Set struct {
	site   *recorder.Site
	chosen selection.Chosen
}

// Open finds runs, and checks each against its seal. A run that is damaged, unfinished
// or untrusted is no error: its events end with a gap, so it cannot pass. Open writes
// nothing to the store, and a Set needs no closing.
func Open(q Query) (*Set, error) {
	site, err := recorder.OpenSite(q.Store)
	if err != nil {
		return nil, err
	}
	query := selection.Query{Mode: selection.JudgeRuns, Names: q.Runs, Every: q.All, Sealed: q.Sealed, Labels: q.Labels}
	chosen, err := selection.Request{Query: query, Trust: q.Trust}.Choose(site)
	if err != nil {
		return nil, err
	}
	return &Set{site, chosen}, nil
}

// Runs returns the runs, oldest first, with consecutive segments joined into one. Their events
// are read from disk each time that they are ranged over, so a run of any length takes little memory.
func (s *Set) Runs() []event.Run { return s.chosen.Runs }

// JudgeOptions say what runs are judged by.
type JudgeOptions struct {
	// Policy is the path of a policy file, or "builtin". The default is a case's own
	// policy, then the project's acrec.policy.yaml, then the built-in one.
	Policy string
	// AsOf is the day on which waivers are judged. The default is today, in UTC.
	AsOf time.Time
}

// Judge holds the runs against a policy, as `acrec project compliance` does. It fails
// only if the policy cannot be read. A Set with no run is inconclusive.
func (s *Set) Judge(opts JudgeOptions) (compliance.Result, error) {
	policies, err := s.site.Policies(opts.Policy)
	if err != nil {
		return compliance.Result{}, err
	}
	return s.chosen.Compliance(compliance.Options{Policies: policies, AsOf: cmp.Or(opts.AsOf, time.Now().UTC())}), nil
}
