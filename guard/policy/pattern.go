package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/guard/yamlfile"
)

// Limits on one pattern.
const (
	maxPattern      = 8192
	maxAlternatives = 1024 // what its braces expand to
	maxSegments     = 62   // from its first wildcard on; a bit each in a state
)

// Limits on a whole policy, with its braces expanded.
const (
	maxPatterns = 100_000
	maxExpanded = 16 << 20 // bytes
)

// The folders that every run has.
const (
	varWorkspace = "workspace"
	varProject   = "project"
	varTmp       = "tmp"
	varHome      = "home"
)

// uidVariable may stand anywhere in a pattern.
const uidVariable = "${uid}"

// A template is a path pattern with no braces left, before a run's folders are known.
type template struct {
	// variable names the folder that the pattern starts in. It is empty for the root.
	variable string
	// fallback stands for the variable where a run does not have it.
	fallback *template
	segments []string
	// relative means that the workspace was implied, and not named.
	relative bool
}

// Quote returns the pattern that matches a literal path. A byte that a policy
// file cannot hold becomes "?".
func Quote(path string) string {
	var b strings.Builder
	for i, r := range path {
		switch {
		case invisible(r):
			r = '?'
		case (r == ' ' || r == ',') && (i == 0 || i == len(path)-1 || strings.IndexByte(`/~@"`, path[i+1]) >= 0):
			b.WriteString("[" + string(r) + "]")
			continue
		case strings.ContainsRune(`\*?[]{}$`, r), i == 0 && strings.ContainsRune("~@"+quoteMarks, r):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// parseGlobs expands braces here, as doublestar takes exponential time over them.
func parseGlobs(pattern string) ([]template, error) {
	if err := checkTyping(pattern); err != nil {
		return nil, err
	}
	alternatives, err := expandBraces(pattern)
	if err != nil {
		return nil, err
	}
	templates := make([]template, len(alternatives))
	for i, alternative := range alternatives {
		if templates[i], err = parseTemplate(alternative); err != nil {
			return nil, err
		}
	}
	return templates, nil
}

// checkTyping refuses the slips that leave a valid pattern which matches nothing.
func checkTyping(pattern string) error {
	if i := strings.IndexFunc(pattern, invisible); i >= 0 {
		r, _ := utf8.DecodeRuneInString(pattern[i:])
		return fmt.Errorf("the pattern holds the invisible character %U; remove it, or write ? to match it", r)
	}
	if first, _ := utf8.DecodeRuneInString(pattern); strings.ContainsRune(quoteMarks, first) {
		return errors.New(`the pattern starts with a quotation mark; put plain "quotes" around it, once`)
	}
	for _, start := range []string{"/", "~/", "@", "**", `"`} {
		if strings.Contains(pattern, " "+start) || strings.Contains(pattern, ","+start) && !strings.Contains(pattern, "{") {
			return errors.New(`this looks like several patterns; write a list, as in ["a", "b"]`)
		}
	}
	return nil
}

const quoteMarks = "\"'`“”„‘’«"

func invisible(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) || unicode.Is(unicode.Cf, r)
}

func expandBraces(pattern string) ([]string, error) {
	var done []string
	for queue := []string{pattern}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		marks, err := firstGroup(next)
		if err != nil {
			return nil, err
		}
		if marks == nil {
			done = append(done, next)
		}
		for i := 1; i < len(marks); i++ {
			queue = append(queue, next[:marks[0]]+next[marks[i-1]+1:marks[i]]+next[marks[len(marks)-1]+1:])
		}
		if len(done)+len(queue)-1 > maxAlternatives {
			return nil, fmt.Errorf("its braces expand to over the limit of %d patterns", maxAlternatives)
		}
	}
	return done, nil
}

// firstGroup finds the braces and commas of the first {a,b}.
func firstGroup(s string) ([]int, error) {
	var marks []int
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '[':
			i += max(strings.IndexByte(s[i:], ']'), 0)
		case strings.HasPrefix(s[i:], "${"):
			i += max(strings.IndexByte(s[i:], '}'), 0)
		case c == '{':
			if depth++; depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(marks, i), nil
			}
		}
	}
	if depth > 0 {
		return nil, errors.New("a { is never closed")
	}
	return nil, nil
}

