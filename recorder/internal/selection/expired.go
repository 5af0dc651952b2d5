package selection

import (
	"context"
	"errors"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/guard/token"
)

// hubSource is a hub's runs, with its record of those that have expired.
func hubSource(client *hub.Client, trust token.Trust) source {
	return source{
		trust: trust, hub: client,
		list: func(prefix string, trust token.Trust) ([]archive.Entry, error) {
			return client.List(context.Background(), prefix, trust)
		},
		pruned: func(series, host string, _ token.Trust) int { return client.ExpiredThrough(series, host) },
	}
}

// noteExpired counts as left out the expired runs of the query's host and time.
func (q Query) noteExpired(source source, leftOut *LeftOut) error {
	if source.hub == nil {
		return nil
	}
	count, _, err := source.hub.Expiries(context.Background(), hub.ExpiryFilter{Host: q.Host, Since: q.Since, Until: q.Until})
	if count > 0 {
		leftOut.add(expiredOnHub, count)
	}
	return err
}

// checkExpired fails if a name that fits no run is that of one which has expired.
func (q Query) checkExpired(source source, prefix string) error {
	if source.hub == nil {
		return nil
	}
	_, expired, err := source.hub.Expiries(context.Background(), hub.ExpiryFilter{Prefix: prefix, Host: q.Host})
	if len(expired) > 0 {
		return errors.New(expired[0].String())
	}
	return err
}
