package auditlog

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
)

// A parser reads the records of one log, in order.
type parser interface {
	// parse fills in what a record says. It may both add claims and fail, if
	// only a part of the record is at fault.
	parse(record string, e *entry) error
}

// An entry is what one record says.
type entry struct {
	claims []event.Claim
	time   event.Time
	// unknown marks a record of a type that the parser does not know.
	unknown bool
	// layout marks a line that is no record: a header, a comment, an empty row.
	layout bool
}

func (e *entry) add(c event.Claim) { e.claims = append(e.claims, c) }

// A format is a built-in way to read a log.
type format struct {
	name string
	open func(*dialect) parser
	// recognises tells `auto` whether a log's first record is of this format.
	recognises func(record string) bool
	// agent means that the claims are an agent's tool calls.
	agent bool
	// json means that the log may also be one JSON document.
	json bool
	// unrecognised is the fault of a log with records, and none of a known type.
	unrecognised string
}

const wrongFormat = "no record is of a type that this format has; is it the right format?"

// formats are in the order in which `auto` tries them.
var formats = []*format{
	{name: "k8s-audit", open: newK8s, recognises: jsonWith(isK8s), json: true, unrecognised: wrongFormat},
	{name: "gemini-cli", open: newGemini, recognises: jsonWith(isGemini), agent: true, json: true, unrecognised: wrongFormat},
	{name: "codex", open: newCodex, recognises: jsonWith(isCodex), agent: true, json: true, unrecognised: wrongFormat},
	{name: "claude-code", open: newClaude, recognises: jsonWith(isClaude), agent: true, json: true, unrecognised: wrongFormat},
	{name: "jsonl", open: newJSONL, recognises: jsonWith(gjson.Result.IsObject), json: true},
	{name: "access", open: newAccess, recognises: isAccess, unrecognised: "it holds no request; is it the error log?"},
	{name: "logfmt", open: newLogfmt, recognises: isLogfmt},
	{name: "csv", open: newCSV, unrecognised: noHeader},
}

func jsonWith(test func(gjson.Result) bool) func(string) bool {
	return func(record string) bool {
		value, err := object(record)
		return err == nil && test(value)
	}
}

func formatNames() []string {
	names := []string{"auto"}
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// formatNamed returns nil for auto.
func formatNamed(name string) *format {
	for _, f := range formats {
		if f.name == name {
			return f
		}
	}
	return nil
}

// detectFormat returns nil if the record could be of no format.
func detectFormat(record string, d *dialect) *format {
	if strings.HasPrefix(record, "#") {
		return nil
	}
	for _, f := range formats {
		if f.recognises != nil && f.recognises(record) {
			return f
		}
		if f.name == "jsonl" && strings.HasPrefix(strings.TrimSpace(record), "{") {
			return nil // broken JSON is of no other format
		}
	}
	if hasColumns(record, d) {
		return formatNamed("csv")
	}
	return nil
}

// oneOf reports whether word is in a list that is separated by spaces.
func oneOf(word, list string) bool {
	for known := range strings.FieldsSeq(list) {
		if known == word {
			return true
		}
	}
	return false
}
