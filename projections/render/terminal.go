package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/projections/internal/typeset"
)

// A terminal writes lines. Its buffer keeps the first error until it is flushed.
type terminal struct {
	*bufio.Writer
	colour bool
}

// writeTerminal puts the answer last, where it stays on the screen.
func writeTerminal(w io.Writer, d *Document) error {
	if d.Raw != nil {
		return d.Raw(w)
	}
	t := terminal{bufio.NewWriter(w), d.Colour}
	sections := slices.DeleteFunc(slices.Clone(d.Sections), func(s Section) bool { return s.isEmpty() })
	for i, s := range sections {
		if i > 0 {
			t.println("")
		}
		if err := t.section(&s); err != nil {
			return err
		}
	}
	if d.Answer != "" {
		if len(sections) > 0 {
			t.println("")
		}
		t.println(t.paint(folded(d.Answer), answerVerdict, d.Status))
	}
	return t.Flush()
}

func (t terminal) section(s *Section) error {
	indent := ""
	if s.Title != "" {
		t.println(folded(s.Title))
		indent = "  "
	}
	shown := s.Rows[:min(len(s.Rows), cmp.Or(s.Limit, len(s.Rows)))]
	if err := t.table(s.Header, shown, s.Verdicts); err != nil {
		return err
	}
	if more := len(s.Rows) - len(shown); more > 0 {
		t.println(fmt.Sprintf("and %d more; --format csv or json lists all", more))
	}
	for line := range s.lines {
		t.println(folded(indent + line))
	}
	for _, line := range s.Verbatim {
		t.println(Text(strings.ReplaceAll(line, "\t", "    ")))
	}
	return nil
}

// folded escapes and breaks a long line, which goes on a little to the right of where it began.
func folded(line string) string {
	const hang = "    "
	text := strings.TrimLeft(line, " ")
	indent := line[:min(len(line)-len(text), typeset.Width/2)]
	parts := typeset.Fold(Text(text), typeset.Width-len(indent)-len(hang))
	for i, part := range parts {
		if i > 0 {
			part = hang + part
		}
		parts[i] = strings.TrimRight(indent+part, " ")
	}
	return strings.Join(parts, "\n")
}

func (t terminal) println(line string) {
	_, _ = t.WriteString(strings.TrimRight(line, " \n"))
	_ = t.WriteByte('\n')
}
