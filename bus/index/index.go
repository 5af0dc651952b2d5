// Package index is a cache that says which runs have which terms. It knows nothing of what a term means.
//
// An index is a folder of parts. Each part is a bbolt file that covers some runs, is never changed,
// and has its checksum in its name. So a reader never waits for a writer, and a part that is
// damaged or half written costs only its own runs, which are then added again. New runs make
// a new part, and small parts are merged into larger ones.
package index

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/acrec/acrec/bus/internal/durable"
)

// format changes with the layout of a part.
const format = "1"

// An Index holds, for each run's key, its terms and a summary of type S. Only Get is safe for concurrent use.
type Index[S any] struct {
	dir string
	// prefix begins the names of the parts of this version.
	prefix string
	parts  []*part[S]
	docs   map[string]*doc[S]
	batch  batch[S]
	// unlock is nil unless this process may change the folder.
	unlock func()
}

// A doc is one run.
type doc[S any] struct {
	Key     string
	Summary S
	// dead marks a run that has gone, or that another part has too.
	dead bool
}

// Open reads the whole parts of a version, and cannot fail: an index that cannot be read is empty.
// Of the processes that ask to write at once, only the first may.
func Open[S any](dir, version string, write bool) *Index[S] {
	digest := sha256.Sum256([]byte(format + version))
	x := &Index[S]{dir: dir, prefix: fmt.Sprintf("%x-", digest[:4]), docs: map[string]*doc[S]{}}
	if write {
		x.unlock = claim(dir)
	}
	if !isOwnFolder(dir) {
		return x
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed is missing
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), x.prefix) {
			if p, err := openPart[S](path); err == nil {
				x.adopt(p)
				continue
			}
		}
		x.remove(path)
	}
	return x
}

// claim makes and locks the folder. It returns nil if it cannot.
func claim(dir string) (unlock func()) {
	// Root leaves no file in a user's store.
	if !isOwnFolder(filepath.Dir(dir)) {
		return nil
	}
	if !isOwnFolder(dir) {
		os.Remove(dir)
		_ = os.Mkdir(dir, 0o700) // another search may be as quick
	}
	if !isOwnFolder(dir) || syscall.Access(dir, writePermission) != nil {
		return nil
	}
	unlock, _ = durable.Lock(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	return unlock
}

const writePermission = 2 // W_OK

// isOwnFolder is false for another user's index: runs are signed, and an index is only its owner's word.
func isOwnFolder(dir string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(dir, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFDIR && int(stat.Uid) == os.Geteuid()
}

func (x *Index[S]) adopt(p *part[S]) {
	x.parts = append(x.parts, p)
	for _, d := range p.docs {
		if d.dead = x.docs[d.Key] != nil; !d.dead {
			x.docs[d.Key] = d
		}
	}
}

func (x *Index[S]) remove(path string) {
	if x.Writable() {
		os.RemoveAll(path)
	}
}

func (x *Index[S]) discard(p *part[S]) {
	x.parts = slices.DeleteFunc(x.parts, func(other *part[S]) bool { return other == p })
	for _, d := range p.docs {
		if x.docs[d.Key] == d {
			delete(x.docs, d.Key)
		}
	}
	p.close()
	x.remove(p.path)
}

// Writable reports whether runs can be added. It is false after a write has failed.
func (x *Index[S]) Writable() bool { return x.unlock != nil }

// Len counts the runs.
func (x *Index[S]) Len() int { return len(x.docs) }

// Get returns the summary of a run, or nil if the index lacks the run.
func (x *Index[S]) Get(key string) *S {
	if d := x.docs[key]; d != nil {
		return &d.Summary
	}
	return nil
}

// Summaries yields those of all the runs, in no order.
func (x *Index[S]) Summaries(yield func(*S) bool) {
	for _, d := range x.docs {
		if !yield(&d.Summary) {
			return
		}
	}
}

// Reset forgets all that the index holds.
func (x *Index[S]) Reset() {
	for len(x.parts) > 0 {
		x.discard(x.parts[0])
	}
	x.batch = batch[S]{}
}

// Add enters a run with its distinct terms, of which none is empty. The run is sure to be there only after Commit.
func (x *Index[S]) Add(key string, summary S, terms []string) error {
	if !x.Writable() {
		return nil
	}
	if x.batch.add(&doc[S]{Key: key, Summary: summary}, terms); x.batch.size < maxBatchSize {
		return nil
	}
	err := x.flush()
	if err == nil && len(x.parts) >= maxParts {
		err = x.merge(x.dueForMerging())
	}
	return x.stopOn(err)
}

// Commit stores what was added, and drops the runs that are no longer wanted.
func (x *Index[S]) Commit(wanted func(key string) bool) error {
	err := x.flush()
	for key, d := range x.docs {
		if d.dead = !wanted(key); d.dead {
			delete(x.docs, key)
		}
	}
	if err == nil && x.Writable() {
		err = x.merge(x.dueForMerging())
	}
	return x.stopOn(err)
}

// stopOn gives up writing after an error, such as a full disk.
func (x *Index[S]) stopOn(err error) error {
	if err == nil {
		return nil
	}
	x.stopWriting()
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		err = cause
	}
	return fmt.Errorf("cannot write the index %s: %w", x.dir, err)
}

func (x *Index[S]) stopWriting() {
	if x.Writable() {
		x.unlock()
		x.unlock = nil
	}
}

func (x *Index[S]) flush() error {
	added := x.batch
	if x.batch = (batch[S]{}); len(added.docs) == 0 {
		return nil
	}
	p, err := writePart(filepath.Join(x.dir, x.prefix), added.docs, added.sorted)
	if err == nil {
		x.adopt(p)
	}
	return err
}

// Limits on the parts.
const (
	maxParts = 12
	// A part is merged with the smaller ones once it is less than growth times their size.
	growth = 4
	// A part is rewritten for one run that has gone if it is small, and else for an eighth of them.
	smallPart = 8 << 20
)

// dueForMerging returns the parts that should become one.
func (x *Index[S]) dueForMerging() []*part[S] {
	bySize := slices.SortedFunc(slices.Values(x.parts), func(a, b *part[S]) int { return cmp.Compare(a.size, b.size) })
	var due int
	var smaller int64
	for i, p := range bySize {
		dead := p.countDead()
		isOutdated := dead > 0 && (p.size < smallPart || dead*8 > len(p.docs))
		if isOutdated || p.size < growth*smaller {
			due = i + 1
		}
		smaller += p.size
	}
	return bySize[:due]
}

// A Clause asks for any one of some terms.
type Clause struct {
	// Kinds are the first bytes that those terms can have.
	Kinds string
	// Match is called from several goroutines at once.
	Match func(term string) bool
}

// RuleOut returns, by their keys, the runs that lack a term for one of the clauses. It rules out
// no run of a part that it cannot read.
func (x *Index[S]) RuleOut(clauses []Clause) map[string]*S {
	ruledOut := make(map[string]*S, len(x.docs))
	for _, p := range slices.Clone(x.parts) {
		lacking, err := p.lacking(clauses)
		if err != nil {
			x.discard(p)
			continue
		}
		for i, d := range p.docs {
			if lacking[i] && !d.dead {
				ruledOut[d.Key] = &d.Summary
			}
		}
	}
	return ruledOut
}

// Close lets go of the files, and of the right to write.
func (x *Index[S]) Close() {
	x.stopWriting()
	for _, p := range x.parts {
		p.close()
	}
}
