package main

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/export"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// remote is the flags that name a hub.
type remote struct {
	addresses, creds string
	// destination means that the hub is where runs go, and the store where they come from.
	destination bool
	client      *hub.Client
	// failed is set when a run could not be streamed. The command's later runs then do not wait for the hub.
	failed *atomic.Bool
}

func (r *remote) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	r.failed = new(atomic.Bool)
	flags.StringVar(&r.addresses, "hub", "", "`address` of a hub, like nats://HOST:4222; put commas between a cluster's nodes")
	flags.StringVar(&r.creds, "creds", "", "this machine's credentials `file` for the hub")
}

func (r *remote) wanted() bool { return r.addresses != "" || r.creds != "" }

func (r *remote) target(site *recorder.Site) (target hub.Target, err error) {
	if r.addresses == "" || r.creds == "" {
		return target, errors.New("a hub needs both --hub nats://HOST:PORT and --creds FILE, which `acrec hub enroll` prints")
	}
	var errs [3]error
	target.Addresses, errs[0] = hub.ParseAddresses(r.addresses)
	target.Credentials, errs[1] = hub.LoadCredentials(r.creds)
	target.Key, errs[2] = site.Key()
	return target, cmp.Or(errs[:]...)
}

// connect dials the hub once. The connection lasts as long as the command.
func (r *remote) connect(site *recorder.Site) (*hub.Client, error) {
	if r.client != nil {
		return r.client, nil
	}
	target, err := r.target(site)
	if err != nil {
		return nil, err
	}
	var said time.Time
	target.Waiting = func(reason error) {
		if time.Since(said) > 5*time.Second {
			said = time.Now()
			say("%v; trying again", reason)
		}
	}
	r.client, err = hub.Dial(context.Background(), target)
	return r.client, err
}

// source returns where runs are to be read from.
func (r *remote) source(site *recorder.Site, local selection.Local) (selection.Source, error) {
	if !r.wanted() || r.destination {
		return local, nil
	}
	client, err := r.connect(site)
	return hubRuns{local, client}, err
}

// hubRuns is the selection.Source of a hub. Files can be named beside its runs.
type hubRuns struct {
	selection.Local
	client *hub.Client
}

func (h hubRuns) List(prefix string) ([]archive.Entry, error) {
	return h.client.List(context.Background(), prefix, h.Trust)
}

// stream returns a tap for a recording's frames, and a function to call with
// the run's id once it is sealed. A hub that fails never fails the recording.
func (r *remote) stream(site *recorder.Site) (tap func(frame []byte), sealed func(id string), err error) {
	if !r.wanted() || r.failed.Load() {
		return nil, func(string) {}, nil
	}
	target, err := r.target(site)
	if err != nil {
		return nil, nil, err
	}
	feed := hub.NewFeed(target)
	return feed.Tap, func(id string) {
		if err := feed.Finish(archive.Open(site.Store.Path(id))); err != nil && !r.failed.Swap(true) {
			say("%v", err)
			say("what the hub lacks is safe here; send it with `acrec push --hub %s --creds %s`", r.addresses, r.creds)
		}
	}, nil
}

// runFiles returns a function that finds the file of a chosen, sealed run.
func (r *remote) runFiles() func(event.Run) (*archive.File, error) {
	byPath := map[string]map[[2]string]*archive.File{}
	return func(run event.Run) (*archive.File, error) {
		if hub.Holds(run) && r.client != nil {
			return r.client.Fetch(context.Background(), run)
		}
		path := run.File
		if byPath[path] == nil {
			byPath[path] = filesByName(path)
		}
		if file := byPath[path][[2]string{run.Start.Host, run.Start.ID}]; file != nil {
			return file, nil
		}
		return nil, errors.New("it has no sealed file")
	}
}

func filesByName(path string) map[[2]string]*archive.File {
	named := map[[2]string]*archive.File{}
	files, _ := export.Open(path) // damage was listed as a run of its own
	for _, file := range files {
		if seal, err := file.Seal(); err == nil {
			named[[2]string{seal.Start.Host, seal.Start.ID}] = file
		}
	}
	return named
}
