package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/timeline"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// remote is the flags that name a hub.
type remote struct{}

func (*remote) bind(*cobra.Command) {}

// source returns where runs are to be read from.
func (*remote) source(_ *recorder.Site, local localRuns) (selection.Source, error) { return local, nil }

// stream returns a tap for a recording's frames, and a function to call with
// the run's id once it is sealed.
func (*remote) stream(*recorder.Site) (tap func(frame []byte), sealed func(id string), err error) {
	return nil, func(string) {}, nil
}

// follow shows events as they arrive, until it is interrupted.
func (*remote) follow(_ *choice, _ []string, _ func(io.Writer, timeline.Events) error) error {
	return errors.New("--follow needs --hub")
}

// entriesOfFile lists the runs in a file.
func entriesOfFile(path string, trust token.Trust) ([]archive.Entry, error) {
	return []archive.Entry{archive.Open(path).Entry(trust)}, nil
}
