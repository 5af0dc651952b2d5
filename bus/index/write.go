package index

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"iter"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	bolt "go.etcd.io/bbolt"

	"github.com/acrec/acrec/bus/internal/frame"
)

// Sizes of a part's blocks, and of what is held in memory while one is written.
const (
	docsInBlock      = 256
	maxTermsBlock    = 64 << 10
	maxPostingsBlock = 256 << 10
	maxTransaction   = 4 << 20
	// Small pages keep the index of a few short runs small.
	pageSize = 1024
)

// compressor cannot fail on constant options.
var compressor = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
	return e
})

// writePart makes a part whose path begins with prefix. The terms come in order, with their postings.
func writePart[S any](prefix string, docs []*doc[S], terms iter.Seq2[string, []byte]) (*part[S], error) {
	draft := prefix + rand.Text()[:8]
	defer os.Remove(draft)
	// Nothing is synced: after a crash, the checksum tells what reached the disk.
	db, err := bolt.Open(draft, 0o600, &bolt.Options{NoSync: true, NoGrowSync: true, PageSize: pageSize})
	if err != nil {
		return nil, err
	}
	w := writer{db: db}
	err = guarded(func() error {
		for some := range slices.Chunk(docs, docsInBlock) {
			data, err := frame.Marshal(some)
			if err != nil {
				return err
			}
			w.put(docsBucket, w.nextKey(0), data)
		}
		w.putTerms(terms)
		w.commit()
		return w.err
	})
	if err = errors.Join(err, db.Close()); err != nil {
		return nil, err
	}
	sum, size, err := checksum(draft)
	if err != nil {
		return nil, err
	}
	p := &part[S]{path: draft + sum, size: size, docs: docs}
	if err := os.Rename(draft, p.path); err != nil {
		return nil, err
	}
	return p, p.open()
}

// A writer puts blocks into a part, a few megabytes at a time. It keeps its first error.
type writer struct {
	db      *bolt.DB
	pending map[string][]block
	size    int
	blocks  uint32
	err     error
}

func (w *writer) nextKey(kind byte) []byte {
	w.blocks++
	return binary.BigEndian.AppendUint32([]byte{kind}, w.blocks)
}

func (w *writer) put(bucket, key, data []byte) {
	if w.pending == nil {
		w.pending = map[string][]block{}
	}
	packed := compressor().EncodeAll(data, nil)
	w.pending[string(bucket)] = append(w.pending[string(bucket)], block{key, packed})
	if w.size += len(packed); w.size > maxTransaction {
		w.commit()
	}
}

func (w *writer) commit() {
	if w.err == nil {
		w.err = w.db.Update(w.putPending)
	}
	w.pending, w.size = nil, 0
}

func (w *writer) putPending(tx *bolt.Tx) error {
	for _, name := range [][]byte{docsBucket, termsBucket, postingsBucket} {
		bucket, err := tx.CreateBucketIfNotExists(name)
		if err != nil {
			return err
		}
		for _, b := range w.pending[string(name)] {
			if err := bucket.Put(b.key, b.packed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) putTerms(terms iter.Seq2[string, []byte]) {
	var kind byte
	var termsBlock, postingsBlock []byte
	endBlock := func() {
		if len(termsBlock) > 0 {
			key := w.nextKey(kind)
			w.put(termsBucket, key, termsBlock)
			w.put(postingsBucket, key, postingsBlock)
			termsBlock, postingsBlock = termsBlock[:0], postingsBlock[:0]
		}
	}
	for term, data := range terms {
		isFull := len(termsBlock) > maxTermsBlock || len(postingsBlock) > maxPostingsBlock
		if isFull || term[0] != kind {
			endBlock()
		}
		if w.err != nil {
			return
		}
		kind, termsBlock, postingsBlock = term[0], appendItem(termsBlock, term), appendItem(postingsBlock, data)
	}
	endBlock()
}
