package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// Pushed says what became of the runs that were sent to a hub.
type Pushed struct {
	Status  status.Status `json:"status"`
	Pushed  []string      `json:"pushed"`
	Present []string      `json:"present"`
	// Failed lists the runs that were damaged or refused, and Live those still being recorded.
	Failed []string `json:"failed"`
	Live   []string `json:"live"`
	Frames uint64   `json:"frames"`
	// Refused means that the hub would not take one of the runs.
	Refused bool `json:"-"`
}

// Progress starts to show how far one run has got.
type Progress func(title string) (update func(held, total uint64), done func())

// Push sends the hub what it lacks of each run. It returns an error only if the rest would fail too.
func Push(client *hub.Client, chosen selection.Chosen, say Say, progress Progress) (Pushed, error) {
	var p Pushed
	owed := false
	for i, run := range chosen.Stored {
		id := run.Start.ID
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
		result, err := send(client, chosen.Entries[i], update)
		done()
		p.Frames += result.Frames
		switch refused := errors.Is(err, hub.ErrRefused); {
		case refused, errors.Is(err, hub.ErrDamaged):
			say("run %s was not pushed: %v", id, err)
			p.Failed = append(p.Failed, id)
			p.Refused = p.Refused || refused
		case err != nil:
			return p, fmt.Errorf("run %s: %w\nrepeat the command to go on where this stopped", id, err)
		case result.New:
			say("pushed %s: %s", title, render.Count(run.Count, "event"))
			p.Pushed = append(p.Pushed, id)
		default:
			p.Present = append(p.Present, id)
		}
	}
	// A live run is left for the next push, unless it was asked for by name.
	leftBehind := len(p.Failed) > 0 || owed
	p.Status = status.Pass
	if leftBehind || len(p.Pushed)+len(p.Present) == 0 || chosen.Missing != "" {
		p.Status = status.Inconclusive
	}
	return p, nil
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
