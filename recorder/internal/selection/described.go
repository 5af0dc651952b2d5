package selection

import (
	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder"
)

// ChooseDescribed is Choose, where describe is first shown all the runs and may add to what was listed of them.
func (r Request) ChooseDescribed(site *recorder.Site, describe func(all []archive.Entry, trust token.Trust) error) (Chosen, error) {
	query, from, err := r.at(site)
	if err != nil {
		return Chosen{}, err
	}
	all, err := from.list("", from.trust)
	if err == nil {
		err = describe(all, from.trust)
	}
	if err != nil {
		return Chosen{}, err
	}
	from.list = listOf(all, nil, from.list)
	chosen, err := query.choose(from)
	chosen.site = site
	return chosen, err
}
