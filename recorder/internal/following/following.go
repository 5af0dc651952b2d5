// Package following judges or replays the runs of a store or a hub while they are recorded,
// and keeps its place, so that after a restart it tells what happened meanwhile.
package following

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// savePause is the least time between two savings of the place. A follower that is killed repeats what it told in that time.
const savePause = 200 * time.Millisecond

// Options say what to follow.
type Options struct {
	Site    *recorder.Site
	Request selection.Request
	// Purpose holds what else tells this follower from others, such as its hub and its policy.
	// One with the same purpose and request goes on where it stopped. If it is nil, no place is kept.
	Purpose []any
	// FromNow forgets that place.
	FromNow bool
	// Ready is called once no new run can be missed.
	Ready func()
	Say   func(format string, args ...any)
}

// An Outcome says how far the following came.
type Outcome struct {
	// Runs names what was read to its end, if runs were named.
	Runs []string
	// Whole means that no recording was left unfinished, or lacks a segment at its end.
	Whole bool
}

// A session is one following. N is what it remembers across a restart.
type session[N any] struct {
	Options
	follower follow.Follower
	// place is the follower's Progress, unless runs are named. Those are read from their start each time, and only the notes are kept.
	place   *follow.Progress
	notes   N
	changed bool
	saved   time.Time
	outcome Outcome
}

func (s *session[N]) open() error {
	s.outcome.Whole, s.follower.Say, s.follower.Progress = true, s.Say, new(follow.Progress)
	s.place, s.follower.Ready = s.follower.Progress, s.Ready
	named, err := s.Request.Follow(s.Site, &s.follower)
	if err != nil || s.Purpose == nil {
		return err
	}
	folder := recorder.StateFolder()
	if folder == "" {
		s.Say("HOME is not set, so this follower cannot keep its place for a restart")
		return nil
	}
	progress, err := follow.OpenProgress(filepath.Join(folder, "followers", s.name(named)), s.FromNow, &s.notes)
	switch {
	case errors.Is(err, follow.ErrInUse):
		s.Say("%v, so this one keeps no place for a restart", err)
		return nil
	case err != nil:
		return fmt.Errorf("cannot keep this follower's place: %w", err)
	case progress.IsResumed():
		s.Say("going on from where this command last stopped; --from-now skips what happened since")
	}
	if s.place = progress; s.follower.Only == nil {
		s.follower.Progress = progress
	}
	return nil
}

// name is the same for the same command. It leaves out times, since an age gives another each time.
func (s *session[N]) name(named []event.Run) string {
	recordings := map[string]bool{}
	for i := range named {
		recordings[recordingOf(&named[i])] = true
	}
	r := s.Request
	store := s.Site.Store.Dir()
	if r.Hub != nil {
		store = ""
	}
	text, _ := json.Marshal([]any{ // these are plain values
		s.Purpose, store, r.Case.String(), r.Labels, r.Host, r.Rev, s.follower.Past, slices.Sorted(maps.Keys(recordings)),
	})
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// run follows until ctx ends, which is no error. flush writes out what has been told, before that is saved as told.
func (s *session[N]) run(ctx context.Context, flush func() error) error {
	s.follower.Rest = func() error {
		if err := flush(); err != nil || time.Since(s.saved) < savePause {
			return err
		}
		return s.save()
	}
	err := s.follower.Run(ctx)
	if stoppedEarly := err != nil && s.follower.Only != nil; stoppedEarly || s.follower.Unfinished() > 0 {
		s.outcome.Whole = false
	}
	if ctx.Err() != nil {
		err = nil
	}
	return cmp.Or(err, flush())
}

func (s *session[N]) save() error {
	if !s.changed && !s.place.HasUnsaved() {
		return nil
	}
	if err := s.place.Save(s.notes); err != nil {
		return fmt.Errorf("cannot keep this follower's place: %w", err)
	}
	s.changed, s.saved = false, time.Now()
	return nil
}

// sealed notes that a segment has been read to its end.
func (s *session[N]) sealed(run *event.Run) {
	if s.follower.Only == nil {
		return
	}
	name, series := run.Start.ID, selection.SeriesName(run)
	isFromItsStart := run.Series() == name || slices.Contains(s.outcome.Runs, series)
	if run.Series() != "" && (isFromItsStart || s.Request.NamesWholeSeries()) {
		name = series
	}
	if !slices.Contains(s.outcome.Runs, name) {
		s.outcome.Runs = append(s.outcome.Runs, name)
	}
}

// ended notes that a recording has been read as far as it can be.
func (s *session[N]) ended(goesOn bool) {
	s.changed = true
	if goesOn && s.follower.Only != nil {
		s.outcome.Whole = false
	}
}

// recordingOf gives all the segments of a series one name.
func recordingOf(run *event.Run) string { return run.Start.Host + "/" + archive.Place(run).Series }
