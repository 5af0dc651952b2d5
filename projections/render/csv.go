package render

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

func writeCSV(w io.Writer, d *Document) error {
	out := csv.NewWriter(w)
	write := func(row []string) bool {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = CSVCell(cell)
		}
		return out.Write(cells) == nil
	}
	if write(d.Columns) {
		d.Records(write)
	}
	out.Flush()
	return out.Error()
}

// CSVCell is Text, with an apostrophe before what a spreadsheet would take for a formula.
func CSVCell(s string) string {
	s = Text(s)
	start := strings.TrimLeft(s, " ")
	if start == "" || start == "-" || strings.IndexByte("=+-@", start[0]) < 0 {
		return s
	}
	if _, err := strconv.ParseInt(s, 10, 64); err == nil {
		return s
	}
	return "'" + s
}
