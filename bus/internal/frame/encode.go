package frame

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/acrec/acrec/bus/event"
)

// A Builder gathers events of one source into a frame. The zero Builder is empty.
type Builder struct {
	body
	source  event.Source
	count   int
	weight  int
	broken  bool
	time    event.Time
	pid     int32
	seq     uint64
	strings map[string]int
	// continuing is set if the frame needs the version Continuing.
	continuing bool
}

// fullWeight closes a frame of large events early, so that it stays a small message.
const fullWeight = 512 << 10

// Full reports whether the frame should take no more events.
func (b *Builder) Full() bool { return b.count >= maxEvents || b.weight+len(b.Text) >= fullWeight }

// Add appends an event, as of the given time.
func (b *Builder) Add(e *event.Event, at event.Time) {
	b.Time = binary.AppendVarint(b.Time, int64(at-b.time))
	b.PID = binary.AppendVarint(b.PID, int64(e.PID)-int64(b.pid))
	b.Parent = binary.AppendVarint(b.Parent, int64(e.Parent))
	b.Kind = binary.AppendUvarint(b.Kind, uint64(e.Kind))
	b.Op = binary.AppendUvarint(b.Op, uint64(e.Op))
	b.Access = binary.AppendUvarint(b.Access, uint64(e.Access))
	b.Outcome = binary.AppendUvarint(b.Outcome, uint64(e.Outcome))
	b.Errno = binary.AppendUvarint(b.Errno, uint64(e.Errno))
	b.Flags = binary.AppendUvarint(b.Flags, uint64(e.Flags))
	for _, s := range [...]string{e.Path, e.Given, e.To, e.ToGiven} {
		b.Paths = binary.AppendUvarint(b.Paths, uint64(b.intern(s)))
	}
	b.addDetail(&e.Detail)
	b.source, b.time, b.pid = e.Source, at, e.PID
	b.count++
	if e.Start != nil && e.Start.Segment != nil && e.Start.Segment.Number > 1 {
		b.continuing = true
	}
}

// AddCarried appends an event of an earlier segment, which keeps its Seq, Time and Source.
// A frame holds either such events or others.
func (b *Builder) AddCarried(e *event.Event) {
	b.Add(e, e.Time)
	b.Seq = binary.AppendVarint(b.Seq, int64(e.Seq-b.seq))
	b.Source = binary.AppendUvarint(b.Source, uint64(e.Source))
	b.source, b.seq, b.continuing = 0, e.Seq, true
}

func (b *Builder) addDetail(detail *event.Detail) {
	if *detail == (event.Detail{}) {
		b.Detailed = append(b.Detailed, 0)
		return
	}
	b.Detailed = append(b.Detailed, 1)
	// A detail that cannot be encoded is stored as nothing, and fails the frame.
	encoded, _ := Marshal(detail)
	b.Details = append(b.Details, encoded)
	b.weight += len(encoded)
	b.broken = b.broken || encoded == nil
}

func (b *Builder) intern(s string) int {
	if s == "" {
		return noString
	}
	if i, ok := b.strings[s]; ok {
		return firstString + i
	}
	if b.strings == nil {
		b.strings = map[string]int{}
	}
	b.strings[s] = len(b.strings)
	b.Lengths = binary.AppendUvarint(b.Lengths, uint64(len(s)))
	b.Text = append(b.Text, s...)
	return newString
}

// Finish returns the frame and empties the Builder. Events too large for any
// frame are replaced by a gap.
func (b *Builder) Finish(number uint64) []byte {
	defer b.reset()
	packed, err := Marshal(&b.body)
	tooLarge := tooManyValues(b.Details) || len(packed) > MaxSize-MaxSize/64
	if err != nil || b.broken || tooLarge {
		gap := event.NewGap(cmp.Or(b.source, event.SourceRecorder), event.GapLostEvents, fmt.Sprintf("%d events were too large to store", b.count), event.Everything)
		gap.Time = b.time
		return Of(number, gap)
	}
	header := Header{Plain, b.source, b.count, number}
	if b.continuing {
		header.Version = Continuing
	}
	return compressor().EncodeAll(packed, header.bytes())
}

func (b *Builder) reset() {
	b.empty()
	clear(b.strings)
	*b = Builder{body: b.body, strings: b.strings}
}

// Of makes a frame from a few events of one source.
func Of(number uint64, events ...*event.Event) []byte {
	var b Builder
	for _, e := range events {
		b.Add(e, e.Time)
	}
	return b.Finish(number)
}
