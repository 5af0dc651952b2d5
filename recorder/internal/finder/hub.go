package finder

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// A Remote is a search of the Request's hub. The hub's index rules runs out. The others are
// fetched, checked against their seals and read here, so no match rests on the hub's word.
type Remote struct {
	Site    *recorder.Site
	Request selection.Request
	// Address names the hub in the result.
	Address string
	Say     func(format string, args ...any)
}

const (
	// fewRuns are fetched sooner than a hub is waited for.
	fewRuns = 20
	// A hub that is indexing is asked again this often, for as long as its backlog keeps shrinking.
	backlogInterval = time.Second
	backlogPatience = 30 * time.Second
)

// Search also returns the runs that were chosen.
func (r Remote) Search(q *search.Query) (search.Result, selection.Chosen, error) {
	ruledOut := map[string]*search.Coverage{}
	chosen, err := r.Request.ChooseDescribed(r.Site, func(all []archive.Entry, trust token.Trust) error {
		loadInTurn(all)
		if namesFew(r.Request) {
			return nil
		}
		answer, err := r.ask(q.Question)
		if hub.IsUnknownRequest(err) {
			r.Say("this hub has no search index, so its runs are fetched and read here; upgrade acrec on the hub")
			return nil
		}
		if err != nil {
			return err
		}
		unindexed := 0
		for i := range all {
			switch indexed := answer.Describe(&all[i], trust); {
			case indexed == nil && all[i].Run.State != event.Live:
				unindexed++
			case indexed != nil && indexed.RuledOut:
				ruledOut[all[i].Run.File] = (*search.Coverage)(&indexed.Coverage)
			}
		}
		if unindexed > fewRuns {
			r.Say("the hub's search index lacks %d runs, which are fetched instead; the hub's log may say why", unindexed)
		}
		return nil
	})
	if err != nil {
		return search.Result{}, chosen, err
	}
	result := readOthers(q, chosen, func(run *event.Run) *search.Coverage { return ruledOut[run.File] })
	result.Searched.Places = []string{r.Address}
	return result, chosen, nil
}

// ask waits for a hub that has many runs to index, as after an upgrade.
func (r Remote) ask(question search.Question) (*hub.IndexAnswer, error) {
	least, shrank := 0, time.Now()
	for {
		answer, err := r.Request.Hub.Search(context.Background(), hubQuestion{search.TermsVersion, question})
		if err != nil || answer.Backlog <= fewRuns {
			return answer, err
		}
		if least == 0 {
			r.Say("waiting for the hub to index %d runs; later searches will be quick", answer.Backlog)
		}
		if least == 0 || answer.Backlog < least {
			least, shrank = answer.Backlog, time.Now()
		}
		if time.Since(shrank) > backlogPatience {
			return answer, nil
		}
		time.Sleep(backlogInterval)
	}
}

// loadInTurn lets several goroutines load runs over one connection, and fetches each only once.
func loadInTurn(entries []archive.Entry) {
	var connection sync.Mutex
	for i := range entries {
		load := entries[i].Load
		entries[i].Load = sync.OnceValue(func() event.Run {
			connection.Lock()
			defer connection.Unlock()
			return load()
		})
	}
}

// namesFew reports whether a request names single runs. Those are read sooner than an index is.
func namesFew(r selection.Request) bool {
	return len(r.Names) > 0 && !slices.ContainsFunc(r.Names, selection.IsSeriesName)
}
