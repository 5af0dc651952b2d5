package format

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// A detector is the part of a Decoder that finds out what a log is.
type detector struct {
	// undecided holds the lines, such as a title or start-up messages, before the one that `auto` recognises.
	undecided joined
	// detected means that `auto` chose the format.
	detected bool
	// refused means that the log will not be read.
	refused bool
}

// Refused reports whether the log is of no format that can be read.
func (d *Decoder) Refused() bool { return d.refused }

// maxUndecided bounds the lines that `auto` looks at.
const maxUndecided = 1000

func (d *Decoder) detect(r record.Record) {
	candidates := d.format.candidates()
	i := slices.IndexFunc(candidates, func(f *Format) bool { return f.detects(r) })
	if strings.HasPrefix(r.Text, "#") || i < 0 {
		if d.expand(r, d.format.List) {
			return
		}
		if d.undecided.add(r); len(d.undecided.lines) >= maxUndecided || d.undecided.isFull() {
			d.giveUp()
		}
		return
	}
	d.use(candidates[i])
	waiting := append(d.undecided.lines, r)
	d.detector = detector{detected: true}
	for _, r := range waiting {
		d.message(r)
	}
}

// giveUp refuses a log in which `auto` has recognised nothing.
func (d *Decoder) giveUp() {
	if len(d.undecided.lines) == 0 {
		return
	}
	first := d.undecided.lines[0]
	names := slices.DeleteFunc(Names(), func(name string) bool { return name == Auto })
	reason := "its format is not recognised. Instead of auto, name one of " + strings.Join(names, ", ")
	for _, f := range d.format.candidates() {
		if f.Name != "jsonl" && f.Name != "logfmt" {
			continue
		}
		// If the line has fields, the general parser's advice shows them.
		if a, ok := errors.AsType[*advice](f.mapper(d.clock).Parse(first, new(record.Entry))); ok {
			reason += fmt.Sprintf(". As %s, %v", f.Name, a)
			break
		}
	}
	d.refuse(first, reason)
}

// refuse reports one gap for the whole log. Its other records are only counted.
func (d *Decoder) refuse(r record.Record, reason string) {
	waiting := d.undecided.lines
	d.undecided, d.refused = joined{}, true
	d.fail(r, errors.New(reason))
	for _, other := range waiting {
		if other.Offset != r.Offset {
			d.pass(other)
		}
	}
}

// kernelRecords are the formats that people take for audit logs, and that are none.
var kernelRecords = []struct {
	name    string
	pattern func() *regexp.Regexp
}{
	{"auditd", lazyregexp.New(`^(?:\[ *[\d.]+\] )?(?:audit: )?(?:node=\S+ )?type=\S+ (?:msg=)?audit\(|^[A-Z_]+ .*\bauid=\S+ .*\bses=`)},
	{"strace", lazyregexp.New(`^(?:\[pid +\d+\] |\d+ +)?(?: *[\d:.]+ )?[a-z_0-9]+\(.*(?:\) += (?:-?\d|\?)|<unfinished \.\.\.>$)`)},
}

func (d *Decoder) refuseKernelRecord(r record.Record) bool {
	if d.format.Name == "regex" || d.isOtherProgram(r) {
		return false
	}
	for _, k := range kernelRecords {
		if k.pattern().MatchString(r.Text) {
			d.refuse(r, "this is the output of "+k.name+", which is a kernel's record and not an application's claim, so it is not read. "+
				"To see a program's system calls, run it under `acrec record`")
			return true
		}
	}
	return false
}

// preferPostgres lets csv stand for PostgreSQL's csvlog too, which has no header.
func (d *Decoder) preferPostgres(r record.Record) {
	csv, ok := d.parser.(*csvParser)
	if !ok || csv.separator != 0 || len(csv.Columns) > 0 {
		return
	}
	for _, f := range d.format.candidates() {
		if f.Name == "postgres" && csv.preamble == 0 && f.detects(r) {
			d.use(f)
		}
	}
}
