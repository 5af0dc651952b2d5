package selection

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder"
)

// A Request is a Query as a user gives it. The site supplies its Commit and Checkout.
type Request struct {
	Query
	// Rev is a git revision, such as HEAD~1.
	Rev string
	// Trust lists further signers, as recorder.Site.Trust takes them.
	Trust []string
	// Hub, if not nil, is read in place of the store.
	Hub *hub.Client
}

// Choose returns the runs that a command is to work on.
func (r Request) Choose(site *recorder.Site) (Chosen, error) {
	query, source, err := r.at(site)
	if err != nil {
		return Chosen{}, err
	}
	chosen, err := query.choose(source)
	chosen.site = site
	return chosen, err
}

// Follow shows a hub's events as they arrive: those of the runs named until they
// end, or else those of every live and later run. When ctx ends it is no error.
func (r Request) Follow(ctx context.Context, site *recorder.Site, show func(*event.Run, []event.Event) error) (ended Chosen, err error) {
	query, source, err := r.at(site)
	if err != nil {
		return ended, err
	}
	follower := hub.Follower{Client: r.Hub, Trust: source.trust, Show: show}
	if len(r.Names) == 0 {
		err = follower.All(ctx, query.filter)
	} else if ended, err = query.list(source); err == nil {
		if slices.ContainsFunc(ended.Entries, func(e archive.Entry) bool { return !hub.Holds(e.Run) }) {
			return ended, errors.New("--follow takes runs on the hub, not files")
		}
		ended.Runs, err = follower.These(ctx, ended.Entries)
	}
	if ctx.Err() != nil {
		return ended, nil
	}
	return ended, err
}

func (r Request) at(site *recorder.Site) (Query, source, error) {
	query := r.Query
	if query.Every && len(query.Names) > 0 {
		return query, source{}, errors.New("give --all, or name runs, but not both")
	}
	if r.Rev != "" {
		query.Commit = cmp.Or(runner.ResolveRevision(site.Project, r.Rev), strings.ToLower(r.Rev))
	}
	if query.usesCheckout() {
		query.Checkout, query.Project = site.Revision(), site.Project
		if query.Checkout.Content == "" {
			query.gitErr = runner.CheckGit(site.Project)
		}
	}
	trust, err := site.Trust(r.Trust)
	from := storeSource(site.Store, trust)
	if r.Hub != nil {
		from = source{trust: trust}
		from.list = func(prefix string, trust token.Trust) ([]archive.Entry, error) {
			return r.Hub.List(context.Background(), prefix, trust)
		}
	}
	return query, from, err
}
