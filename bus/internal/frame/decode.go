package frame

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/redact"
)

// A Decoder unpacks frames, reusing its memory. The zero Decoder is ready.
type Decoder struct {
	packed  []byte
	body    body
	strings []string
	events  []event.Event
}

var errMalformed = errors.New("malformed frame")

// Decode returns a frame's events, which are valid until the next call. Each
// has the Detail that its kind promises, and is masked by today's rules, whoever made the frame.
func (d *Decoder) Decode(data []byte) ([]event.Event, error) {
	header, err := ReadHeader(data)
	if err != nil {
		return nil, err
	}
	defer d.dropIfLarge()
	if err := d.unpack(data[headerSize:]); err != nil {
		return nil, err
	}
	d.events = slices.Grow(d.events[:0], header.Count)[:header.Count]
	clear(d.events)
	for _, fill := range [...]func() error{d.numbers, d.paths, d.details} {
		if err := fill(); err != nil {
			return nil, err
		}
	}
	if header.Carried() {
		d.origins()
	}
	for i := range d.events {
		d.events[i].Source = cmp.Or(header.Source, d.events[i].Source)
		d.events[i].Complete()
	}
	return d.events, nil
}

// origins gives carried events the Seq and Source that they first had.
func (d *Decoder) origins() {
	steps, sources := d.body.Seq.reader(), d.body.Source.reader()
	var seq uint64
	for i := range d.events {
		seq += uint64(unzigzag(steps.next()))
		d.events[i].Seq, d.events[i].Source = seq, event.Source(sources.next())
	}
}

// dropIfLarge gives back the memory of a rare, large frame.
func (d *Decoder) dropIfLarge() {
	if cap(d.packed) > 2*fullWeight {
		d.packed, d.body = nil, body{}
	}
}

func (d *Decoder) unpack(compressed []byte) error {
	var err error
	d.packed, err = decompressor().DecodeAll(compressed, d.packed[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fmt.Errorf("its unpacked size is over the limit of %d MiB", MaxSize>>20)
	}
	if err != nil {
		return err
	}
	d.body.empty()
	if err := Unmarshal(d.packed, &d.body); err != nil {
		return err
	}
	if tooManyValues(d.body.Details) {
		return errTooManyValues
	}
	return nil
}

func (d *Decoder) numbers() error {
	b := &d.body
	times, pids, parents := b.Time.reader(), b.PID.reader(), b.Parent.reader()
	kinds, ops, accesses := b.Kind.reader(), b.Op.reader(), b.Access.reader()
	outcomes, errnos, flags := b.Outcome.reader(), b.Errno.reader(), b.Flags.reader()
	var time event.Time
	var pid int32
	for i := range d.events {
		time += event.Time(unzigzag(times.next()))
		pid += int32(unzigzag(pids.next()))
		e := &d.events[i]
		e.Time, e.PID, e.Parent = time, pid, int32(unzigzag(parents.next()))
		e.Kind, e.Op, e.Access = event.Kind(kinds.next()), event.Op(ops.next()), event.Access(accesses.next())
		e.Outcome, e.Errno, e.Flags = event.Outcome(outcomes.next()), event.Errno(errnos.next()), event.Flags(flags.next())
	}
	if times.at < len(b.Time) {
		return errMalformed // the header counts fewer events than there are
	}
	return nil
}

func (d *Decoder) paths() error {
	references, lengths, text := d.body.Paths.reader(), d.body.Lengths.reader(), d.body.Text
	d.strings = d.strings[:0]
	for i := range d.events {
		e := &d.events[i]
		for _, field := range [...]*string{&e.Path, &e.Given, &e.To, &e.ToGiven} {
			switch ref := references.next(); {
			case ref == noString:
			case ref == newString:
				length := lengths.next()
				if length > uint64(len(text)) {
					return errMalformed
				}
				*field, text = string(text[:length]), text[length:]
				d.strings = append(d.strings, *field)
			case ref-firstString < uint64(len(d.strings)):
				*field = d.strings[ref-firstString]
			default:
				return errMalformed
			}
		}
	}
	return nil
}

func (d *Decoder) details() error {
	detailed, details := d.body.Detailed.reader(), d.body.Details
	for i := range d.events {
		if detailed.next() == 0 {
			continue
		}
		if len(details) == 0 {
			return errMalformed
		}
		if err := Unmarshal(details[0], &d.events[i].Detail); err != nil {
			return err
		}
		details = details[1:]
		redact.Stored(&d.events[i].Detail)
	}
	return nil
}

// ReadStart returns the start of the run that a frame begins, or nil if it begins none.
func ReadStart(data []byte) (*event.RunStart, error) {
	events, err := new(Decoder).Decode(data)
	if err != nil || events[0].Kind != event.KindRunStart {
		return nil, err
	}
	return events[0].Start, nil
}
