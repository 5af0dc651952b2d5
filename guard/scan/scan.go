// Package scan reads a shell, Python or Go source file and reports what in it
// looks dangerous, without running it. It follows constants, aliases and
// wrappers, but it is a warning and no boundary: it knows nothing of the sandbox,
// and opens no file that a script refers to.
package scan

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// MaxSize is the size of the largest file that is scanned, in bytes.
const MaxSize = 4 << 20

const (
	maxDepth   = 24      // of scripts within scripts, and of calls that are followed
	maxSteps   = 500_000 // statements and expressions looked at in one file
	maxTokens  = 500_000 // words and marks in one script
	maxParsers = 64      // runs of python3 for one file
	maxCode    = 200     // characters of a line that a Pattern quotes
)

// A Language is a kind of script.
type Language string

// The languages.
const (
	Shell   Language = "shell"
	Python  Language = "python"
	Go      Language = "go"
	Unknown Language = "unknown"
)

// A Kind is a kind of danger.
type Kind string

// The kinds. What could not be read is unsafe.
const (
	Network      Kind = "network"
	Destructive  Kind = "destructive"
	Privilege    Kind = "privilege"
	Exfiltration Kind = "exfiltration"
	Execution    Kind = "execution"
	Unparsed     Kind = "unparsed"
)

// A Pattern is one dangerous thing at one line.
type Pattern struct {
	Line int `json:"line_number"`
	// Kind is one of docs/reference/scanner.md.
	Kind        Kind   `json:"pattern_type"`
	Code        string `json:"code"`
	Description string `json:"description"`
}

// A Report is what was found in one file.
type Report struct {
	Path string `json:"path"`
	// Language is `shell`, `python`, `go` or `unknown`.
	Language Language  `json:"script_type"`
	Safe     bool      `json:"is_safe"`
	Patterns []Pattern `json:"patterns"`
}

// Source scans a file's content. Where its shebang and its extension disagree
// it could be run as either, so it is scanned as both.
func Source(name string, source []byte) Report {
	source = bytes.TrimPrefix(source, []byte("\ufeff"))
	s := &scanner{line: 1, cwd: workspace, files: map[string]string{}, gitAliases: map[string]string{}}
	language := Detect(name, source)
	if len(source) > MaxSize {
		s.report(Unparsed, "the file is larger than %d MiB", MaxSize>>20)
	} else {
		s.command(Shebang(source), "")
		s.script(language, string(source))
		if other := byExtension(name); other != language && other != Unknown {
			s.script(other, string(source))
		}
	}
	return Report{Path: name, Language: language, Safe: len(s.found) == 0, Patterns: s.patterns(source)}
}

// Detect tells a file's language by its shebang, or else by its extension.
func Detect(name string, source []byte) Language {
	argv := Shebang(source)
	if len(argv) == 0 {
		return byExtension(name)
	}
	for _, word := range argv {
		if language := interpreted(path.Base(word)); language != Unknown {
			return language
		}
	}
	return Unknown
}

// Shebang returns the words of a script's #! line, if it has one.
func Shebang(source []byte) []string {
	first, _, _ := bytes.Cut(source, []byte("\n"))
	if command, ok := bytes.CutPrefix(first, []byte("#!")); ok {
		return strings.Fields(string(command))
	}
	return nil
}

func byExtension(name string) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".sh", ".bash", ".ksh", ".zsh":
		return Shell
	case ".py", ".pyw":
		return Python
	case ".go":
		return Go
	}
	return Unknown
}

// interpreted returns the language that a program runs.
func interpreted(program string) Language {
	switch name := strings.TrimRight(program, "0123456789."); {
	case among(name, "sh bash dash ash ksh mksh zsh"):
		return Shell
	case among(name, "python pypy"):
		return Python
	}
	return Unknown
}

// A scanner holds what all the scripts within one file share.
type scanner struct {
	found []Pattern
	line  int // in the file itself, even while a script within it is read
	// gitAliases holds those that the script has defined.
	gitAliases map[string]string

	cwd   string
	files map[string]string // what the script wrote, by path
	// shell is the innermost shell, and passed holds the variables that the command at hand was given in front of its name.
	shell  *shellWalker
	passed variables
	// arguments are those of the shell that is about to start, from $0 on.
	arguments []string
	// destroyed means that a command has deleted or emptied foundFile.
	destroyed bool

	scripts, calls int // how deeply each is nested
	steps, parsers int
}

func (s *scanner) script(language Language, source string) {
	s.nested(func() {
		switch {
		case tooManyTokens(source):
			s.report(Unparsed, "the script is too involved: it has more than %d words and marks", maxTokens)
		case language == Shell:
			newShell(s).run(source)
		case language == Python:
			s.program(s.parsePython(source))
		case language == Go:
			s.program(s.parseGo(source))
		default:
			s.report(Unparsed, "not shell, Python or Go, by its shebang or its extension")
		}
	})
}

// nested walks the file, or a script within it such as the text of `sh -c` or eval.
func (s *scanner) nested(walk func()) {
	s.scripts++
	defer func() {
		s.scripts--
		if cause := recover(); cause != nil { // the shell parser accepts a few things that its own walker panics on
			s.report(Unparsed, "the scanner failed: %v", cause)
		}
	}()
	if s.scripts > maxDepth {
		s.report(Unparsed, "scripts are nested more than %d deep", maxDepth)
		return
	}
	walk()
}

// tooManyTokens is asked before parsing, as a syntax tree takes hundreds of bytes for each.
func tooManyTokens(source string) bool {
	if len(source) <= maxTokens {
		return false
	}
	count, inWord := 0, false
	for _, r := range source {
		letter := r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
		continuesWord := letter && inWord
		if !unicode.IsSpace(r) && !continuesWord {
			count++
		}
		inWord = letter
	}
	return count > maxTokens
}

// at sets the line that findings are reported at. A nested script keeps the line on which it starts.
func (s *scanner) at(line int) {
	if s.scripts == 1 && line > 0 {
		s.line = line
	}
}

// step counts one statement or expression, and reports false once there have been too many.
func (s *scanner) step() bool {
	s.steps++
	if s.steps == maxSteps {
		s.report(Unparsed, "the script is too involved to follow to its end")
	}
	return s.steps < maxSteps
}

func (s *scanner) report(kind Kind, format string, args ...any) {
	s.found = append(s.found, Pattern{Line: s.line, Kind: kind, Description: withoutPlaceholders(fmt.Sprintf(format, args...))})
}

// patterns returns the first finding of each kind on each line.
func (s *scanner) patterns(source []byte) []Pattern {
	order := func(a, b Pattern) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Kind, b.Kind)) }
	slices.SortStableFunc(s.found, order)
	found := slices.CompactFunc(s.found, func(a, b Pattern) bool { return order(a, b) == 0 })
	lines := bytes.Split(source, []byte("\n"))
	for i, p := range found {
		found[i].Code = fmt.Sprintf("%.*s", maxCode, bytes.TrimSpace(lines[min(p.Line, len(lines))-1]))
	}
	return found
}

// among reports whether word is in a list that spaces separate.
func among(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

func anyAmong(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return among(word, list) })
}
