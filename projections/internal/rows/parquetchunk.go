package rows

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/acrec/acrec/projections/internal/typeset"
)

// Parquet's definition levels. Of a list, present alone means that it is empty.
const (
	null = iota
	present
	listItem
)

// Parquet's repetition levels.
const (
	newRow = iota
	sameRow
)

// A chunk is one column of the unwritten row group.
type chunk struct {
	Column
	group *groupSize
	// rows is how many rows the levels cover. The nulls after them are added with the next value, so they cost nothing until then.
	rows                     int
	definitions, repetitions []byte

	integers []int64
	booleans []bool
	// Text is kept as indexes into a dictionary. last is the text of the last index.
	indexes    []int32
	indexOf    map[string]int32
	dictionary []byte
	last       string
}

func (c *chunk) SetText(text string) {
	c.beginRow(present)
	c.addText(text)
}

func (c *chunk) SetInteger(n int64) {
	if c.beginRow(present); c.Type == Time {
		n /= 1000
	}
	c.integers = append(c.integers, n)
}

func (c *chunk) SetBoolean(b bool) {
	c.beginRow(present)
	c.booleans = append(c.booleans, b)
}

func (c *chunk) SetList(items []string) {
	if len(items) == 0 {
		c.beginRow(present)
		return
	}
	c.beginRow(listItem)
	c.addText(items[0])
	for _, item := range items[1:] {
		c.definitions, c.repetitions = append(c.definitions, listItem), append(c.repetitions, sameRow)
		c.addText(item)
	}
}

func (c *chunk) beginRow(definition byte) {
	if c.rows < c.group.rows {
		c.padNulls()
	}
	c.rows++
	if c.definitions = append(c.definitions, definition); c.Type == List {
		c.repetitions = append(c.repetitions, newRow)
	}
}

func (c *chunk) padNulls() {
	missing := c.group.rows - c.rows
	c.rows += missing
	if c.definitions = append(c.definitions, make([]byte, missing)...); c.Type == List {
		c.repetitions = append(c.repetitions, make([]byte, missing)...)
	}
}

func (c *chunk) addText(text string) {
	c.group.bytes += 4
	if n := len(c.indexes); n > 0 && text == c.last {
		c.indexes = append(c.indexes, c.indexes[n-1])
		return
	}
	index, known := c.indexOf[text]
	if !known {
		index = int32(len(c.indexOf))
		c.indexOf[strings.Clone(text)] = index // text may be part of a whole frame
		stored := text
		if c.Type != JSON {
			stored = typeset.Escape(text)
		}
		c.dictionary = append(binary.LittleEndian.AppendUint32(c.dictionary, uint32(len(stored))), stored...)
		c.group.bytes += len(stored)
	}
	c.indexes, c.last = append(c.indexes, index), text
}

// statistics lets a reader skip a row group by its times and numbers.
func (c *chunk) statistics() format.Statistics {
	stats := format.Statistics{NullCount: int64(len(c.definitions) - len(c.indexes) - len(c.integers) - len(c.booleans))}
	if len(c.integers) > 0 {
		stats.MinValue = binary.LittleEndian.AppendUint64(nil, uint64(slices.Min(c.integers)))
		stats.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(slices.Max(c.integers)))
	}
	return stats
}

// appendPage encodes the levels, and then whichever values the column has.
func (c *chunk) appendPage(page []byte) (_ []byte, err error) {
	definitionBits := 1
	if c.Type == List {
		definitionBits = 2
		if page, err = appendLevels(page, c.repetitions, 1); err != nil {
			return nil, err
		}
	}
	if page, err = appendLevels(page, c.definitions, definitionBits); err != nil {
		return nil, err
	}
	for _, n := range c.integers {
		page = binary.LittleEndian.AppendUint64(page, uint64(n))
	}
	for i, b := range c.booleans {
		if i%8 == 0 {
			page = append(page, 0)
		}
		if b {
			page[len(page)-1] |= 1 << (i % 8)
		}
	}
	if len(c.indexes) == 0 {
		return page, nil
	}
	encoded, err := new(rle.DictionaryEncoding).EncodeInt32(nil, c.indexes)
	return append(page, encoded...), err
}

func appendLevels(page, levels []byte, bits int) ([]byte, error) {
	encoded, err := (&rle.Encoding{BitWidth: bits}).EncodeLevels(nil, levels)
	return append(binary.LittleEndian.AppendUint32(page, uint32(len(encoded))), encoded...), err
}

func (c *chunk) reset() {
	c.rows, c.definitions, c.repetitions = 0, c.definitions[:0], c.repetitions[:0]
	c.integers, c.booleans, c.indexes, c.dictionary = c.integers[:0], c.booleans[:0], c.indexes[:0], c.dictionary[:0]
	clear(c.indexOf)
}
