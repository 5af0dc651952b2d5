package render

import (
	"io"
	"strings"

	"github.com/acrec/acrec/projections/internal/typeset"
)

// Lines writes lines of recorded text for a terminal. A long one is folded, and
// goes on a little to the right of where it began.
func Lines(w io.Writer, lines []string) error {
	const hang = "    "
	var out strings.Builder
	for _, line := range lines {
		text := strings.TrimLeft(line, " ")
		indent := line[:min(len(line)-len(text), typeset.Width/2)]
		for i, part := range typeset.Fold(Text(text), typeset.Width-len(indent)-len(hang)) {
			out.WriteString(indent + hang[:min(i, 1)*len(hang)] + part + "\n")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
