package render

import (
	"bytes"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/acrec/acrec/projections/internal/typeset"
	"github.com/acrec/acrec/projections/status"
)

const (
	gutter    = "  "
	narrowest = 20 // a column is never folded to less than this
)

// table writes rows under a header. Long cells are folded onto further lines, so
// that nothing is hidden.
func (t terminal) table(header []string, rows [][]string, verdicts string) error {
	if len(rows) == 0 {
		return nil
	}
	cells := make([][]string, len(rows))
	widths := make([]int, len(header))
	for i, title := range header {
		widths[i] = twwidth.Width(title)
	}
	for r, row := range rows {
		for i, cell := range row {
			cells[r] = append(cells[r], Text(cell))
			widths[i] = max(widths[i], twwidth.Width(cells[r][i]))
		}
	}
	fit(widths)
	for _, row := range cells {
		for i := range row {
			row[i] = strings.Join(typeset.Fold(row[i], widths[i]), "\n")
			if verdicts != "" && header[i] == verdicts {
				row[i] = t.paint(row[i], cellVerdict, status.Status(cellVerdict.FindString(row[i])))
			}
		}
	}
	return t.draw(header, cells)
}

// fit narrows the widest columns until the table fits.
func fit(widths []int) {
	excess := len(gutter)*(len(widths)-1) - typeset.Width
	for i := range widths {
		widths[i] = min(widths[i], typeset.Width)
		excess += widths[i]
	}
	for ; excess > 0 && slices.Max(widths) > narrowest; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
}

func (t terminal) draw(header []string, cells [][]string) error {
	var drawn bytes.Buffer
	table := tablewriter.NewTable(&drawn,
		tablewriter.WithRendition(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		}),
		tablewriter.WithPadding(tw.Padding{Right: gutter, Overwrite: true}),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAlignment(tw.AlignLeft),
		tablewriter.WithRowAlignment(tw.AlignLeft),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
	)
	table.Header(header)
	if err := table.Bulk(cells); err != nil {
		return err
	}
	if err := table.Render(); err != nil {
		return err
	}
	for line := range strings.Lines(drawn.String()) {
		t.println(line)
	}
	return nil
}
