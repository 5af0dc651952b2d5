package render

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

// CSV writes rows under a header, one line each. A cell that a spreadsheet would
// take for a formula gets an apostrophe before it.
func CSV(w io.Writer, header []string, rows [][]string) error {
	records := make([][]string, 0, len(rows)+1)
	for _, row := range append([][]string{header}, rows...) {
		record := make([]string, len(row))
		for i, cell := range row {
			record[i] = csvCell(cell)
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func csvCell(s string) string {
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
