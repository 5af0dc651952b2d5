package ledger

import (
	"context"
	"encoding/hex"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
)

const (
	runsPrefix   = "acrec.runs"
	framesSuffix = ".frames"
	sizeHeader   = "Acrec-Size"
	chainHeader  = "Acrec-Chain"
	closedHeader = "Acrec-Closed"
	// readLimit bounds the messages behind one reply, and so the time that it takes.
	readLimit = 256
)

// A part is the body of one message of a run: some frames, a mark or the seal.
type part struct {
	Frames [][]byte   `cbor:"1,keyasint,omitempty"`
	Seal   string     `cbor:"2,keyasint,omitempty"`
	Mark   event.Time `cbor:"3,keyasint,omitempty"`
}

// A Tail is where a run's frames have got to. It goes stale when another
// request adds to the run, and a write through it then fails.
type Tail struct {
	Chain runfile.Chain
	// Seal is set once the run is closed.
	Seal string
	// Size is about what the run takes in the stream.
	Size int64

	run  wire.Name
	last uint64
}

// SizeOf returns about what frames add to a run's size, and for none what a mark does.
func SizeOf(frames ...[]byte) int64 {
	size := int64(256) // a message's subject and headers
	for _, data := range frames {
		size += int64(len(data))
	}
	return size
}

// runsIn returns the runs that have messages in a stream.
func runsIn(ctx context.Context, stream jetstream.Stream, prefix, wildcards string) (map[wire.Name]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*StepTimeout) // the reply is long
	defer cancel()
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+wildcards))
	if err != nil {
		return nil, err
	}
	runs := map[wire.Name]bool{}
	for subject := range info.State.Subjects {
		runs[nameIn(subject, prefix)] = true
	}
	return runs, nil
}

// Tail finds the end of a run, which may be empty.
func (l *Ledger) Tail(ctx context.Context, run wire.Name) (*Tail, error) {
	t := &Tail{run: run}
	stream, subject := l.home(run)
	message, err := stream.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return t, nil
	}
	if err != nil {
		return nil, err
	}
	saved, _ := hex.DecodeString(message.Header.Get(chainHeader))
	if t.Chain.UnmarshalBinary(saved) != nil {
		return nil, damaged(message)
	}
	var p part
	if message.Header.Get(closedHeader) != "" {
		err = l.decode(ctx, message, &p)
	}
	t.Size, _ = strconv.ParseInt(message.Header.Get(sizeHeader), 10, 64)
	if isUnmeasured := t.Size == 0 && !l.Sealed(run); isUnmeasured && err == nil {
		t.Size, err = l.measure(ctx, run)
	}
	t.last, t.Seal = message.Sequence, p.Seal
	return t, err
}

// Append adds frames at the tail, and moves it. chains[i] is the chain after frames[i].
func (l *Ledger) Append(ctx context.Context, t *Tail, frames [][]byte, chains []runfile.Chain) error {
	const overhead = 16 // more than the encoding adds to a frame
	for len(frames) > 0 {
		n, size := 1, len(frames[0])+overhead
		for ; n < len(frames) && size+len(frames[n])+overhead <= pieceSize; n++ {
			size += len(frames[n]) + overhead
		}
		if err := l.add(ctx, t, part{Frames: frames[:n]}, chains[n-1]); err != nil {
			return err
		}
		frames, chains = frames[n:], chains[n:]
	}
	return nil
}

// Mark notes, for followers, that the frames so far hold every event up to a time.
func (l *Ledger) Mark(ctx context.Context, t *Tail, upTo event.Time) error {
	return l.add(ctx, t, part{Mark: upTo}, t.Chain)
}

// Close ends a run with its seal. Since that is a write at the tail, no frame
// can slip in between the checking of a seal and its storing.
func (l *Ledger) Close(ctx context.Context, t *Tail, seal string) error {
	return l.add(ctx, t, part{Seal: seal}, t.Chain)
}

func (l *Ledger) add(ctx context.Context, t *Tail, p part, chain runfile.Chain) error {
	saved, err1 := chain.MarshalBinary()
	body, err2 := wire.Encode(p)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	size := t.Size + SizeOf(body)
	header := nats.Header{chainHeader: {hex.EncodeToString(saved)}, sizeHeader: {strconv.FormatInt(size, 10)}}
	if p.Seal != "" {
		header.Set(closedHeader, "true")
	}
	_, subject := l.home(t.run)
	seq, err := l.put(ctx, t.run, subject, header, body, t.last)
	if err == nil {
		t.Chain, t.Seal, t.Size, t.last = chain, p.Seal, size, seq
	}
	return err
}

// Start returns the start that a run's first frame holds, or nil.
func (l *Ledger) Start(ctx context.Context, run wire.Name) (*event.RunStart, error) {
	stream, subject := l.home(run)
	message, err := next(ctx, stream, subject, 0)
	if message == nil {
		return nil, err
	}
	var p part
	if err := l.decode(ctx, message, &p); err != nil || len(p.Frames) == 0 {
		return nil, err
	}
	start, _ := frame.ReadStart(p.Frames[0]) // it was read when it arrived
	return start, nil
}

// Read returns some of a run's frames, from a cursor that an earlier Read gave or from 0.
func (l *Ledger) Read(ctx context.Context, run wire.Name, cursor uint64) (wire.Reply, error) {
	reply := wire.Reply{Cursor: cursor}
	stream, subject := l.home(run)
	for n, size := 0, 0; n < readLimit && size < wire.BatchSize; n++ {
		message, err := next(ctx, stream, subject, reply.Cursor)
		if message == nil {
			return reply, err
		}
		var p part
		if err := l.decode(ctx, message, &p); err != nil {
			return reply, err
		}
		reply.Cursor, reply.Seal, reply.Frames = message.Sequence, p.Seal, append(reply.Frames, p.Frames...)
		reply.Mark = max(reply.Mark, p.Mark)
		if p.Seal != "" {
			return reply, nil
		}
		for _, data := range p.Frames {
			size += len(data)
		}
	}
	reply.More = true
	return reply, nil
}
