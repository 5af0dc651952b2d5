package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/acrec/acrec/guard/lazyregexp"
)

const quoteMarks = "\"'`“”„‘’«"

var misplacedVariable = lazyregexp.New(`\$\{|(^|/)\$\w`)

// A typo is a way to mistype a pattern that leaves it valid, but unable to match what was meant.
type typo struct {
	// hint is text that the typo needs. Most patterns lack it, which saves compiling the shape.
	hint  string
	shape lazyregexp.Regexp
	// advice says what is wrong. If it holds %q, that is the pattern with the shape replaced by repair.
	advice, repair string
}

const notFilledIn = "nothing fills in this folder; a pattern starts at the workspace, so write %q"

var typos = []typo{
	{`\`, lazyregexp.New(`\\($|[\w.])|\\(\*\*)`), `separate folders with /, as in %q; a \ only quotes a special character`, "/$1$2"},
	{"#", lazyregexp.New(`^# .*|\s+#(\s.*|[^\d\s][^/]*)?$|([*/]|\.\w+|[a-z]{2})#\s*[a-zA-Z][^#/]*$`),
		`a comment needs a space before its #, and goes outside any quotes; write %q, or \# for the character`, "$2"},
	{"-", lazyregexp.New(`^-\s*`), `the pattern starts with a dash; in a list write "- " and then %q`, ""},
	{"!", lazyregexp.New(`^!`), `a pattern cannot be negated with !; list %q under except`, ""},
	{"(", lazyregexp.New(`[@!+?*]\(.*\)|\([^()]*\|[^()]*\)`), `alternatives are written {a,b}, and cannot be negated or repeated; write \( for the character`, ""},
	{"+", lazyregexp.New(`(\.|\[[^\]]+\])\+($|/)`), `a pattern is a glob, not a regular expression; write %q, or \+ for the character`, "*$2"},
	{"$(", lazyregexp.New(`^\$\(\w+\)/`), notFilledIn, ""},
	{"%", lazyregexp.New(`^%\w+%/`), notFilledIn, ""},
	{"<", lazyregexp.New(`^<\w+>/`), notFilledIn, ""},
	{"file:", lazyregexp.New(`^file://`), "a pattern is a path, not a URL; write %q", ""},
	{":", lazyregexp.New(`\[:[a-z]+:\]`), "named classes are not supported; list the characters, as in [a-zA-Z] or [0-9]", ""},
	{"{", lazyregexp.New(`\{\w+(\.\.|-)\w+\}`), "braces take a list, as in {1,2,3}; a range of characters is written [1-3]", ""},
	{"{", lazyregexp.New(`(^|[^$])\{[^{},]*\}`), `braces need a comma, as in {a,b}; a variable is written ${name}, and the character \{`, ""},
	{"{", lazyregexp.New(`(\{[^{}]*,)\s+|(\{)\s+|\s+(,[^{}]*\}|\})`), "a space in braces becomes part of the name; write %q", "$1$2$3"},
	{"{", lazyregexp.New(`^\{(,[^{}]*|[^{}]*,)\}/`), "an empty alternative here would start at the root; write . for the workspace", ""},
}

// starTypos are looked for last, since a list such as "a/**,b/**" also has a ** inside a name.
var starTypos = []typo{
	{"*", lazyregexp.New(`(^|/)\*{3,}($|/)`), "a wildcard is * or **; write %q", "$1**$2"},
	{"*", lazyregexp.New(`(^|/)\*\*+([^/*,}])`), "** crosses folders only as a whole name; write %q", "$1**/*$2"},
	{"*", lazyregexp.New(`([^/*,{}])\*\*+`), "** crosses folders only as a whole name; write %q", "$1*/**"},
}

var (
	escaped     = lazyregexp.New(`\\[^\w.*]|\\\*`)
	braceGroup  = lazyregexp.New(`\{[^{}]*\}|\[[ ,]\]`)
	classRange  = lazyregexp.New(`\[(\w)-(\w)\]`)
	numberRange = lazyregexp.New(`\[\d+-\d\d+\]`)
	separator   = lazyregexp.New(`\s*[,;|]\s*|\s+(?:-\s+)?|:[/~]`)
	// A pattern seems to end at a wildcard folder or a slash, and to start at a root, a set or a dotfile.
	patternEnd   = lazyregexp.New(`(\*\*|/\*?|\*\.\w+)$`)
	patternStart = lazyregexp.New(`^(/|~/|@|\*\*|\.{0,2}/|\$\{|"|\.[a-z])`)
	fileName     = lazyregexp.New(`\.[a-z]{2,5}$`)
)

