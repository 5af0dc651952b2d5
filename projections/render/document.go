package render

import (
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/projections/status"
)

// A Document is a result, ready to be written in any format. Each format takes
// the parts that it can show. All text is given as it was recorded, unescaped.
type Document struct {
	// Name is the kind of result, such as "compliance". It names the JUnit suite
	// and the SARIF category, and so must not change from job to job.
	Name   string
	Title  string
	Status status.Status
	// Answer is the result in one line. A terminal shows it last, and Markdown first.
	Answer   string
	Sections []Section
	// Colour has the text for a terminal show its verdicts in colour.
	Colour bool

	// Data is the JSON object. List, if set, adds one more field to it.
	Data any
	List *List
	// Tests are for JUnit.
	Tests []Test
	// Rules and Alerts are for SARIF, which also names the Version of acrec.
	Rules   []AlertRule
	Alerts  []Alert
	Version string
	// Columns and Records are for CSV.
	Columns []string
	Records iter.Seq[[]string]
	// Raw, if set, takes the place of the text for a terminal. It is for a result
	// that is a file of its own kind, such as a web page, and does its own escaping.
	Raw func(io.Writer) error
}

// A Section is a heading, a table and some lines, in that order. Each may be absent.
// A section with nothing but the header of a table is left out, heading and all.
type Section struct {
	Title  string
	Header []string
	Rows   [][]string
	// Verdicts is the header of the column, if any, whose cells begin with a status and never with recorded text.
	Verdicts string
	// Limit, if not zero, is how many of the rows a terminal shows.
	Limit int
	// Lines are folded to the width of a terminal, and indented if there is a title.
	// Stream yields further lines, where there are too many to hold.
	Lines  []string
	Stream iter.Seq[string]
	// Verbatim lines are for a terminal only, and are never folded or indented: a
	// program's output, or text to paste.
	Verbatim []string
}

func (s *Section) isEmpty() bool {
	hasContent := len(s.Rows)+len(s.Lines)+len(s.Verbatim) > 0 || s.Stream != nil
	isHeading := s.Title != "" && s.Header == nil
	return !hasContent && !isHeading
}

// lines yields the section's Lines, then those of its Stream.
func (s *Section) lines(yield func(string) bool) {
	for _, line := range s.Lines {
		if !yield(line) {
			return
		}
	}
	if s.Stream != nil {
		s.Stream(yield)
	}
}

// A List is a JSON array that is written an item at a time, to spare memory.
type List struct {
	Key   string
	Items iter.Seq[any]
}

// formats is the table of output formats. A file's extension chooses one.
var formats = []struct {
	name       string
	extensions []string
	write      func(io.Writer, *Document) error
}{
	{"table", nil, writeTerminal},
	{"json", []string{".json", ".jsonl"}, writeJSON},
	{"markdown", []string{".md"}, writeMarkdown},
	{"sarif", []string{".sarif"}, writeSARIF},
	{"junit", []string{".xml"}, writeJUnit},
	{"csv", []string{".csv"}, writeCSV},
	{"parquet", []string{".parquet"}, writeTerminal},
	{"html", []string{".html"}, writeTerminal},
	{"yaml", nil, writeTerminal},
}

// FormatOf returns the format that a file's extension stands for, or "".
func FormatOf(file string) string {
	for _, f := range formats {
		if slices.Contains(f.extensions, strings.ToLower(path.Ext(file))) {
			return f.name
		}
	}
	return ""
}

// Write writes the document in the format of that name.
func (d Document) Write(w io.Writer, format string) error {
	for _, f := range formats {
		if f.name == format {
			return f.write(w, &d)
		}
	}
	return fmt.Errorf("there is no format %q", format)
}

// String is the document as a terminal shows it.
func (d Document) String() string {
	var text strings.Builder
	_ = writeTerminal(&text, &d) // a Builder takes every write
	return text.String()
}
