package render

import (
	"fmt"
	"io"
	"strings"
)

// GitHub drops a step summary of over 1 MiB, so tables are cut well short of it.
const (
	maxMarkdown = 900 << 10
	maxCell     = 1000
)

// A Section is a heading, some paragraphs and a table. Each may be absent, and
// all are plain text.
type Section struct {
	Title  string
	Text   []string
	Header []string
	Rows   [][]string
}

// Markdown writes sections for a job's summary or a comment. The first one's
// title heads the others. A later section whose table has no row is left out.
func Markdown(w io.Writer, sections ...Section) error {
	var b strings.Builder
	for i, s := range sections {
		if i > 0 && s.Header != nil && len(s.Rows) == 0 && len(s.Text) == 0 {
			continue
		}
		if s.Title != "" {
			fmt.Fprintf(&b, "%s %s\n\n", strings.Repeat("#", min(i, 1)+2), markdownText(s.Title))
		}
		for _, paragraph := range s.Text {
			b.WriteString(markdownParagraph(paragraph) + "\n\n")
		}
		markdownTable(&b, s.Header, s.Rows)
	}
	_, err := io.WriteString(w, strings.TrimSuffix(b.String(), "\n"))
	return err
}

func markdownTable(b *strings.Builder, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	markdownRow(b, header)
	b.WriteString(strings.Repeat("|---", len(header)) + "|\n")
	for i, row := range rows {
		if b.Len() > maxMarkdown {
			fmt.Fprintf(b, "\nLeft out for length: %s. The JSON output has all.\n", Count(len(rows)-i, "row"))
			break
		}
		markdownRow(b, row)
	}
	b.WriteString("\n")
}

func markdownRow(b *strings.Builder, cells []string) {
	for _, cell := range cells {
		b.WriteString("| " + markdownText(cell) + " ")
	}
	b.WriteString("|\n")
}

// markdownParagraph also escapes what would start a list, a heading or a block of code.
func markdownParagraph(s string) string {
	s = strings.TrimLeft(markdownText(s), " ")
	mark := len(s) - len(strings.TrimLeft(s, "0123456789"))
	if mark < len(s) && (mark == 0 && strings.IndexByte("+-=", s[0]) >= 0 || mark > 0 && strings.IndexByte(".)", s[mark]) >= 0) {
		return s[:mark] + `\` + s[mark:]
	}
	return s
}

// markdownText escapes what would be markup, a link or a formula, and no more,
// so that the source stays readable.
func markdownText(s string) string {
	s = Text(Shorten(s, maxCell))
	var b strings.Builder
	for i := range len(s) {
		switch c := s[i]; {
		case c == '<':
			b.WriteString("&lt;")
		case c == '>':
			b.WriteString("&gt;")
		case c == '&':
			b.WriteString("&amp;")
		case isMarkup(s, i):
			b.Write([]byte{'\\', c})
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}

func isMarkup(s string, i int) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(s) && ('a' <= s[i]|0x20 && s[i]|0x20 <= 'z' || '0' <= s[i] && s[i] <= '9')
	}
	switch s[i] {
	case '_':
		return !inWord(i-1) || !inWord(i+1)
	case ':':
		return strings.HasPrefix(s[i:], "://")
	case '.':
		return i >= 3 && strings.EqualFold(s[i-3:i], "www")
	default:
		return strings.IndexByte("\\`*[]|~#$", s[i]) >= 0
	}
}
