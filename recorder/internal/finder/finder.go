// Package finder answers a search. It keeps an index up to date, lets that rule runs out, and reads the others.
// Nothing here fails for want of an index: a run that it lacks is read.
package finder

import (
	"runtime"
	"slices"
	"sync"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/index"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/recorder"
)

// Options say how an index is kept.
type Options struct {
	// ReadOnly leaves the index as it is.
	ReadOnly bool
	// Exposed means that the runs are of this machine, and so their programs may have changed the index.
	Exposed bool
	// Trust goes with Exposed, and says whose seals are accepted.
	Trust token.Trust
	// Say, if not nil, is told of long work, and of trouble that leaves the answer right.
	Say func(format string, args ...any)
}

// A KeyOf names the very bytes of a sealed run, so that a run which changes gets another key. It is "" for a run that is not to be indexed.
type KeyOf func(*event.Run) string

// A Finder is one index. Only Listed is safe for concurrent use.
type Finder struct {
	dir   string
	opts  Options
	index *index.Index[summary]
	// unchecked means that the index holds what this process did not put there.
	unchecked bool
}

// A summary is what it takes to choose a run and to say what it lacks, without checking its seal again.
type summary struct {
	Start    event.RunStart  `cbor:"1,keyasint"`
	End      *event.RunEnd   `cbor:"2,keyasint"`
	State    event.State     `cbor:"3,keyasint"`
	Signer   string          `cbor:"4,keyasint"`
	Count    uint64          `cbor:"5,keyasint"`
	Head     string          `cbor:"6,keyasint"`
	Coverage search.Coverage `cbor:"7,keyasint"`
}

func summarize(run *event.Run, coverage search.Coverage) summary {
	start := run.Start
	start.Argv, start.Descriptors, start.AuditLogs, start.Planned = nil, nil, nil, nil
	start.Protected, start.AgentTraits, start.MonitorReason = event.Protected{}, nil, ""
	s := summary{Start: start, State: run.State, Signer: run.Signer, Count: run.Count, Head: run.Head, Coverage: coverage}
	if run.End != nil {
		s.End = new(*run.End)
		s.End.Unchanged, s.End.Committed = nil, nil
	}
	return s
}

// Open opens the index in a folder, which is made if its parent is there. Close it.
func Open(dir string, opts Options) *Finder {
	if opts.Say == nil {
		opts.Say = func(string, ...any) {}
	}
	x := index.Open[summary](dir, search.TermsVersion+" "+recorder.Version(), !opts.ReadOnly)
	return &Finder{dir: dir, opts: opts, index: x, unchecked: x.Len() > 0}
}

// Close lets another process keep the index.
func (f *Finder) Close() { f.index.Close() }

// Listed describes an indexed run as its seal did, as far as choosing runs needs. It has no Events and no File.
func (f *Finder) Listed(key string, trust token.Trust) (event.Run, bool) {
	s := f.index.Get(key)
	if s == nil {
		return event.Run{}, false
	}
	return event.Run{
		Start: s.Start, End: s.End, State: s.State, Count: s.Count, Head: s.Head,
		Signer: s.Signer, Trusted: trust(token.PublicKey(s.Signer), s.Start.Host),
	}, true
}

// manyRuns take long enough to index that the user should be told.
const manyRuns = 200

// Update makes the index cover these runs and no others. It may correct the entries.
//
// A recorded program cannot hide by changing the index. Its own run gets a key only once it is
// sealed, so it is always read here, and if it touched the index then all is read afresh.
func (f *Finder) Update(entries []archive.Entry, keyOf KeyOf) {
	wanted := make(map[string]bool, len(entries))
	var unindexed []*archive.Entry
	for i := range entries {
		e, key := &entries[i], keyOf(&entries[i].Run)
		if wanted[key] = true; f.index.Get(key) == nil {
			unindexed = append(unindexed, e)
		}
		if e.Run.Signer == "" {
			e.Load = sync.OnceValue(e.Load) // a live stream is slow to open
		}
	}
	if culprit := f.add(unindexed, keyOf); culprit != "" {
		f.opts.Say("run %s changed the search index, so all runs are read afresh", culprit)
		f.index.Reset()
		f.unchecked = false
		for i := range entries {
			if file, err := entries[i].Open(); err == nil && keyOf(&entries[i].Run) != "" {
				entries[i].Run = relisted(file, &entries[i].Run, f.opts.Trust)
			}
		}
		f.Update(entries, keyOf)
		return
	}
	f.warn(f.index.Commit(func(key string) bool { return wanted[key] }))
}

// relisted takes a run's description from its seal, in place of one that may have come from the index.
func relisted(file *archive.File, listed *event.Run, trust token.Trust) event.Run {
	run := file.Entry(trust).Run
	run.File = listed.File
	return run
}

// add reads runs into the index. It stops at one that may have changed the index, and returns its id.
func (f *Finder) add(entries []*archive.Entry, keyOf KeyOf) (culprit string) {
	var watched string
	if f.opts.Exposed && f.unchecked {
		watched = f.dir
	} else {
		entries = slices.DeleteFunc(entries, func(e *archive.Entry) bool { return keyOf(&e.Run) == "" })
	}
	isNeeded := func() bool { return f.index.Writable() || watched != "" }
	if !isNeeded() {
		return ""
	}
	if len(entries) >= manyRuns && f.index.Writable() {
		f.opts.Say("indexing %d runs; later searches will be quick", len(entries))
	}
	type described struct {
		run event.Run
		search.Description
	}
	describe := func(e *archive.Entry) described {
		run := e.Load()
		return described{run, search.Describe(run, watched)}
	}
	for i, d := range inParallel(entries, describe) {
		if d.Tampered {
			return d.run.Start.ID
		}
		// Damage may be a passing fault of the disk, so it is looked at each time.
		isDamaged := slices.ContainsFunc(d.Gaps, func(g event.Gap) bool { return g.Kind == event.GapDamaged })
		if key := keyOf(&entries[i].Run); key != "" && d.run.Signer != "" && !isDamaged {
			f.warn(f.index.Add(key, summarize(&d.run, d.Coverage), d.Terms))
		}
		if !isNeeded() {
			break
		}
	}
	return ""
}

func (f *Finder) warn(err error) {
	if err != nil {
		f.opts.Say("%v; the runs that it lacks are read instead", err)
	}
}

// maxWorkers bounds the runs that are in memory at once.
const maxWorkers = 4

// inParallel yields the result of work on each item, in order. It works on a few items ahead.
func inParallel[T, R any](items []T, work func(T) R) func(yield func(int, R) bool) {
	return func(yield func(int, R) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		var queue []chan R
		for i := range items {
			for len(queue) < min(runtime.GOMAXPROCS(0)+1, maxWorkers, len(items)-i) {
				item, done := items[i+len(queue)], make(chan R, 1)
				running.Go(func() { done <- work(item) })
				queue = append(queue, done)
			}
			if !yield(i, <-queue[0]) {
				return
			}
			queue = queue[1:]
		}
	}
}