func parseTemplate(pattern string) (template, error) {
	t, rest, err := parseRoot(pattern)
	if err != nil {
		return t, err
	}
	if strings.HasSuffix(pattern, "/") && pattern != "/" {
		rest += "/**"
	}
	wild := 0
	for segment := range strings.SplitSeq(rest, "/") {
		if segment == "" || segment == "." {
			continue
		}
		if err := checkSegment(segment); err != nil {
			return t, err
		}
		if _, plain := literal(strings.ReplaceAll(segment, uidVariable, "0")); wild > 0 || !plain {
			wild++
		}
		if wild > 0 && segment == ".." {
			return t, errors.New(".. cannot follow a wildcard")
		}
		t.segments = append(t.segments, segment)
	}
	if wild > maxSegments {
		return t, fmt.Errorf("the pattern is over the limit of %d names after a wildcard", maxSegments)
	}
	return t, nil
}

// parseRoot splits off the folder that a pattern starts in.
func parseRoot(pattern string) (t template, rest string, err error) {
	first, rest, _ := strings.Cut(pattern, "/")
	switch {
	case first == "~", first == "$HOME":
		return template{variable: varHome}, rest, nil
	case strings.HasPrefix(pattern, "~"):
		return t, "", errors.New(`~ stands only for the recorded user's home; write another's in full, or \~ for a name`)
	case strings.HasPrefix(pattern, "${") && !strings.HasPrefix(pattern, uidVariable):
		name, rest, closed := strings.Cut(pattern[2:], "}")
		if !closed || rest != "" && rest[0] != '/' {
			return t, "", errors.New("a variable is written ${name}, with a / or nothing after it")
		}
		t, err = parseVariable(name)
		return t, rest, err
	case strings.HasPrefix(pattern, "/"), first == "**":
		return t, pattern, nil
	default:
		return template{variable: varWorkspace, relative: true}, pattern, nil
	}
}

func parseVariable(inside string) (template, error) {
	name, fallback, hasFallback := strings.Cut(inside, ":-")
	t := template{variable: name}
	own := []string{varWorkspace, varProject, varTmp, varHome}
	if lower := strings.Replace(strings.ToLower(name), "tmpdir", varTmp, 1); slices.Contains(own, lower) {
		t.variable = lower
	} else if known := variableNames(); !slices.Contains(known, name) {
		return t, fmt.Errorf("unknown variable ${%s} (%s)", name, yamlfile.Suggest(name, append(own, known...)))
	}
	if !hasFallback {
		return t, nil
	}
	other, err := parseTemplate(strings.TrimRight(fallback, "/"))
	t.fallback = &other
	return t, err
}

// checkSegment refuses what doublestar would accept and then never match.
func checkSegment(segment string) error {
	segment = strings.ReplaceAll(segment, uidVariable, "0")
	for i := 0; i < len(segment); i++ {
		switch rest := segment[i+1:]; {
		case segment[i] == '\\' && (rest == "" || isWordStart(rest[0]) || rest[0] == '.' || strings.HasPrefix(rest, "**")):
			return errors.New(`separate folders with /; a \ only quotes one of \*?[]{}$`)
		case segment[i] == '\\':
			i++
		case segment[i] == '$' && rest != "" && (rest[0] == '{' || i == 0 && isWordStart(rest[0])):
			return errors.New(`a variable is written ${name}, at the start of a pattern; write \$ for a dollar sign`)
		}
	}
	if _, plain := literal(segment); !plain && !doublestar.ValidatePattern(segment) {
		return errors.New("a [ or { is not closed, or is empty")
	}
	return nil
}

func isWordStart(c byte) bool {
	return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

// literal returns the one name that a segment matches, if it has no wildcard.
func literal(segment string) (string, bool) {
	var name []byte
	for i := 0; i < len(segment); i++ {
		if strings.IndexByte("*?[", segment[i]) >= 0 {
			return "", false
		}
		if segment[i] == '\\' && i+1 < len(segment) {
			i++
		}
		name = append(name, segment[i])
	}
	return string(name), true
}
