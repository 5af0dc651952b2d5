package index

import (
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// merge replaces some parts with one that has their living runs.
func (x *Index[S]) merge(parts []*part[S]) error {
	var docs []*doc[S]
	cursors := make([]*cursor, len(parts))
	for i, p := range parts {
		cursors[i] = &cursor{view: p.view, places: make([]int, len(p.docs))}
		for place, d := range p.docs {
			if cursors[i].places[place] = -1; !d.dead {
				cursors[i].places[place], docs = len(docs), append(docs, d)
			}
		}
	}
	var merged *part[S]
	if len(docs) > 0 {
		var err error
		if merged, err = writePart(filepath.Join(x.dir, x.prefix), docs, mergeTerms(cursors)); err != nil {
			return err
		}
	}
	for _, p := range parts {
		x.discard(p)
	}
	if merged != nil {
		x.adopt(merged)
	}
	return nil
}

// mergeTerms yields the terms of all the cursors in order, each once.
func mergeTerms(cursors []*cursor) func(yield func(string, []byte) bool) {
	return func(yield func(string, []byte) bool) {
		for _, c := range cursors {
			c.advance()
		}
		var all postings
		for term := firstTerm(cursors); term != ""; term = firstTerm(cursors) {
			all = postings{data: all.data[:0]}
			for _, c := range cursors {
				if c.term != term {
					continue
				}
				eachPlace(c.postings, func(place int) {
					if c.places[place] >= 0 {
						all.add(c.places[place])
					}
				})
				c.advance()
			}
			if len(all.data) > 0 && !yield(term, all.data) {
				return
			}
		}
	}
}

func firstTerm(cursors []*cursor) (first string) {
	for _, c := range cursors {
		if c.term != "" && (first == "" || c.term < first) {
			first = c.term
		}
	}
	return first
}

// A cursor reads a part's terms in order. It panics on damage: see guarded.
type cursor struct {
	view func(read func(*bolt.Tx) error) error
	// places has each run's place in the merged part, or -1.
	places []int
	// term is empty at the end.
	term     string
	postings []byte

	// key is that of the block which is being read.
	key          []byte
	moreTerms    string
	morePostings []byte
}

func (c *cursor) advance() {
	if c.moreTerms == "" {
		if err := c.view(c.readNextBlock); err != nil {
			panic(err)
		}
	}
	if c.term = ""; c.moreTerms != "" {
		c.term, c.moreTerms = cutItem(c.moreTerms)
		c.postings, c.morePostings = cutItem(c.morePostings)
	}
}

func (c *cursor) readNextBlock(tx *bolt.Tx) error {
	key, packedTerms := tx.Bucket(termsBucket).Cursor().Seek(append(c.key, 0))
	if key == nil {
		return nil
	}
	terms, err := decompressor().DecodeAll(packedTerms, nil)
	if err != nil {
		return err
	}
	c.key, c.moreTerms = append(c.key[:0], key...), string(terms)
	packedPostings := tx.Bucket(postingsBucket).Get(key)
	c.morePostings, err = decompressor().DecodeAll(packedPostings, nil)
	return err
}
