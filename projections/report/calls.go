package report

import (
	"github.com/acrec/acrec/projections/claims"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// A call is one claim of the log with what it really did, or something that the log left out.
type call struct {
	// Seq is that of its first event. The rows that belong to it have that as their Claim.
	Seq    uint64 `json:"seq"`
	Name   string `json:"name,omitempty"`
	What   string `json:"what"`
	Said   string `json:"said,omitempty"`
	Kernel string `json:"kernel"`
	// Wrong means that the log and the kernel disagree, and Discrepancies say how, if What does not.
	Wrong         bool     `json:"wrong,omitempty"`
	Discrepancies []string `json:"discrepancies,omitempty"`
	Ambiguous     string   `json:"ambiguous,omitempty"`
	Effects       []string `json:"effects,omitempty"`
}

// chooseCalls pins the first event of each call that the page will list, and counts the others.
func (r *run) chooseCalls(most int) (omitted int) {
	chosen, omitted := r.accountant.Choose(most)
	for _, a := range chosen {
		r.pin(a.Events, 1)
	}
	return omitted
}

// calls takes the chosen calls as `project claims` words them.
func (r *run) calls() (calls []call) {
	for _, a := range r.accountant.Accounts() {
		calls = append(calls, callOf(a))
	}
	return calls
}

func callOf(a *claims.Account) call {
	isUnclaimed := a.Name == ""
	return call{
		Seq: a.Seq(), Name: plain(a.Name), What: plain(a.What), Said: a.Said, Kernel: a.Kernel, Ambiguous: plain(a.Ambiguous),
		Wrong: isUnclaimed || len(a.Discrepancies) > 0, Discrepancies: plainLines(a.Discrepancies), Effects: plainLines(a.Effects),
	}
}

// attribute ties each event to the claim that caused it, or to the command that the log left out.
func (t *trace) attribute(from *run) {
	log := from.log
	if len(log.Logs) == 0 {
		return
	}
	for i := range t.Events {
		r := &t.Events[i]
		origin := audit.Origin{Seq: r.Seq, Time: from.serverTimes[r.Seq], Program: r.program}
		if cause := log.Cause(origin); cause != nil {
			r.belongTo(cause)
		} else if unlogged := log.Unlogged(origin); unlogged != nil {
			r.Claim = unlogged.Events[0]
		}
	}
	for _, claim := range log.Claims {
		for _, seq := range claim.Events {
			if r := t.find(seq); r != nil {
				r.belongTo(claim)
				r.Kernel = claim.Kernel.String()
			}
		}
	}
}

func (r *row) belongTo(c *audit.Claim) {
	r.Claim, r.Call, r.Ambiguous = c.Events[0], plain(c.ID()), c.Ambiguous != ""
}
