package index

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/acrec/acrec/bus/internal/frame"
)

// A part has three buckets, whose values are blocks compressed with zstd. A block's key is a
// byte and a number. A block of terms holds some with the same first byte, in order, and the
// block of postings with the same key holds theirs. A block of docs is CBOR.
var (
	docsBucket     = []byte("docs")
	termsBucket    = []byte("terms")
	postingsBucket = []byte("postings")
)

// A part is one file of an index.
type part[S any] struct {
	path string
	size int64
	db   *bolt.DB
	docs []*doc[S]
	// faulted means that bbolt may have panicked while it held its locks. Closing it would then never end.
	faulted bool
}

func (p *part[S]) close() {
	if !p.faulted {
		p.db.Close()
	}
}

// decompressor cannot fail on constant options.
var decompressor = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(256<<20))
	return d
})

var errDamaged = errors.New("a part is damaged")

// guarded turns a panic into an error. bbolt panics on a page that makes no sense, and a
// file that is cut short while it is mapped gives a fault.
func guarded(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return work()
}

// checksum ends the name of a part. bbolt checks only its first two pages.
func checksum(path string) (sum string, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err = io.Copy(hash, file)
	return fmt.Sprintf("-%08x.db", hash.Sum32()), size, err
}

func openPart[S any](path string) (*part[S], error) {
	sum, size, err := checksum(path)
	if err != nil || !strings.HasSuffix(path, sum) {
		return nil, errors.Join(err, errDamaged)
	}
	p := &part[S]{path: path, size: size}
	if err := guarded(p.open); err != nil {
		return nil, err
	}
	if err := p.view(p.readDocs); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *part[S]) open() (err error) {
	// No acrec ever locks a finished part, so there is nobody to wait for.
	p.db, err = bolt.Open(p.path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Millisecond})
	return err
}

func (p *part[S]) view(read func(*bolt.Tx) error) error {
	if p.faulted {
		return errDamaged
	}
	err := guarded(func() error { return p.db.View(read) })
	p.faulted = p.faulted || errors.Is(err, errDamaged)
	return err
}

// A block is a key and its value, as they lie in the mapped file.
type block struct{ key, packed []byte }

func blocksOf(bucket *bolt.Bucket) (blocks []block) {
	c := bucket.Cursor()
	for key, packed := c.First(); key != nil; key, packed = c.Next() {
		blocks = append(blocks, block{key, packed})
	}
	return blocks
}

// unpackAll calls visit with the content of each block, on all processors.
func unpackAll(blocks []block, visit func(i int, data []byte) error) error {
	var group errgroup.Group
	var taken atomic.Int64
	work := func() (err error) {
		var data []byte
		for err == nil {
			i := int(taken.Add(1)) - 1
			if i >= len(blocks) {
				break
			}
			if data, err = decompressor().DecodeAll(blocks[i].packed, data[:0]); err == nil {
				err = visit(i, data)
			}
		}
		return err
	}
	for range min(runtime.GOMAXPROCS(0), len(blocks)) {
		group.Go(func() error { return guarded(work) })
	}
	return group.Wait()
}

func (p *part[S]) readDocs(tx *bolt.Tx) error {
	blocks := blocksOf(tx.Bucket(docsBucket))
	docs := make([][]*doc[S], len(blocks))
	err := unpackAll(blocks, func(i int, data []byte) error { return frame.Unmarshal(data, &docs[i]) })
	if p.docs = slices.Concat(docs...); slices.Contains(p.docs, nil) {
		return errors.New("a part lists a run with no key")
	}
	return err
}

func (p *part[S]) countDead() (dead int) {
	for _, d := range p.docs {
		if d.dead {
			dead++
		}
	}
	return dead
}

// lacking marks, by their places, the runs that have no term for some clause.
func (p *part[S]) lacking(clauses []Clause) ([]bool, error) {
	lacking := make([]bool, len(p.docs))
	return lacking, p.view(func(tx *bolt.Tx) error {
		for _, clause := range clauses {
			has, err := p.having(tx, clause)
			if err != nil {
				return err
			}
			for i := range has {
				lacking[i] = lacking[i] || !has[i].Load()
			}
		}
		return nil
	})
}

// having reads every term of the clause's kinds, so that it can match anything. It reads postings only beside a match.
func (p *part[S]) having(tx *bolt.Tx, clause Clause) ([]atomic.Bool, error) {
	isOtherKind := func(b block) bool { return strings.IndexByte(clause.Kinds, b.key[0]) < 0 }
	blocks := slices.DeleteFunc(blocksOf(tx.Bucket(termsBucket)), isOtherKind)
	matched := make([][]int, len(blocks))
	err := unpackAll(blocks, func(i int, data []byte) error {
		for n, rest := 0, string(data); rest != ""; n++ {
			var term string
			if term, rest = cutItem(rest); clause.Match(term) {
				matched[i] = append(matched[i], n)
			}
		}
		return nil
	})
	var needed []block
	for i, b := range blocks {
		if matched[i] != nil {
			needed = append(needed, block{b.key, tx.Bucket(postingsBucket).Get(b.key)})
		}
	}
	matched = slices.DeleteFunc(matched, func(terms []int) bool { return terms == nil })
	has := make([]atomic.Bool, len(p.docs))
	return has, errors.Join(err, unpackAll(needed, func(i int, data []byte) error {
		for n, wanted := 0, matched[i]; len(wanted) > 0; n++ {
			var item []byte
			if item, data = cutItem(data); n == wanted[0] {
				eachPlace(item, func(place int) { has[place].Store(true) })
				wanted = wanted[1:]
			}
		}
		return nil
	}))
}

// appendItem adds a term or its postings to a block, after its length.
func appendItem[T string | []byte](data []byte, item T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(item))), item...)
}

// cutItem splits off a block's first item. It panics if there is none.
func cutItem[T string | []byte](data T) (item, rest T) {
	length, n := 0, 0
	for more := true; more; n++ {
		length, more = length|int(data[n]&0x7f)<<(7*n), data[n] >= 0x80
	}
	return data[n : n+length], data[n+length:]
}
