package selection

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/daemon/folder"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A restorer lists a store, and first fetches the runs that the daemon holds for it and that it lacks.
type restorer struct {
	site   *recorder.Site
	daemon folder.Folder
	keys   []token.PublicKey
	// trust says whose pruning counts.
	trust token.Trust

	// restored and pruned hold the ids of the runs that were fetched, and that were left with the daemon.
	restored []string
	pruned   map[string]bool
}

// newRestorer returns nil on a machine that has had no daemon.
func newRestorer(site *recorder.Site, trust token.Trust) *restorer {
	daemon := folder.Of(protocol.Socket())
	keys := daemon.PublicKeys()
	if len(keys) == 0 {
		return nil
	}
	return &restorer{site: site, daemon: daemon, keys: keys, trust: trust, pruned: map[string]bool{}}
}

func (r *restorer) index() (all []folder.Held, err error) {
	for _, path := range r.site.StorePaths() {
		held, err := r.daemon.Held(uint32(os.Geteuid()), path)
		// In a user namespace, the uid may be that of another user outside it.
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("cannot tell which runs the daemon holds: %w", err)
		}
		all = append(all, held...)
	}
	return all, nil
}

func (r *restorer) list(prefix string, trust token.Trust) ([]archive.Entry, error) {
	index, err := r.index()
	if err != nil {
		return nil, err
	}
	entries, err := r.site.Store.List(prefix, trust)
	if err != nil || len(index) == 0 {
		return entries, err
	}
	// A sealed run goes by its file's name, so that Restore replaces the very file that was found wanting.
	place := map[string]int{}
	for i, entry := range entries {
		place[cmp.Or(entry.Run.File, r.site.Store.Path(entry.Run.Start.ID))] = i
	}
	unwanted := r.site.Store.Unwanted(r.site.Host, r.trust)
	var daemon fetcher
	defer daemon.close()
	for _, held := range index {
		var stored *event.Run
		i, found := place[r.site.Store.Path(held.ID)]
		if found {
			stored = &entries[i].Run
		}
		if !strings.HasPrefix(held.ID, prefix) || r.isInOrder(held, stored) {
			continue
		}
		if !found && (unwanted[held.Name()] || unwanted[held.ID]) {
			r.pruned[held.ID] = true
			continue
		}
		if !found && r.isJustBegun(held) {
			continue
		}
		if entry, ok := r.restore(&daemon, held, stored, trust); ok && found {
			entries[i] = entry
		} else if ok {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// handOverTime is far longer than a client takes to store what the daemon has begun or sealed.
const handOverTime = 5 * time.Second

// isInOrder reports whether the store has the daemon's own copy of a run, or is about to. stored may be nil.
func (r *restorer) isInOrder(held folder.Held, stored *event.Run) bool {
	switch {
	case stored == nil:
		return false
	case stored.State == event.Live:
		return held.Live || isFresh(held)
	default:
		return stored.Start.ID == held.ID && r.isDaemons(stored)
	}
}

func (r *restorer) isDaemons(run *event.Run) bool {
	return slices.Contains(r.keys, token.PublicKey(run.Signer))
}

// isJustBegun waits for the client of a new run to list it, and reports whether it has.
func (r *restorer) isJustBegun(held folder.Held) bool {
	for ; held.Live && isFresh(held); time.Sleep(10 * time.Millisecond) {
		if _, found := r.site.Store.Find(held.ID, r.trust); found {
			return true
		}
	}
	return false
}

func isFresh(held folder.Held) bool {
	info, err := os.Stat(held.Path)
	return err == nil && time.Since(info.ModTime()).Abs() < handOverTime
}

var errRecorded = errors.New("this command is being recorded, and so leaves the store alone")

// restore returns the run once it is fetched, or else a damaged one that says why it is not. It is false if the list can stay as it is.
func (r *restorer) restore(daemon *fetcher, held folder.Held, stored *event.Run, trust token.Trust) (archive.Entry, bool) {
	err := errRecorded
	if !r.site.Nesting().Inside {
		err = daemon.dial()
	}
	if err == nil {
		err = r.site.Store.Restore(held.ID, func(w io.Writer) error { return daemon.conn.Fetch(held.ID, w) })
	}
	if err == nil {
		r.restored = append(r.restored, held.ID)
		return archive.Open(r.site.Store.Path(held.ID)).Entry(trust), true
	}
	// A daemon that has died leaves its client an interrupted run, which cannot pass in any case.
	isStopped := errors.Is(daemon.err, fs.ErrNotExist) || errors.Is(daemon.err, syscall.ECONNREFUSED)
	isUnsealed := stored != nil && stored.State != event.Sealed
	cannotFetchYet := isStopped || held.Live || errors.Is(err, errRecorded)
	isCutOff := isUnsealed && cannotFetchYet
	if isCutOff || r.hasExpired(held) {
		return archive.Entry{}, false
	}
	return archive.Missing(held.ID, held.Path, fmt.Sprintf(
		"the daemon recorded this run, and the store lacks its copy: %v; the next command tries again to fetch it, and `acrec prune` does without it", err)), true
}

func (r *restorer) hasExpired(held folder.Held) bool {
	index, err := r.index()
	return err == nil && !slices.ContainsFunc(index, func(h folder.Held) bool { return h.ID == held.ID })
}

// notePruned keeps runs that are about to be deleted from being restored.
func (r *restorer) notePruned(runs []event.Run) error {
	index, err := r.index()
	if err != nil || len(index) == 0 || len(runs) == 0 {
		return err
	}
	key, err := r.site.Key()
	if err != nil {
		return err
	}
	deleted := map[string]*event.Run{}
	for i := range runs {
		deleted[runs[i].Start.ID] = &runs[i]
	}
	before := r.site.Store.Unwanted(r.site.Host, token.TrustKeys(key.Public()))
	var names []string
	for _, held := range index {
		// A run that is pruned before the daemon has sealed it comes back once it has: its user has not seen all of it.
		switch run := deleted[held.ID]; {
		case before[held.ID], run != nil && r.isDaemons(run):
			names = append(names, held.ID)
		case before[held.Name()], run != nil:
			names = append(names, held.Name())
		}
	}
	return r.site.Store.NoteUnwanted(names, key)
}

// standsIn reports whether a run is only in the daemon's index.
func (r *restorer) standsIn(run *event.Run) bool {
	return r != nil && strings.HasPrefix(run.File, string(r.daemon)+"/index/")
}

// A fetcher connects to the daemon once, and only if a run is needed.
type fetcher struct {
	conn *protocol.Conn
	err  error
}

func (f *fetcher) dial() error {
	if f.conn == nil && f.err == nil {
		f.conn, f.err = protocol.Dial(protocol.Socket(), recorder.Version())
	}
	return f.err
}

func (f *fetcher) close() {
	if f.conn != nil {
		f.conn.Close()
	}
}

// restoreAll is for a reader that goes to the store itself, and would not see a stand-in.
func (s source) restoreAll() error {
	if s.restorer == nil {
		return nil
	}
	entries, err := s.runs("")
	for _, entry := range entries {
		if s.restorer.standsIn(&entry.Run) {
			return fmt.Errorf("run %s: %s", entry.Run.Start.ID, entry.Run.Problem)
		}
	}
	return err
}
