package index

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

// postings are the places, in a part's list of runs, of those that have one term. They
// ascend, and each is written as the uvarint of its distance from the one before.
type postings struct {
	data []byte
	last uint64
}

func (p *postings) add(place int) {
	p.data, p.last = binary.AppendUvarint(p.data, uint64(place)-p.last), uint64(place)
}

// eachPlace reads the data of postings.
func eachPlace(data []byte, visit func(place int)) {
	for place := uint64(0); len(data) > 0; {
		distance, n := binary.Uvarint(data)
		if n <= 0 {
			panic("a number is cut short") // see guarded
		}
		place, data = place+distance, data[n:]
		visit(int(place))
	}
}

// A batch holds the runs that are to become the next part.
type batch[S any] struct {
	docs  []*doc[S]
	terms map[string]*postings
	// size estimates its memory.
	size int
}

const (
	maxBatchSize = 32 << 20
	termOverhead = 90
)

func (b *batch[S]) add(d *doc[S], terms []string) {
	if b.terms == nil {
		b.terms = map[string]*postings{}
	}
	for _, term := range terms {
		p := b.terms[term]
		if p == nil {
			p = new(postings)
			b.terms[strings.Clone(term)] = p
			b.size += len(term) + termOverhead
		}
		p.add(len(b.docs))
	}
	b.docs, b.size = append(b.docs, d), b.size+2*len(terms)
}

// sorted yields each term with its postings, in order.
func (b *batch[S]) sorted(yield func(string, []byte) bool) {
	for _, term := range slices.Sorted(maps.Keys(b.terms)) {
		if !yield(term, b.terms[term].data) {
			return
		}
	}
}
