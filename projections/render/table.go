package render

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/acrec/acrec/projections/internal/typeset"
)

const (
	gutter    = "  "
	narrowest = 20 // a column is never folded to less than this
)

// Table writes rows under a header. Cells may hold any recorded text. Long ones
// are folded onto further lines, so that nothing is hidden.
func Table(w io.Writer, header []string, rows [][]string) error {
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
		}
	}
	return draw(w, header, cells)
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

func draw(w io.Writer, header []string, cells [][]string) error {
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
		if _, err := io.WriteString(w, strings.TrimRight(line, " \n")+"\n"); err != nil {
			return err
		}
	}
	return nil
}
