package auditlog

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// jsonlParser reads one JSON object a line.
type jsonlParser struct {
	*dialect
	root *fieldNode
}

func newJSONL(d *dialect) parser {
	return &jsonlParser{d, &fieldNode{vocabulary: newVocabulary(d.Fields)}}
}

func (p *jsonlParser) parse(record string, e *entry) error {
	value, err := object(record)
	if err != nil {
		return err
	}
	var r row
	p.root.collect(value, &r)
	return p.claim(&r, e)
}

// A fieldNode is a field at one place in a record. The tree of them remembers
// what each name means, since a log uses the same few on every line.
type fieldNode struct {
	vocabulary vocabulary
	// key is the fieldKey of all the names that lead here, so that a nested
	// field and a dotted name are the same.
	key string
	meaning
	// leads is set if a field of the vocabulary may lie within this one.
	leads    bool
	children map[string]*fieldNode
}

const maxRemembered = 1024

func (n *fieldNode) child(name string) *fieldNode {
	if child, ok := n.children[name]; ok {
		return child
	}
	child := &fieldNode{vocabulary: n.vocabulary, key: n.key + fieldKey(name)}
	if child.key != n.key {
		child.meaning = n.vocabulary[child.key]
		for known := range n.vocabulary {
			child.leads = child.leads || len(known) > len(child.key) && strings.HasPrefix(known, child.key)
		}
	}
	if n.children == nil {
		n.children = map[string]*fieldNode{}
	}
	if len(n.children) < maxRemembered {
		n.children[strings.Clone(name)] = child
	}
	return child
}

func (n *fieldNode) collect(container gjson.Result, r *row) {
	container.ForEach(func(key, value gjson.Result) bool {
		name := key.Str
		if key.Type == gjson.Number {
			name = strconv.Itoa(int(key.Num))
		}
		n.child(name).take(value, r)
		return true
	})
}

func (n *fieldNode) take(value gjson.Result, r *row) {
	switch {
	case value.Type == gjson.String:
		r.set(n.meaning, value.Str)
	case value.Type == gjson.Null:
	case value.Type != gjson.JSON:
		r.set(n.meaning, value.Raw)
	case n.role == roleTarget && value.IsArray():
		r.setList(n.meaning, stringsOf(value))
	case n.leads:
		n.collect(value, r)
	}
}
