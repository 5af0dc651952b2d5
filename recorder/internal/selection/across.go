package selection

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder"
)

// A Cache spares a store's reader the checking of seals that it has seen before.
type Cache interface {
	// Entry lists a sealed file.
	Entry(path string, trust token.Trust) archive.Entry
	// Update is shown all the store's runs before any is chosen, and may correct them.
	Update(all []archive.Entry)
}

// ChooseAcross is Choose for the stores of several sites, taken as one. The first site
// says whom to trust. cacheOf may be nil.
func (r Request) ChooseAcross(sites []*recorder.Site, cacheOf func(*recorder.Site, token.Trust) Cache) (Chosen, error) {
	query, first, err := r.at(sites[0])
	if err != nil {
		return Chosen{}, err
	}
	var sources []source
	for _, site := range sites {
		if cacheOf == nil {
			sources = append(sources, siteSource(site, first.trust))
		} else {
			sources = append(sources, cachedSource(site, first.trust, cacheOf(site, first.trust)))
		}
	}
	chosen, err := query.choose(together(sources))
	chosen.site = sites[0]
	for _, from := range sources {
		chosen.noteRestored(from.restorer)
	}
	return chosen, err
}

// cachedSource lists a store once.
func cachedSource(site *recorder.Site, trust token.Trust, cache Cache) source {
	cached := *site
	cached.Store = site.Store.ListedBy(cache.Entry)
	from := siteSource(&cached, trust)
	listAfresh := from.list
	all, err := listAfresh("", trust)
	if err == nil {
		cache.Update(all)
	}
	from.list = listOf(all, err, listAfresh)
	return from
}

// A lister returns the runs whose ids start with prefix.
type lister = func(prefix string, trust token.Trust) ([]archive.Entry, error)

// listOf answers every listing from the result of the first.
func listOf(all []archive.Entry, err error, listAfresh lister) lister {
	return func(prefix string, trust token.Trust) (some []archive.Entry, _ error) {
		if prefix == "" {
			return all, err
		}
		for i := range all {
			if strings.HasPrefix(all[i].Run.Start.ID, prefix) {
				some = append(some, all[i])
			}
		}
		if some == nil { // it may be a segment that has just begun
			return listAfresh(prefix, trust)
		}
		return some, err
	}
}

func together(sources []source) source {
	if len(sources) == 1 {
		return sources[0]
	}
	list := func(prefix string, trust token.Trust) ([]archive.Entry, error) {
		each := make([][]archive.Entry, len(sources))
		for i, from := range sources {
			var err error
			if each[i], err = from.list(prefix, trust); err != nil {
				return nil, err
			}
		}
		return slices.Concat(each...), nil
	}
	pruned := func(series, host string, trust token.Trust) (through int) {
		for _, from := range sources {
			through = max(through, from.pruned(series, host, trust))
		}
		return through
	}
	return source{list: list, trust: sources[0].trust, pruned: pruned}
}

// IsSeriesName reports whether a name chooses all the segments of a series.
func IsSeriesName(name string) bool { return strings.HasPrefix(name, seriesPrefix) }
