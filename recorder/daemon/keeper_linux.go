package daemon

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
)

// An archiver looks after the daemon's copies: it indexes them, has them sent to the hub, and deletes them in time.
type archiver struct {
	folder    Folder
	key       token.Key
	retention Retention
	log       *slog.Logger
	// sender is nil if there is no hub.
	sender *sender
	// locks holds each user's *userLocks, so that no user waits for another.
	locks sync.Map
}

type userLocks struct{ indexing, deleting sync.Mutex }

func (k *archiver) locksOf(uid uint32) *userLocks {
	locks, _ := k.locks.LoadOrStore(uid, new(userLocks))
	return locks.(*userLocks)
}

func (k *archiver) index(start *event.RunStart, live bool) {
	locks := k.locksOf(uint32(start.Daemon.UID))
	locks.indexing.Lock()
	defer locks.indexing.Unlock()
	if err := k.folder.Index(start, live); err != nil {
		k.log.Error("indexing a run", "run", start.ID, "error", err)
	}
}

func (k *archiver) unindex(start *event.RunStart) {
	locks := k.locksOf(uint32(start.Daemon.UID))
	locks.indexing.Lock()
	defer locks.indexing.Unlock()
	k.folder.Unindex(start)
}

func (k *archiver) sealed(uid uint32, path string) {
	seal, err := archive.Open(path).Seal()
	if err != nil {
		k.log.Error("reading a seal", "file", path, "error", err)
		return
	}
	if seal.Start.Daemon != nil { // a crash may have taken the start
		k.index(&seal.Start, false)
	}
	k.sender.sealed(uid, seal.Start.ID)
	k.log.Info(string(seal.State), "uid", uid, "run", seal.Start.ID, "events", seal.Events)
}

// mayDiscard is false once the hub has some of a run, as it would show that as live for ever.
func (k *archiver) mayDiscard(start *event.RunStart) bool {
	if !k.sender.withdraw(start.ID) {
		return false
	}
	k.unindex(start)
	return true
}

func (k *archiver) sweepOften(ctx context.Context) {
	ticker := time.NewTicker(min(time.Hour, max(time.Second, k.retention.MaxAge/10)))
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			k.sweep()
		case <-ctx.Done():
			return
		}
	}
}

// sweep deletes the runs that have reached the greatest age.
func (k *archiver) sweep() {
	for _, uid := range k.folder.Users() {
		k.expire(uid, "age", k.retention.MaxAge, 1<<62)
		locks := k.locksOf(uid)
		locks.indexing.Lock()
		if err := k.folder.MendIndex(uid); err != nil {
			k.log.Error("mending the index", "uid", uid, "error", err)
		}
		locks.indexing.Unlock()
	}
}

// makeRoom frees a little more than is asked for, or it would be called for every frame.
func (k *archiver) makeRoom(uid uint32, bytes int64) {
	k.expire(uid, "room", k.retention.MinAge, bytes+k.retention.MaxSize/64)
}

// expire deletes a user's oldest runs that have reached an age, until some bytes are free.
func (k *archiver) expire(uid uint32, why string, age time.Duration, bytes int64) {
	locks := k.locksOf(uid)
	locks.deleting.Lock()
	defer locks.deleting.Unlock()
	runs := k.folder.Whole(uid)
	var expired []event.Run
	for _, file := range sealedFiles(runs) {
		if bytes <= 0 || time.Since(file.sealed) < age {
			break
		}
		run := archive.Open(runs.Path(file.id)).Entry(token.TrustAny).Run
		run.Start.ID = file.id
		expired, bytes = append(expired, run), bytes-sizeOf(run.File)
	}
	stuck := map[string]bool{} // to go on past a segment that stays would make a hole
	for _, run := range withoutNeeded(expired, runs) {
		if series := run.Series(); series != "" && stuck[series] {
			continue
		}
		if err := k.remove(uid, &run, why); err != nil {
			stuck[run.Series()] = true
			k.log.Error("deleting a run", "uid", uid, "run", run.Start.ID, "error", err)
		}
	}
}

type sealedFile struct {
	id     string
	sealed time.Time
}

// sealedFiles lists a store's, oldest first. It reads none of them.
func sealedFiles(runs *store.Store) (files []sealedFile) {
	ids, _ := runs.IDs() // a store that cannot be read cannot be written, which is reported
	for _, id := range ids {
		if info, err := os.Stat(runs.Path(id)); err == nil {
			files = append(files, sealedFile{id, info.ModTime()})
		}
	}
	slices.SortFunc(files, func(a, b sealedFile) int { return a.sealed.Compare(b.sealed) })
	return files
}

// seamTime is far longer than the daemon takes to carry from one segment to the next.
const seamTime = time.Minute

// withoutNeeded leaves out each segment that the next one needs while that stays.
// It puts the rest in the order in which they can go.
func withoutNeeded(expired []event.Run, runs *store.Store) (free []event.Run) {
	slices.SortStableFunc(expired, func(a, b event.Run) int { return cmp.Compare(archive.Place(&a).Number, archive.Place(&b).Number) })
	goes := map[string]bool{}
	for _, run := range slices.Backward(expired) {
		if run.GoesOn() && !goes[run.End.Next] {
			sealed, live := runs.Has(run.End.Next)
			excusesNext := (sealed || live) && archive.LeftOnlyIdle(&run)
			beingCarried := live && time.Since(run.End.Time.UTC()) < seamTime
			if excusesNext || beingCarried {
				continue
			}
		}
		goes[run.Start.ID] = true
	}
	return slices.DeleteFunc(expired, func(run event.Run) bool { return !goes[run.Start.ID] })
}

func (k *archiver) remove(uid uint32, run *event.Run, why string) error {
	id, series := run.Start.ID, run.Series()
	whole, handed := k.folder.Whole(uid), k.folder.Handed(uid)
	if series != "" {
		if err := whole.NotePruned(series, archive.Place(run).Number, k.key); err != nil {
			return err
		}
	}
	if run.Start.Daemon != nil {
		k.unindex(&run.Start)
	}
	if err := whole.Remove(whole.Path(id)); err != nil {
		return err
	}
	if series != "" && !run.GoesOn() {
		whole.ForgetPruned(series)
	}
	if wasSent := os.Remove(k.folder.Sent(id)) == nil; k.sender != nil && !wasSent {
		k.log.Warn("deleted a run that the hub never got", "uid", uid, "run", id, "for", why)
	} else {
		k.log.Info("deleted", "uid", uid, "run", id, "for", why)
	}
	if err := handed.Remove(handed.Path(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