// hideEscapes replaces each quoted character, such as `\,`, with two plain ones.
func hideEscapes(pattern string) string {
	if !strings.Contains(pattern, `\`) {
		return pattern
	}
	return escaped().ReplaceAllString(pattern, "__")
}

// Check refuses a path pattern that is probably not what its writer meant, and
// gives the likely spelling: "**.pem" for "**/*.pem", or "a/**, b/**" for a list.
// A character that is quoted with a backslash is always taken at its word.
func Check(pattern string) error {
	if _, err := Expand(pattern); err != nil {
		return err
	}
	if i := strings.IndexFunc(pattern, isInvisible); i >= 0 {
		r, _ := utf8.DecodeRuneInString(pattern[i:])
		return fmt.Errorf("the pattern holds the invisible character %U; remove it, or write ? to match it", r)
	}
	if first, _ := utf8.DecodeRuneInString(pattern); strings.ContainsRune(quoteMarks, first) {
		return errors.New(`the pattern starts with a quotation mark; put plain "quotes" around it, once`)
	}
	plain := hideEscapes(pattern)
	if strings.HasSuffix(pattern, `\**`) {
		plain = pattern // as in private\**, which quotes no star
	}
	return cmp.Or(checkTypos(typos, pattern, plain), checkList(pattern, plain), checkTypos(starTypos, pattern, plain), checkRanges(plain))
}

// checkTypos takes a pattern as it was written, and with its escapes hidden.
func checkTypos(typos []typo, pattern, plain string) error {
	for _, s := range typos {
		switch {
		case !strings.Contains(plain, s.hint), !s.shape().MatchString(plain):
		case strings.Contains(s.advice, "%q"):
			return fmt.Errorf(s.advice, s.shape().ReplaceAllString(pattern, s.repair))
		default:
			return errors.New(s.advice)
		}
	}
	return nil
}

func isInvisible(r rune) bool {
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf)
}

func checkRanges(pattern string) error {
	if !strings.Contains(pattern, "[") {
		return nil
	}
	for _, match := range classRange().FindAllStringSubmatch(pattern, -1) {
		if low, high := match[1], match[2]; low > high {
			return fmt.Errorf("the range %s-%s is empty; write %[2]s-%[1]s", low, high)
		}
	}
	if numberRange().MatchString(pattern) {
		return errors.New("[ ] matches one character, so it cannot hold a range of numbers; write [0-9]*, or a list such as {9,10,11}")
	}
	return nil
}

// checkList refuses several patterns that were typed as one. Names such as
// "My Files/**" and "Smith, John.pdf" are not lists.
func checkList(pattern, plain string) error {
	if !strings.ContainsAny(plain, " ,;|:") {
		return nil
	}
	plain = strings.ReplaceAll(plain, "://", "___") // a URL, under actors
	for braceGroup().MatchString(plain) {
		plain = braceGroup().ReplaceAllStringFunc(plain, func(group string) string { return strings.Repeat("_", len(group)) })
	}
	var items []string
	start, isList := 0, false
	for _, at := range separator().FindAllStringIndex(plain, -1) {
		if plain[at[0]] == ':' {
			at[1]-- // the slash belongs to the next pattern
		}
		isList = isList || splitsList(plain[start:at[0]], plain[at[0]:at[1]], pattern[at[1]:])
		items = append(items, fmt.Sprintf("%q", pattern[start:at[0]]))
		start = at[1]
	}
	if !isList {
		return nil
	}
	if start < len(pattern) {
		items = append(items, fmt.Sprintf("%q", pattern[start:]))
	}
	return fmt.Errorf(`this looks like several patterns; write a list, as in [%s], or a \ before a space or comma in a name`, strings.Join(items, ", "))
}

// splitsList reports whether a separator stands between two patterns, and not inside a name.
func splitsList(before, separator, after string) bool {
	first, _ := utf8.DecodeRuneInString(after)
	nextWord, _, _ := strings.Cut(after, " ")
	switch {
	case after == "", patternEnd().MatchString(before), patternStart().MatchString(after):
		return true
	case strings.ContainsAny(separator, ",;|"):
		isProse := separator == ", " && unicode.IsUpper(first)
		return !isProse
	default:
		return fileName().MatchString(before) && fileName().MatchString(nextWord)
	}
}
