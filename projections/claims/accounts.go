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

// An Accountant gives some accounts of a run that is read twice for another purpose.
// Call Choose after the first reading, See during the second, and then Accounts.
type Accountant struct {
	printer  printer
	gatherer *gatherer
	// chosen holds the account of each chosen claim or discrepancy.
	chosen   map[any]*Account
	accounts []*Account
	mayCount func(seq uint64) bool
}

// Follow subscribes to the first reading, whose log must be followed already.
func Follow(m *model.Model, log *audit.Audit) *Accountant {
	return &Accountant{printer: printer{listing: &listing{model: m, audit: log, classifier: activity.NewClassifier(m)}}}
}

// Choose takes at most so many accounts, as yet without effects, and counts the rest.
// What the log left out or got wrong comes first, then what is in doubt.
func (a *Accountant) Choose(most int) (chosen []*Account, omitted int) {
	log := a.printer.audit
	a.gatherer, a.chosen = a.printer.newGatherer(false), map[any]*Account{}
	choose := func(cause any, describe func() Account) {
		if len(a.accounts) == most {
			omitted++
			return
		}
		a.chosen[cause] = new(describe())
		a.accounts = append(a.accounts, a.chosen[cause])
	}
	wrong := map[*audit.Claim][]string{}
	for _, d := range log.Discrepancies {
		if d.Claim != nil {
			wrong[d.Claim] = append(wrong[d.Claim], d.Message)
		} else {
			choose(d, func() Account { return Account{Events: d.Events, What: d.Message, Kernel: string(d.Rule)} })
		}
	}
	var disputed, doubted, others []*audit.Claim
	for _, c := range log.Claims {
		switch {
		case wrong[c] != nil:
			disputed = append(disputed, c)
		case c.Ambiguous != "", c.Kernel >= audit.Doubtful:
			doubted = append(doubted, c)
		default:
			others = append(others, c)
		}
	}
	for _, c := range slices.Concat(disputed, doubted, others) {
		choose(c, func() Account {
			return Account{
				Events: c.Events, Name: c.Name(), What: a.printer.what(c), Said: said(c), Kernel: c.Kernel.String(),
				Ambiguous: c.Ambiguous, Discrepancies: wrong[c],
			}
		})
	}
	slices.SortStableFunc(a.accounts, func(x, y *Account) int { return cmp.Compare(x.Seq(), y.Seq()) })
	a.mayCount = log.Sieve(func(c *audit.Claim) bool { return a.chosen[c] != nil })
	return a.accounts, omitted
}

// See takes a step of the second reading. Its origin has the time that the first reading gave it.
func (a *Accountant) See(m *model.Model, s *model.Step, at audit.Origin) {
	if !a.mayCount(s.Seq) {
		return
	}
	if cause := causeOf(s, at, a.printer.audit); cause != nil && a.chosen[cause] != nil {
		a.gatherer.add(m, s, cause)
	}
}

// Accounts returns the chosen accounts with their effects, in the order of the run.
func (a *Accountant) Accounts() []*Account {
	for cause, account := range a.chosen {
		claim, _ := cause.(*audit.Claim)
		account.Effects = a.printer.fold(*a.gatherer.list(cause), claim)
	}
	return a.accounts
}

// Seq is that of its first event, or 0.
func (a *Account) Seq() uint64 {
	if len(a.Events) == 0 {
		return 0
	}
	return a.Events[0]
}
