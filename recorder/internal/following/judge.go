package following

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/deliver"
)

// A Judge tells findings and gaps as they happen.
type Judge struct {
	session[judged]
	opts   compliance.Options
	sender *deliver.Sender
	// untold holds the notices since the last flush.
	untold []compliance.Notice
	// status is the worst of the recordings that have ended.
	status  status.Status
	unended map[*recordingJudge]bool

	// mu guards delivered, which lists the keys of Undelivered that can go.
	mu        sync.Mutex
	delivered []uint64
}

// judged is what a Judge remembers across a restart.
type judged struct {
	// Told holds, for each recording that has not ended, the notices that stand, by subjectOf.
	Told map[string]map[string]compliance.SavedNotice
	// Undelivered holds the notices that some receiver lacks, by their number. Sent counts all.
	Undelivered map[uint64]compliance.SavedNotice
	Sent        uint64
}

// NewJudge checks the request, and finds the follower's place.
func NewJudge(opts Options, by compliance.Options) (*Judge, error) {
	j := &Judge{opts: by, status: status.Pass, unended: map[*recordingJudge]bool{}}
	j.Options = opts
	j.notes = judged{Told: map[string]map[string]compliance.SavedNotice{}, Undelivered: map[uint64]compliance.SavedNotice{}}
	j.follower.Begin = func(run event.Run) follow.Listener { return j.begin(run) }
	return j, j.open()
}

// Run prints each notice and, if sender is not nil, sends it. It closes sender.
// The status is that of what it has followed, and is no pass while a run is unfinished.
func (j *Judge) Run(ctx context.Context, show func(compliance.Notice) error, sender *deliver.Sender) (Outcome, status.Status, error) {
	defer j.place.Close()
	j.sender = sender
	for _, number := range slices.Sorted(maps.Keys(j.notes.Undelivered)) {
		j.send(number)
	}
	var printErr error
	err := j.run(ctx, func() error {
		printErr = cmp.Or(printErr, j.flush(show))
		return printErr
	})
	if sender != nil {
		sender.Close()
		j.forgetDelivered()
	}
	if printErr == nil { // or the place would be past what was printed
		err = cmp.Or(err, j.leave())
	}
	for g := range j.unended {
		j.status = status.Worst(j.status, statusOf(g.told))
	}
	if !j.outcome.Whole {
		j.status = status.Worst(j.status, status.Inconclusive)
	}
	return j.outcome, j.status, err
}

// leave saves the place, unless runs were named and nothing is left to do for them.
func (j *Judge) leave() error {
	if n := len(j.notes.Undelivered); n > 0 {
		j.Say("notices that were not delivered (%d) are sent when this command is run again", n)
	} else if j.follower.Only != nil && j.outcome.Whole {
		return j.place.Forget()
	}
	return j.save()
}

func (j *Judge) flush(show func(compliance.Notice) error) error {
	notices := j.untold
	j.untold = nil
	for _, n := range notices {
		if err := show(n); err != nil {
			return err
		}
		if j.sender != nil {
			j.notes.Sent++
			j.notes.Undelivered[j.notes.Sent] = n.Save()
			j.send(j.notes.Sent)
		}
	}
	j.forgetDelivered()
	return nil
}

func (j *Judge) send(number uint64) {
	j.sender.Send(j.notes.Undelivered[number].Restore(), func(delivered bool) {
		j.mu.Lock()
		defer j.mu.Unlock()
		if delivered {
			j.delivered = append(j.delivered, number)
		}
	})
}

func (j *Judge) forgetDelivered() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, number := range j.delivered {
		delete(j.notes.Undelivered, number)
		j.changed = true
	}
	j.delivered = nil
}

// subjectOf is the same for a notice and its withdrawal, and for the notices of two readings of one recording.
func subjectOf(n compliance.Notice) string {
	if n.Finding != nil {
		return fmt.Sprint(n.Finding.ID, n.Finding.Attempt)
	}
	return fmt.Sprint(n.Gap.Kind, " ", n.Gap.Reason)
}

func statusOf(told map[string]compliance.SavedNotice) status.Status {
	worst := status.Pass
	for _, saved := range told {
		if saved.Notice.Finding != nil {
			return status.Fail
		}
		worst = status.Inconclusive
	}
	return worst
}
