package launch

import (
	"encoding/binary"
	"io"
	"syscall"
)

// An order is what the stub is to do. It travels over a socket, as the stub's
// own arguments are public and its own environment steers the Go runtime.
type order struct {
	argv, env  []string
	dir        string
	filter     []byte
	credential *syscall.Credential
	signals    signalState
	// closed has a bit for each standard descriptor that the command must not
	// have. The stub's runtime opens /dev/null there.
	closed uint64
}

func newOrder(cmd *Command, filter []byte) *order {
	o := &order{argv: cmd.Argv, env: cmd.Env, dir: cmd.Dir, filter: filter, credential: cmd.Credential, signals: inherited}
	for fd := range 3 {
		if fd >= len(cmd.Files) || cmd.Files[fd] == nil {
			o.closed |= 1 << fd
		}
	}
	return o
}

// A wire holds an encoded order. Both ends are the same binary, so it is trusted.
type wire []byte

func (w *wire) putNumbers(numbers ...uint64) {
	for _, n := range numbers {
		*w = binary.NativeEndian.AppendUint64(*w, n)
	}
}

func (w *wire) number() uint64 {
	n := binary.NativeEndian.Uint64(*w)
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

func (o *order) encode() []byte {
	w := make(wire, 8)
	w.putStrings(o.argv...)
	w.putStrings(o.env...)
	w.putStrings(o.dir, string(o.filter))
	w.putNumbers(o.signals.ignored, o.signals.blocked, o.closed)
	if c := o.credential; c != nil {
		w.putNumbers(uint64(c.Uid), uint64(c.Gid))
		for _, group := range c.Groups {
			w.putNumbers(uint64(group))
		}
	}
	binary.NativeEndian.PutUint64(w, uint64(len(w)-8))
	return w
}

func readOrder(r io.Reader) (*order, error) {
	w := make(wire, 8)
	if _, err := io.ReadFull(r, w); err != nil {
		return nil, err
	}
	w = make(wire, w.number())
	if _, err := io.ReadFull(r, w); err != nil {
		return nil, err
	}
	o := &order{argv: w.strings(), env: w.strings()}
	pair := w.strings()
	o.dir, o.filter = pair[0], []byte(pair[1])
	o.signals.ignored, o.signals.blocked, o.closed = w.number(), w.number(), w.number()
	if len(w) > 0 {
		o.credential = &syscall.Credential{Uid: uint32(w.number()), Gid: uint32(w.number())}
	}
	for len(w) > 0 {
		o.credential.Groups = append(o.credential.Groups, uint32(w.number()))
	}
	return o, nil
}
