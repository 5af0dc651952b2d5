// Package transfer moves runs off this machine: into an export, or to a hub.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/recorder"
)

// Say is told what the user should know as the work goes on.
type Say func(format string, args ...any)

// A Hub is one that the user may have named.
type Hub struct {
	Addresses, Creds string
	Say              Say

	client   *hub.Client
	receipts receipts
	// failed is set when a run could not be streamed. Later runs then do not wait for the hub.
	failed atomic.Bool
}

// Named reports whether the user named a hub.
func (h *Hub) Named() bool { return h.Addresses != "" || h.Creds != "" }

func (h *Hub) target(site *recorder.Site) (hub.Target, error) {
	if h.Addresses == "" || h.Creds == "" {
		return hub.Target{}, errors.New("a hub needs both --hub nats://HOST:PORT and --creds FILE, which `acrec hub enroll` prints")
	}
	addresses, addressErr := hub.ParseAddresses(h.Addresses)
	credentials, credsErr := hub.LoadCredentials(h.Creds)
	key, keyErr := site.Key()
	return hub.Target{Addresses: addresses, Credentials: credentials, Key: key, DaemonKeys: site.DaemonKeys(), FormerKeys: site.FormerKeys()}, cmp.Or(addressErr, credsErr, keyErr)
}

// Connect dials the hub once. The connection lasts as long as the command.
func (h *Hub) Connect(site *recorder.Site) (*hub.Client, error) {
	if h.client != nil {
		return h.client, nil
	}
	target, err := h.target(site)
	if err != nil {
		return nil, err
	}
	h.receipts = receiptsOf(site.Store, target.Credentials)
	var lastSaid time.Time
	target.Waiting = func(reason error) {
		if time.Since(lastSaid) > 5*time.Second {
			lastSaid = time.Now()
			h.Say("%v; trying again", reason)
		}
	}
	h.client, err = hub.Dial(context.Background(), target)
	return h.client, err
}

// Stream returns a tap for a recording's frames, and a function to call with the id of
// the run, or of each segment, once it is sealed. A hub that fails never fails the recording.
func (h *Hub) Stream(site *recorder.Site) (tap func(run string, frame []byte), sealed func(id string), err error) {
	if !h.Named() || h.failed.Load() {
		return nil, func(string) {}, nil
	}
	target, err := h.target(site)
	if err != nil {
		return nil, nil, err
	}
	s := &hubStream{hub: h, site: site, target: target, first: hub.NewFeed(target), feeds: map[string]*hub.Feed{}}
	return s.tap, s.sealed, nil
}
