package rows

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/typeset"
	"github.com/acrec/acrec/projections/render"
)

// NewCSV writes a header and then one line a row. A list is a JSON array, and null is an empty cell.
func NewCSV(w io.Writer, columns []Column) Writer {
	table := &csvWriter{out: csv.NewWriter(w), columns: columns}
	for _, column := range columns {
		table.row = append(table.row, column.Name)
	}
	_ = table.EndRow() // Close reports the error
	return table
}

type csvWriter struct {
	out     *csv.Writer
	columns []Column
	row     []string
}

func (t *csvWriter) Cell(column int) Cell {
	return &csvCell{text: &t.row[column], of: t.columns[column].Type}
}

func (t *csvWriter) EndRow() error {
	defer clear(t.row)
	return t.out.Write(t.row)
}

func (t *csvWriter) Close() error {
	t.out.Flush()
	return t.out.Error()
}

type csvCell struct {
	text *string
	of   Type
	// Most cells repeat the one above, so the last value is kept with its text.
	last     []string
	lastText string
}

func (c *csvCell) SetText(text string) {
	if c.of == JSON {
		*c.text = text
		return
	}
	if len(c.last) == 0 || c.last[0] != text {
		c.last, c.lastText = append(c.last[:0], text), render.CSVCell(typeset.Escape(text))
	}
	*c.text = c.lastText
}

func (c *csvCell) SetInteger(n int64) {
	if c.of == Time {
		*c.text = event.Time(n).String()
	} else {
		*c.text = strconv.FormatInt(n, 10)
	}
}

func (c *csvCell) SetBoolean(b bool) { *c.text = strconv.FormatBool(b) }

func (c *csvCell) SetList(items []string) {
	if c.lastText == "" || !slices.Equal(c.last, items) {
		c.last, c.lastText = append(c.last[:0], items...), Encode(items)
	}
	*c.text = c.lastText
}

// Encode gives the text of a JSON cell. The value must be one that JSON can hold.
func Encode(v any) string {
	var text strings.Builder
	if err := render.JSONLine(&text, v); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
