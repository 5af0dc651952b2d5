package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// An Index is a node's cache for searches. Only Prepare is called while another method runs.
type Index interface {
	Has(key string) bool
	// Writable is false once runs cannot be added, as on a full disk.
	Writable() bool
	// Prepare reads a run, and returns the function that adds it.
	Prepare(key string, run event.Run, enrolment string) (add func() error, err error)
	// Commit stores what was added, and drops the runs that are no longer wanted.
	Commit(wanted func(key string) bool) error
	// Search decodes a question, and gives the function that says what a run in the index means to it.
	// The caller sets the Run and the Token. Search stops early when ctx ends.
	Search(ctx context.Context, decode func(any) error) (describe func(key string) (_ Indexed, enrolment string), err error)
	Close()
}

const indexFolder = "index"

const (
	// searchTimeout bounds one search's work, and lockTimeout its wait for another's. Together they are less than a machine waits.
	searchTimeout = 4 * time.Second
	lockTimeout   = 1500 * time.Millisecond
	// The catalog is looked at this often. Indexing gives way to pushes, but not for longer than maxIndexDelay.
	indexInterval = 2 * time.Second
	maxIndexDelay = time.Minute
	// commitInterval is how much indexing a restart can lose.
	commitInterval = 5 * time.Second
	// retryInterval is the pause before a run that could not be indexed, or an index that could not be written, is tried again.
	retryInterval = 10 * time.Minute
	// indexPageSize is about the most bytes of one reply.
	indexPageSize = 8 * wire.BatchSize
)

// An indexer keeps a node's Index in step with the ledger, and answers searches from it.
// Each node of a cluster has its own.
type indexer struct {
	ledger     *ledger.Ledger
	enrolments *wire.Enrolments
	open       func() Index
	log        func(string, ...any)

	// lock guards the fields below it. It is a channel so that waiting can time out.
	lock  chan struct{}
	index Index
	// skipped has the keys of the runs that could not be indexed. Whoever searches fetches those.
	skipped map[string]bool

	// wanted wakes the indexer for a search.
	wanted chan struct{}
}

func newIndexer(l *ledger.Ledger, hub token.PublicKey, open func() Index, log func(string, ...any)) *indexer {
	x := &indexer{
		ledger: l, enrolments: &wire.Enrolments{Hub: hub}, open: open, log: log,
		lock: make(chan struct{}, 1), skipped: map[string]bool{}, wanted: make(chan struct{}, 1),
	}
	x.lock <- struct{}{} // until the index is open
	return x
}

func (x *indexer) locked(work func()) {
	x.lock <- struct{}{}
	defer func() { <-x.lock }()
	work()
}

// run works until ctx ends.
func (x *indexer) run(ctx context.Context) {
	x.index = x.open()
	<-x.lock
	defer func() {
		x.lock <- struct{}{} // for good
		x.index.Close()
	}()
	look, retry := time.NewTicker(indexInterval), time.NewTicker(retryInterval)
	var seen, indexed uint64
	for updated := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-x.wanted:
		case <-retry.C:
			x.locked(x.forgetFailures)
		case <-look.C:
			before := seen
			_ = x.ledger.CatchUp(ctx) // a search does so too, and reports the error
			seen = x.ledger.Seen()
			if givesWay := seen != before && time.Since(updated) < maxIndexDelay; givesWay || seen == indexed {
				continue
			}
		}
		if upTo := x.ledger.Seen(); x.update(ctx) {
			indexed, updated = upTo, time.Now()
		}
	}
}

func (x *indexer) forgetFailures() {
	if clear(x.skipped); !x.index.Writable() {
		x.index.Close()
		x.index = x.open()
	}
}

