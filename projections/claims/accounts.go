package claims

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// An Account is one claim, or one thing that the log left out, in the words of
// Document. It is for the report, and holds recorded text.
type Account struct {
	// Events holds the seq of each of a claim's records, or else of the events that the log left out.
	Events []uint64
	// Name finds the claim in its log, What is the call, and Said how the log says that it ended.
	Name, What, Said string
	// Kernel is the kernel's answer to a claim, or else the rule of the discrepancy.
	Kernel    string
	Ambiguous string
	// Discrepancies say how the log is wrong here.
	Discrepancies []string
	Effects       []string
}

// An Accountant gives the accounts of a run that is read for another purpose too.
type Accountant struct{ printer }

// Follow subscribes to a model, whose log must be followed already.
func Follow(m *model.Model, log *audit.Audit) *Accountant {
	return &Accountant{printer{listing: &listing{model: m, audit: log, classifier: activity.NewClassifier(m)}}}
}

// Accounts returns at most so many, in the order of the run, and counts the rest. Those that
// are wrong are kept first, then those in doubt. The model must be finished.
func (a *Accountant) Accounts(most int) (accounts []Account, omitted int) {
	a.effects = a.gatherEffects(false)
	wrong := map[*audit.Claim][]string{}
	for _, d := range a.audit.Discrepancies {
		switch {
		case d.Claim != nil:
			wrong[d.Claim] = append(wrong[d.Claim], d.Message)
		case len(accounts) < most:
			accounts = append(accounts, Account{Events: d.Events, What: d.Message, Kernel: string(d.Rule), Effects: a.fold(*a.effects.list(d), nil)})
		default:
			omitted++
		}
	}
	var disputed, doubted, others []*audit.Claim
	for _, c := range a.audit.Claims {
		switch {
		case wrong[c] != nil:
			disputed = append(disputed, c)
		case c.Ambiguous != "", c.Kernel >= audit.Doubtful:
			doubted = append(doubted, c)
		default:
			others = append(others, c)
		}
	}
	all := slices.Concat(disputed, doubted, others)
	kept := all[:min(len(all), most-len(accounts))]
	for _, c := range kept {
		accounts = append(accounts, Account{
			Events: c.Events, Name: c.Name(), What: a.what(c), Said: said(c), Kernel: c.Kernel.String(),
			Ambiguous: c.Ambiguous, Discrepancies: wrong[c], Effects: a.fold(*a.effects.list(c), c),
		})
	}
	slices.SortStableFunc(accounts, func(x, y Account) int { return cmp.Compare(x.Seq(), y.Seq()) })
	return accounts, omitted + len(all) - len(kept)
}

// Seq is that of its first event, or 0.
func (a *Account) Seq() uint64 {
	if len(a.Events) == 0 {
		return 0
	}
	return a.Events[0]
}
