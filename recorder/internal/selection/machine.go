package selection

import (
	"context"
	"errors"
	"fmt"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder/daemon/folder"
)

// machineSource is all the users' stores in the daemon's folder, as one.
func machineSource(daemon folder.Folder, like *store.Store, trust token.Trust) source {
	list := func(prefix string, trust token.Trust) (all []archive.Entry, err error) {
		stores, err := daemon.Stores()
		for _, s := range stores {
			entries, failure := s.ListedLike(like).List(prefix, trust)
			all, err = append(all, entries...), errors.Join(err, failure)
		}
		return all, err
	}
	pruned := func(series, host string, trust token.Trust) (through int) {
		for _, uid := range daemon.Users() {
			through = max(through, daemon.Whole(uid).Pruned(series, host, trust))
		}
		return through
	}
	return source{list: list, trust: trust, pruned: pruned}
}

// A machineFollower follows those stores, and the ones that appear later.
type machineFollower struct {
	daemon  folder.Folder
	trust   token.Trust
	sources map[string]follow.Source
}

func (*machineFollower) Key(_, id string) string { return id }

func (m *machineFollower) Scan(ctx context.Context) (all []follow.Listed, err error) {
	stores, err := m.daemon.Stores()
	for _, s := range stores {
		if m.sources[s.Dir()] == nil {
			m.sources[s.Dir()] = s.Source(m.trust, onlyTheDaemonSeals)
		}
		found, failure := m.sources[s.Dir()].Scan(ctx)
		all, err = append(all, found...), errors.Join(err, failure)
	}
	return all, err
}

func onlyTheDaemonSeals() (token.Key, error) {
	return token.Key{}, errors.New("only the daemon seals its runs")
}

func errDaemonsFolder(daemon folder.Folder) error {
	return fmt.Errorf("%s is the daemon's folder, whose runs go by its --max-age and --max-size", daemon)
}
