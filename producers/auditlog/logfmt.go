package auditlog

import (
	"errors"
	"strconv"
	"strings"
)

// logfmtParser reads lines of key=value.
type logfmtParser struct {
	*dialect
	root *fieldNode
}

func newLogfmt(d *dialect) parser {
	return &logfmtParser{d, &fieldNode{vocabulary: newVocabulary(d.Fields)}}
}

func isLogfmt(record string) bool {
	pairs, err := eachPair(record, func(string, string) {})
	return err == nil && pairs >= 2
}

func (p *logfmtParser) parse(record string, e *entry) error {
	if e.layout = strings.HasPrefix(record, "#"); e.layout {
		return nil
	}
	var r row
	pairs, err := eachPair(record, func(key, value string) { r.set(p.root.child(key).meaning, value) })
	if err != nil {
		return err
	}
	if pairs == 0 {
		return errors.New("the line has no key=value")
	}
	return p.claim(&r, e)
}

// eachPair visits the pairs of a line and counts them. Bare words are passed over.
func eachPair(text string, visit func(key, value string)) (pairs int, err error) {
	for {
		text = strings.TrimLeft(text, " \t")
		end := strings.IndexAny(text, " \t=")
		if end < 0 {
			return pairs, nil
		}
		key, isPair := text[:end], text[end] == '='
		if text = text[end+1:]; !isPair {
			continue
		}
		var value string
		if value, text, err = cutValue(text); err != nil {
			return pairs, err
		}
		visit(key, value)
		pairs++
	}
}

// cutValue takes a word, or a string in double quotes, off the front of text.
func cutValue(text string) (value, rest string, err error) {
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexAny(text, " \t"); end >= 0 {
			return text[:end], text[end:], nil
		}
		return text, "", nil
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return unquote(text[:i+1]), text[i+1:], nil
		}
	}
	return "", "", errors.New("a quoted value has no end")
}

func unquote(quoted string) string {
	if strings.Contains(quoted, `\`) {
		if value, err := strconv.Unquote(quoted); err == nil {
			return value
		}
	}
	return quoted[1 : len(quoted)-1]
}
