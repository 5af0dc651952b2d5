// Package transcript reads the logs of agent CLIs. It keeps each tool call and
// how it ended, and never a prompt, a reply or a file's content.
package transcript

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/logtime"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// A parser does what is the same for every CLI.
type parser struct {
	// read takes one record of this CLI.
	read func(gjson.Result, *record.Entry) error
	turn *turn
	// unreadable holds the tool of each call whose input lacks its command or file.
	// Models do send such calls, and the CLI then rejects them.
	unreadable map[string]string
	// understood and puzzled mean that some record was of a known type, and that some was not.
	understood, puzzled bool
}

func newParser(read func(gjson.Result, *record.Entry) error, t *turn) record.Parser {
	return &parser{read: read, turn: t, unreadable: map[string]string{}}
}

var (
	errWrongFormat = errors.New("no record is of a type that this format has; is it the right format?")
	errNoType      = errors.New("the record has no type; is it the right format?")
	errNoTool      = errors.New("a call does not name its tool")
)

func (p *parser) Parse(r record.Record, e *record.Entry) error {
	value, err := record.Object(r.Text)
	if err != nil {
		return err
	}
	p.turn.offset = r.Offset
	err = p.read(value, e)
	p.puzzled, p.understood = p.puzzled || e.Unknown, p.understood || !e.Unknown
	for i, c := range e.Claims {
		e.Claims[i].Session = p.turn.session
		switch {
		case c.Result:
			if c.Exit == nil && (c.Outcome == event.Denied || c.Outcome == event.Failed) {
				delete(p.unreadable, c.ID)
			}
		case c.Tool == "":
			err = errNoTool
		case c.Target == "" || c.Action == actionCall && needsInput(c.Tool):
			p.unreadable[strings.Clone(c.ID)] = strings.Clone(c.Tool)
		default:
			delete(p.unreadable, c.ID)
		}
	}
	return err
}

func (p *parser) Finish(e *record.Entry) error {
	defer clear(p.unreadable)
	p.turn.end(e)
	if p.puzzled && !p.understood {
		return errWrongFormat
	}
	if ids := slices.Sorted(maps.Keys(p.unreadable)); len(ids) > 0 {
		return fmt.Errorf("the call %.60s of %.60s does not say what it acted on, and was not rejected", ids[0], p.unreadable[ids[0]])
	}
	return nil
}

// callKey matches the keys that the CLIs use for a call, its input or its command.
var callKey = lazyregexp.New(`"(?i:tool_?(?:use|calls?|name)|function_?call|call_?id|command|cmd|argv|arguments|args|input|parameters|file_?path|changes)"\s*:|` +
	`"type"\s*:\s*"\w*(?:tool_use|_call)"`)

// unknownType deals with a record, or a part of one, of a type that is not listed.
// Each release of a CLI adds types for its own bookkeeping, so such a record is
// counted and passed over unless it has any of the keys of a call.
func unknownType(kind string, value gjson.Result, e *record.Entry) error {
	if callKey().MatchString(value.Raw) {
		return fmt.Errorf("a record of the unknown type %.40q may hold a call; a newer acrec may read it", kind)
	}
	e.Unknown = true
	return nil
}

// stamp reads a record's time. The CLIs write RFC 3339 in UTC, which a log shipper may have respelled.
func stamp(value gjson.Result) event.Time {
	t, _ := (&logtime.Parser{Zone: time.UTC}).Parse(value.String()) // a claim with no time says so
	return t
}

// textOf returns a tool's output, which is a string, a part or a list of parts.
func textOf(value gjson.Result) string {
	switch {
	case value.IsArray():
		return value.Get("#(text).text").Str
	case value.IsObject():
		return record.First(value, "text", "content", "output").Str
	}
	return value.Str
}
