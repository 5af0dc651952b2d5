package hub

import (
	"cmp"
	"context"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/guard/token"
)

type (
	// Indexed is what a hub's index says of one run.
	Indexed = wire.Indexed
	// Coverage is what such a run may lack.
	Coverage = wire.Coverage
)

// An IndexAnswer is a hub's word on which of its runs are worth reading for a question.
type IndexAnswer struct {
	// Backlog counts the sealed runs that the hub is still going to index.
	Backlog int

	client *Client
	runs   map[wire.Name]indexedRun
}

type indexedRun struct {
	*Indexed
	wire.IndexedToken
}

// Search puts a question to the hub's Index.
func (c *Client) Search(ctx context.Context, question any) (*IndexAnswer, error) {
	encoded, err := wire.Encode(question)
	if err != nil {
		return nil, err
	}
	answer := &IndexAnswer{client: c, runs: map[wire.Name]indexedRun{}}
	for reply := (wire.Reply{More: true}); reply.More; {
		if reply, err = c.call(ctx, wire.Request{Verb: wire.Search, Question: encoded, Cursor: reply.Cursor}); err != nil {
			return nil, err
		}
		page := &reply.Index
		for i, run := range page.Runs {
			if run.Token >= 0 && run.Token < len(page.Tokens) {
				answer.runs[run.Run] = indexedRun{&page.Runs[i], page.Tokens[run.Token]}
			}
		}
		answer.Backlog = page.Backlog
	}
	return answer, nil
}

// Describe adds to a listed run what its seal would say, so that it need not be fetched.
// It returns nil for a run that the index lacks. Trust is as for List.
func (a *IndexAnswer) Describe(e *archive.Entry, trust token.Trust) *Indexed {
	run := &e.Run
	found, ok := a.runs[wire.Name{Host: run.Start.Host, ID: run.Start.ID}]
	if !ok || run.State == event.Live {
		return nil
	}
	d := download{client: a.client, record: wire.Record{Token: found.IndexedToken.Token, Revoked: found.Revoked}}
	run.Signer, run.Head, run.Count = found.Signer, found.Head, found.Count
	run.Trusted = d.trust(trust)(token.PublicKey(run.Signer), run.Start.Host)
	if found.Ended != 0 {
		end := *cmp.Or(run.End, &event.RunEnd{})
		end.Time, run.End = found.Ended, &end
	}
	return found.Indexed
}
