package selection

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/daemon/folder"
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
	chosen.noteRestored(source.restorer)
	return chosen, err
}

// noteRestored takes a restorer that may be nil.
func (c *Chosen) noteRestored(held *restorer) {
	if held == nil {
		return
	}
	if c.Restored = append(c.Restored, held.restored...); len(held.pruned) > 0 && !c.Named {
		c.LeftOut.add(prunedButHeld, len(held.pruned))
	}
}

// Follow sets a follower to the runs that are named or else to the live and later ones that fit, at any commit.
// A time, a revision or --all adds the past runs that fit.
func (r Request) Follow(site *recorder.Site, f *follow.Follower) (named []event.Run, err error) {
	r.Mode = All
	query, source, err := r.at(site)
	switch {
	case err != nil:
		return nil, err
	case query.Sealed:
		return nil, errors.New("--follow takes live runs, so it does not go with --sealed")
	case len(query.Require) > 0 && len(query.Names) == 0:
		return nil, errors.New("with --follow, --require needs runs to be named, as more may always come")
	}
	// This machine's key is made by its first recording, which may come after the follower has started.
	trust := func(signer token.PublicKey, host string) bool {
		if source.trust(signer, host) {
			return true
		}
		now, err := site.Trust(r.Trust)
		return err == nil && now(signer, host)
	}
	daemon := folder.Around(site.Store.Dir())
	switch {
	case r.Hub != nil:
		f.Source = r.Hub.Source(trust)
	case string(daemon) == site.Store.Dir():
		f.Source = &machineFollower{daemon, trust, map[string]follow.Source{}}
	case daemon != "":
		f.Source = site.Store.Source(trust, onlyTheDaemonSeals)
	default:
		f.Source = site.Store.Source(trust, site.Key)
	}
	if f.Past = !query.isBare(); f.Past && len(query.Names) == 0 {
		if err := source.restoreAll(); err != nil {
			return nil, err
		}
	}
	f.Choose = func(run *event.Run) bool { return f.Only != nil || query.whyNot(run) == "" }
	if len(query.Names) == 0 {
		return nil, nil
	}
	listed, err := query.list(source)
	f.Only = map[string]bool{}
	named = runsOf(listed.Entries)
	for _, run := range named {
		isDaemons := daemon != "" && strings.HasPrefix(run.File, site.Store.Dir()+"/")
		isStoresFile := run.File == "" || run.File == site.Store.Path(run.Start.ID)
		inStore := r.Hub == nil && (isStoresFile || isDaemons)
		if !inStore && !hub.Holds(run) {
			return nil, errors.New("--follow takes runs in the store or on the hub, not files")
		}
		f.Only[f.Source.Key(run.Start.Host, run.Start.ID)] = true
	}
	return named, err
}

// SeriesName returns the name that chooses all the segments of a run's series.
func SeriesName(run *event.Run) string { return seriesPrefix + run.Series() }

// NamesWholeSeries reports whether the query's names ask for all the segments of their series.
func (q Query) NamesWholeSeries() bool {
	return !slices.ContainsFunc(q.Names, func(name string) bool { return name != "last" && !strings.HasPrefix(name, seriesPrefix) })
}

func (r Request) at(site *recorder.Site) (Query, source, error) {
	query := r.Query
	query.nesting = site.Nesting() // first, so that an outer recording knows whose git runs next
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
	from := siteSource(site, trust)
	if r.Hub != nil {
		from = hubSource(r.Hub, trust)
	}
	return query, from, err
}
