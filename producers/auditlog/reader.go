package auditlog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/text/transform"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/auditlog/internal/format"
	"github.com/acrec/acrec/producers/auditlog/internal/logtime"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// maxGaps bounds the gaps reported for one log. One more counts the rest.
const maxGaps = 20

// A reader turns the bytes of one log into events:
//
//	bytes → text → lines, or a JSON document → format.Decoder → claims and gaps
type reader struct {
	source *source
	log    event.LogFile

	text *transform.Writer
	// head is the log's beginning, until there is enough of it to tell whether it is a document.
	head     []byte
	begun    bool
	lines    record.Lines
	document *record.Document
	decoder  *format.Decoder
	// format is the one that log describes.
	format *format.Format

	// muted is set while reading what the log held before the run.
	muted bool
	// primed means that it held something.
	primed bool
	// named means that the glob is this file's exact name.
	named     bool
	announced bool
	// summarized means that an earlier segment has its counts.
	summarized bool
	claims     int64
	gaps       int64
	// advised holds the reasons that have been given in full.
	advised map[string]bool

	links linkCache
	// event and bytes are used again for each record.
	event event.Event
	bytes []byte
}

// newReader takes the time at which the log was last written.
func newReader(s *source, path string, written time.Time) *reader {
	r := &reader{source: s, advised: map[string]bool{}}
	r.log = event.LogFile{Path: path, Spec: s.spec, Wildcard: s.wildcard}
	origin := record.Origin{Path: path, Written: written, Home: s.opts.Home}
	if !s.opts.FromStart {
		origin.Written, origin.Files = time.Now(), os.DirFS("/")
	}
	r.decoder = s.format.NewDecoder(origin, r.take)
	r.describe(s.format)
	r.rewind()
	return r
}

func (r *reader) describe(f *format.Format) {
	r.format = f
	r.log.Format, r.log.Agent, r.log.Remote = f.Name, f.IsAgent(), f.IsRemote()
	r.log.Zone, r.log.Window = logtime.ZoneName(f.Location), f.Window
}

// take publishes what one record says.
func (r *reader) take(from record.Record, e *record.Entry, err error) {
	if f := r.decoder.Format(); f != r.format {
		r.describe(f)
		r.note("reading %s as %s", r.log.Path, r.log.Format)
	}
	if r.muted {
		return
	}
	if !e.Layout {
		r.log.Records++
		r.log.Latest = max(r.log.Latest, e.Time)
	}
	if e.Unknown {
		r.log.Unknown++
	}
	if len(e.Claims) > 0 {
		r.publishClaims(from, e)
	}
	if e.Statement != nil {
		r.publishStatement(e.Statement)
	}
	if err != nil {
		r.gap(event.GapLogMalformed, from.Offset, from.Size, err)
	}
}

func (r *reader) publishClaims(from record.Record, e *record.Entry) {
	r.bytes = append(r.bytes[:0], from.Text...)
	sum := sha256.Sum256(r.bytes)
	digest := hex.EncodeToString(sum[:16])
	for _, c := range e.Claims {
		c.Log, c.Offset, c.Digest, c.Logged = r.log.Path, from.Offset, digest, cmp.Or(c.Logged, e.Time)
		if r.log.Agent {
			c.Actor = r.log.Format
		}
		if c.Logged == 0 && !c.Result && !c.Rewrite {
			r.log.Untimed++
		}
		r.locate(&c)
		r.claims++
		r.event = event.Event{Source: event.SourceApp, Kind: event.KindClaim, Detail: event.Detail{Claim: &c}}
		r.source.pub.Publish(&r.event)
	}
}

func (r *reader) publishStatement(s *event.Statement) {
	s.Log, s.Resumed = r.log.Path, r.primed
	e := event.NewNote(event.SourceApp, "statement", r.log.Format+" told its user that these passed: "+strings.Join(s.Passed, ", "))
	e.Note.Statement, e.Note.Quiet = s, true
	r.source.pub.Publish(e)
}

// gap gives a reason in full once. After that its first sentence will do.
func (r *reader) gap(kind event.GapKind, offset, size int64, why error) {
	if r.muted {
		return
	}
	r.announce()
	if r.gaps++; r.gaps > maxGaps {
		return
	}
	text := why.Error()
	if r.advised[text] {
		text, _, _ = strings.Cut(text, ". ")
	}
	r.advised[text] = true
	reason := fmt.Sprintf("%s, at byte %d: %s", r.log.Path, offset, text)
	r.source.gap(event.Gap{Kind: kind, Log: r.log.Path, Offset: offset, Count: uint64(size), Reason: reason})
}

func (r *reader) announce() {
	if !r.announced && !r.muted {
		r.announced, r.source.found = true, true
		r.note("reading %s as %s; times with no zone are %s", r.log.Path, r.log.Format, r.log.Zone)
	}
}

func (r *reader) note(text string, args ...any) {
	if r.muted {
		return
	}
	log := r.log
	e := event.NewNote(event.SourceApp, "audit-log", fmt.Sprintf(text, args...))
	e.Note.Log, e.Note.Quiet = &log, true
	r.source.pub.Publish(e)
}

// noteAssumedTimes is for old logs. In one that is followed, the time of reading is right to a few milliseconds.
func (r *reader) noteAssumedTimes() {
	if r.log.Untimed > 0 {
		text := fmt.Sprintf("%d of the claims in %s have no time, and carry the time of reading; if the log has one, name it under fields.time", r.log.Untimed, r.log.Path)
		r.source.pub.Publish(event.NewNote(event.SourceApp, "log-time", text))
	}
	if r.decoder.AssumedYear() {
		text := "the times in " + r.log.Path + " have no year, and are taken to lie in the twelve months before it was last written"
		r.source.pub.Publish(event.NewNote(event.SourceApp, "log-year", text))
	}
}

func (r *reader) close() {
	if !r.announced && !r.named {
		return
	}
	r.flush()
	r.summarize()
}

// reportTotals ends a segment's counts, unless nothing was read in it. Readers add up the counts of a log's notes.
func (r *reader) reportTotals() {
	nothingNew := r.summarized && r.log.Records == 0 && r.gaps == 0
	isKnown := r.announced || r.named
	if nothingNew || !isKnown {
		return
	}
	r.summarize()
	r.log.Records, r.log.Unknown, r.log.Untimed, r.gaps, r.summarized = 0, 0, 0, 0, true
	clear(r.advised)
}

func (r *reader) summarize() {
	if more := r.gaps - maxGaps; more > 0 {
		r.source.gap(event.Gap{Kind: event.GapLogMalformed, Log: r.log.Path, Reason: fmt.Sprintf("%s has %d more faults", r.log.Path, more)})
	}
	if r.decoder.Refused() {
		r.log.Format = UnknownFormat
	}
	if r.source.opts.FromStart {
		r.noteAssumedTimes()
	}
	r.note("read %s as %s: records %d, of unknown type %d, claims with no time %d", r.log.Path, r.log.Format, r.log.Records, r.log.Unknown, r.log.Untimed)
}