// backlog returns the keys of the runs that are still to be indexed. It needs the lock.
func (x *indexer) backlog(sealed map[string]wire.Name) (keys []string) {
	for key := range sealed {
		if x.index.Writable() && !x.index.Has(key) && !x.skipped[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

// update reports whether it got to the end. It takes one run at a time, to leave the other processors to pushes.
func (x *indexer) update(ctx context.Context) (done bool) {
	sealed := x.ledger.SealedRuns()
	commit := func() {
		x.warn(x.index.Commit(func(key string) bool { return sealed[key] != wire.Name{} }))
	}
	defer x.locked(commit)
	var backlog []string
	x.locked(func() { backlog = x.backlog(sealed) })
	committed, isWritable := time.Now(), true
	for _, key := range backlog {
		add, err := x.prepare(ctx, key, sealed[key])
		if ctx.Err() != nil || err != nil && !errors.Is(err, ErrRefused) {
			return false // the storage does not answer
		}
		x.locked(func() {
			if err != nil {
				x.skipped[key] = true
				x.log("run %s of %s is not in the search index: %v", sealed[key].ID, sealed[key].Host, err)
			} else {
				x.warn(add())
			}
			if time.Since(committed) > commitInterval {
				commit()
				committed = time.Now()
			}
			isWritable = x.index.Writable()
		})
		if !isWritable {
			break
		}
	}
	return true
}

func (x *indexer) warn(err error) {
	if err != nil {
		x.log("%v; searches fetch the runs that it lacks", err)
	}
}

// prepare checks a run against its seal, and reads it. A refusal is about this run alone.
func (x *indexer) prepare(ctx context.Context, key string, name wire.Name) (add func() error, err error) {
	record, err := x.ledger.Record(ctx, name)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, wire.Refuse("it has expired")
	}
	var fault error
	var copies spool
	file, err := copies.add(fileOf(name.Host, name.ID), func(w io.Writer) { fault = x.copyRun(ctx, name, runfile.NewWriter(w)) })
	defer copies.file.Close()
	if fault != nil {
		return nil, fault
	}
	if err == nil {
		add, err = x.read(key, file, record.Token)
	}
	if err != nil {
		return nil, wire.Refusal(err.Error())
	}
	return add, nil
}

func (x *indexer) read(key string, file *archive.File, enrolment string) (add func() error, err error) {
	defer func() {
		if cause := recover(); cause != nil { // no machine's run may end the hub
			err = fmt.Errorf("it cannot be read: %v", cause)
		}
	}()
	run := file.Run(token.TrustAny) // whom to trust is for the machine that searches to say
	if run.State == event.Damaged {
		return nil, errors.New(run.Problem)
	}
	return x.index.Prepare(key, run, enrolment)
}

func (x *indexer) copyRun(ctx context.Context, name wire.Name, w *runfile.Writer) (err error) {
	reply := wire.Reply{More: true}
	for reply.More {
		if reply, err = x.ledger.Read(ctx, name, reply.Cursor); err != nil {
			return err
		}
		for _, data := range reply.Frames {
			if err := w.Add(data); err != nil {
				return wire.Refusal(err.Error())
			}
		}
	}
	seal, err := runfile.ParseSeal(reply.Seal)
	if err != nil || seal.Start.Host != name.Host || seal.Start.ID != name.ID {
		return wire.Refuse("its seal is missing")
	}
	if err := w.Finish(seal); err != nil {
		return wire.Refusal(err.Error())
	}
	return nil
}

// search answers one request. It reads no run, and one search works at a time.
func (x *indexer) search(ctx context.Context, question []byte, cursor uint64) (reply wire.Reply, err error) {
	if len(question) > wire.MaxQuestion {
		return reply, wire.Refuse("the search is too long for a hub: it takes %d bytes of patterns", wire.MaxQuestion)
	}
	select {
	case x.lock <- struct{}{}:
		defer func() { <-x.lock }()
	case <-time.After(lockTimeout):
		return reply, errors.New("its search index is busy")
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	describe, err := x.index.Search(ctx, func(v any) error { return wire.Decode(question, v) })
	if ctx.Err() != nil {
		return reply, wire.Refuse("the search took more than %s; use fewer patterns, or plainer ones", searchTimeout)
	}
	if err != nil {
		return reply, wire.Refusal(err.Error())
	}
	sealed := x.ledger.SealedRuns()
	if reply.Index.Backlog = len(x.backlog(sealed)); reply.Index.Backlog > 0 {
		select {
		case x.wanted <- struct{}{}:
		default:
		}
	}
	keys, places := slices.Sorted(maps.Keys(sealed)), map[string]int{}
	reply.Cursor = cursor
	for size := 0; reply.Cursor < uint64(len(keys)) && size < indexPageSize; reply.Cursor++ {
		key := keys[reply.Cursor]
		if !x.index.Has(key) {
			continue
		}
		run, enrolment := describe(key)
		if _, isListed := places[enrolment]; !isListed {
			machine, err := x.enrolments.Parse(enrolment)
			places[enrolment], size = len(places), size+len(enrolment)
			reply.Index.Tokens = append(reply.Index.Tokens, wire.IndexedToken{Token: enrolment, Revoked: err == nil && x.ledger.Revoked(machine)})
		}
		run.Run, run.Token = sealed[key], places[enrolment]
		reply.Index.Runs, size = append(reply.Index.Runs, run), size+indexedSize(&run)
	}
	reply.More = reply.Cursor < uint64(len(keys))
	return reply, nil
}

func indexedSize(run *Indexed) int {
	const fixedSize = 160 // the id, the key, the head and the numbers
	size := fixedSize + len(run.Run.Host)
	for _, gap := range run.Coverage.Gaps {
		size += fixedSize + len(gap.Reason)
	}
	return size
}
