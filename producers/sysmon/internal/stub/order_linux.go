package stub

import (
	"io"
	"syscall"

	"github.com/acrec/acrec/producers/sysmon/internal/signals"
)

// An Order is what the stub is to do. It travels over a socket, as the stub's
// own arguments are public and its own environment steers the Go runtime.
type Order struct {
	Argv, Env  []string
	Dir        string
	Filter     []byte
	Credential *syscall.Credential
	Signals    signals.State
	// Closed has a bit for each standard descriptor that the command must not
	// have. The stub's runtime opens /dev/null there.
	Closed uint64
}

// A wire holds an encoded order. Both ends are the same binary, so it is trusted.
type wire []byte

func (w *wire) putNumbers(numbers ...uint64) {
	for _, n := range numbers {
		for i := range 8 {
			*w = append(*w, byte(n>>(8*i)))
		}
	}
}

func (w *wire) number() (n uint64) {
	for i, b := range (*w)[:8] {
		n |= uint64(b) << (8 * i)
	}
	*w = (*w)[8:]
	return n
}

func (w *wire) putStrings(list ...string) {
	w.putNumbers(uint64(len(list)))
	for _, s := range list {
		w.putNumbers(uint64(len(s)))
		*w = append(*w, s...)
	}
}

func (w *wire) strings() []string {
	list := make([]string, w.number())
	for i := range list {
		n := w.number()
		list[i], *w = string((*w)[:n]), (*w)[n:]
	}
	return list
}

// Encode returns what to send to the stub.
func (o *Order) Encode() []byte {
	var w, size wire
	w.putStrings(o.Argv...)
	w.putStrings(o.Env...)
	w.putStrings(o.Dir, string(o.Filter))
	w.putNumbers(o.Signals.Ignored, o.Signals.Blocked, o.Closed)
	if c := o.Credential; c != nil {
		w.putNumbers(uint64(c.Uid), uint64(c.Gid))
		for _, group := range c.Groups {
			w.putNumbers(uint64(group))
		}
	}
	size.putNumbers(uint64(len(w)))
	return append(size, w...)
}

func readOrder(r io.Reader) (*Order, error) {
	w := make(wire, 8)
	if _, err := io.ReadFull(r, w); err != nil {
		return nil, err
	}
	w = make(wire, w.number())
	if _, err := io.ReadFull(r, w); err != nil {
		return nil, err
	}
	o := &Order{Argv: w.strings(), Env: w.strings()}
	pair := w.strings()
	o.Dir, o.Filter = pair[0], []byte(pair[1])
	o.Signals.Ignored, o.Signals.Blocked, o.Closed = w.number(), w.number(), w.number()
	if len(w) > 0 {
		o.Credential = &syscall.Credential{Uid: uint32(w.number()), Gid: uint32(w.number())}
	}
	for len(w) > 0 {
		o.Credential.Groups = append(o.Credential.Groups, uint32(w.number()))
	}
	return o, nil
}
