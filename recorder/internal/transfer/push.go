package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// Pushed says what became of the runs that were sent to a hub. Its lists hold their ids.
type Pushed struct {
	Status  status.Status `json:"status"`
	Pushed  []string      `json:"pushed"`
	Present []string      `json:"present"`
	// Failed lists the runs that were damaged or refused, and Live those still being recorded.
	Failed []string `json:"failed"`
	Live   []string `json:"live"`
	// Expired lists those that the hub has deleted under its retention, and does not want back.
	Expired []string `json:"expired"`
	// Mended and Lost list runs that the hub had acknowledged and no longer had. The former were sent again, and are in Pushed too.
	// The latter could not be.
	Mended []string `json:"mended"`
	Lost   []string `json:"lost"`
	// Frames counts the frames that were sent.
	Frames uint64 `json:"frames"`
	// Refused means that the hub would not take one of the runs.
	Refused bool `json:"-"`
}

// Progress starts to show how far one run has got.
type Progress func(title string) (update func(held, total uint64), done func())

// Push sends the hub what it lacks of each run, and any other that it has lost. It returns an
// error only if the rest would fail too. The hub must have been connected.
func (h *Hub) Push(chosen selection.Chosen, progress Progress) (Pushed, error) {
	var p Pushed
	if err := h.mend(&p, progress); err != nil {
		return p, err
	}
	say, owed := h.Say, false
	for i, run := range chosen.Stored {
		id := run.Start.ID
		if slices.Contains(p.Mended, id) {
			continue
		}
		if run.State == event.Live {
			say("run %s was not pushed; it is %s", id, selection.Flaw(run))
			p.Live = append(p.Live, id)
			owed = owed || chosen.Named && !chosen.FollowsSurvivors(id)
			continue
		}
		if run.State != event.Damaged && run.Problem != "" {
			say("run %s is %s", id, selection.Flaw(run))
		}
		title := fmt.Sprintf("%s (%d/%d)", id, i+1, len(chosen.Stored))
		update, done := progress(title)
		result, err := send(h.client, chosen.Entries[i], update)
		done()
		p.Frames += result.Frames
		switch refused := errors.Is(err, hub.ErrRefused); {
		case refused, errors.Is(err, hub.ErrDamaged):
			say("run %s was not pushed: %v", id, err)
			p.Failed = append(p.Failed, id)
			p.Refused = p.Refused || refused
		case err != nil:
			return p, fmt.Errorf("run %s: %w\nrepeat the command to go on where this stopped", id, err)
		case result.Expired:
			p.Expired = append(p.Expired, id)
		case result.New:
			h.receipts.note(id)
			say("pushed %s: %s", title, render.Count(run.Count, "event"))
			p.Pushed = append(p.Pushed, id)
		default:
			h.receipts.note(id)
			p.Present = append(p.Present, id)
		}
	}
	// A live run is left for the next push, unless it was asked for by name.
	leftBehind := len(p.Failed)+len(p.Lost) > 0 || owed
	p.Status = status.Pass
	if leftBehind || len(p.Pushed)+len(p.Present)+len(p.Expired) == 0 || chosen.Missing != "" {
		p.Status = status.Inconclusive
	}
	return p, nil
}

// mend sends again what the hub has acknowledged and lost, whichever runs were chosen.
func (h *Hub) mend(p *Pushed, progress Progress) error {
	missing, err := h.receipts.missing(h.client)
	if err != nil || len(missing) == 0 {
		return err
	}
	h.Say("the hub lacks %s that it had acknowledged: it was restored from an old backup, or is damaged; tell its operator", render.Count(len(missing), "run"))
	for _, id := range missing {
		if sealed, _ := h.receipts.store.Has(id); !sealed {
			h.Say("run %s is no longer in this store either; push it from an export, if you have one", id)
			h.receipts.noteLost(id)
			p.Lost = append(p.Lost, id)
			continue
		}
		update, done := progress(id)
		result, err := h.client.Push(context.Background(), archive.Open(h.receipts.store.Path(id)), update)
		done()
		p.Frames += result.Frames
		switch refused := errors.Is(err, hub.ErrRefused); {
		case refused, errors.Is(err, hub.ErrDamaged):
			h.Say("run %s could not be sent again: %v", id, err)
			p.Lost, p.Refused = append(p.Lost, id), p.Refused || refused
		case err != nil:
			return fmt.Errorf("run %s: %w\nrepeat the command to go on where this stopped", id, err)
		default:
			p.Pushed, p.Mended = append(p.Pushed, id), append(p.Mended, id)
		}
	}
	return nil
}

func send(client *hub.Client, entry archive.Entry, progress func(held, total uint64)) (hub.Pushed, error) {
	file, err := entry.Open()
	if err != nil {
		return hub.Pushed{}, fmt.Errorf("%w: %w", hub.ErrDamaged, err)
	}
	return client.Push(context.Background(), file, progress)
}

func (p Pushed) String() string {
	text := fmt.Sprintf("pushed %s (%s); %d already on the hub", render.Count(len(p.Pushed), "run"), render.Count(p.Frames, "frame"), len(p.Present))
	if len(p.Expired) > 0 {
		text += fmt.Sprintf("; %d expired there", len(p.Expired))
	}
	if len(p.Mended)+len(p.Lost) > 0 {
		text += fmt.Sprintf("; mended %d of %d that it had lost", len(p.Mended), len(p.Mended)+len(p.Lost))
	}
	if left := len(p.Failed) + len(p.Live); left > 0 {
		text += fmt.Sprintf("; %d not pushed", left)
	}
	return text
}

// Exportable returns the chosen runs' files. If a run is live, damaged or
// missing it returns none, since the rest might pass without it.
func Exportable(chosen selection.Chosen, say Say) ([]*archive.File, error) {
	var files []*archive.File
	whole := chosen.Missing == ""
	for i, run := range chosen.Stored {
		isLive := run.State == event.Live
		switch id := run.Start.ID; {
		case isLive && chosen.FollowsSurvivors(id):
			// The segment before it names the survivors, and cannot pass while they matter.
			say("left out %s, which is still recording what a command left running", id)
			continue
		case isLive && run.Series() != "":
			say("segment %s is still being recorded; --sealed exports those before it", id)
			whole = false
			continue
		case isLive, run.State == event.Damaged, run.Problem != "":
			say("run %s is %s", id, selection.Flaw(run))
			whole = false
			continue
		}
		file, err := chosen.Entries[i].Open()
		if err != nil {
			return nil, fmt.Errorf("run %s: %w", run.Start.ID, err)
		}
		files = append(files, file)
	}
	if !whole {
		return nil, nil
	}
	return files, nil
}
