package daemon

import (
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// An outbox sends a connection's messages in order. Nobody who posts one waits for the
// client: what it does not take waits in memory, and past maxQueued in a nameless file.
type outbox struct {
	socket *net.UnixConn
	folder string
	disk   *quota
	fail   func(error)
	wake   chan struct{}
	done   chan struct{}

	mu     sync.Mutex
	queued []byte
	// spool holds what comes after queued, from the offset sent up to spooled.
	spool         *os.File
	sent, spooled int64
	closed        bool
}

const (
	maxQueued = 512 << 10
	// lastWords is how long a client has to read the rest, once its connection is ending.
	lastWords = time.Second
)

func newOutbox(socket *net.UnixConn, folder Folder, disk *quota, fail func(error)) *outbox {
	o := &outbox{socket: socket, folder: string(folder), disk: disk, fail: fail, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go o.send()
	return o
}

func (o *outbox) post(m *protocol.Message) {
	data, err := protocol.Encode(m)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	if err == nil {
		err = o.add(data)
	}
	if err != nil {
		o.closed = true // nothing may follow a message that was lost
		o.fail(err)
	}
	o.notify()
}

func (o *outbox) notify() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) add(data []byte) (err error) {
	if o.spooled == 0 && len(o.queued) < maxQueued {
		o.queued = append(o.queued, data...)
		return nil
	}
	if o.spool == nil {
		if o.spool, err = os.CreateTemp(o.folder, ".spool-"); err != nil {
			return err
		}
		os.Remove(o.spool.Name())
	}
	if err := o.disk.reserve(int64(len(data))); err != nil {
		return err
	}
	if _, err := o.spool.WriteAt(data, o.spooled); err != nil {
		o.disk.release(int64(len(data)))
		return err
	}
	o.spooled += int64(len(data))
	return nil
}

// next returns nothing if nothing waits.
func (o *outbox) next() (data []byte, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queued) > 0 || o.spooled == 0 {
		data, o.queued = o.queued, nil
		return data, nil
	}
	data = make([]byte, min(o.spooled-o.sent, maxQueued))
	if _, err := o.spool.ReadAt(data, o.sent); err != nil {
		return nil, err
	}
	if o.sent += int64(len(data)); o.sent == o.spooled {
		o.dropSpool()
	}
	return data, nil
}

func (o *outbox) dropSpool() {
	if o.spool != nil {
		o.spool.Close()
		o.disk.release(o.spooled)
		o.spool, o.sent, o.spooled = nil, 0, 0
	}
}

func (o *outbox) send() {
	defer close(o.done)
	for range o.wake {
		if err := o.sendAll(o.socket); err != nil {
			o.fail(err)
			return
		}
	}
}

func (o *outbox) sendAll(w io.Writer) error {
	for {
		data, err := o.next()
		if len(data) == 0 {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return io.EOF
		}
	}
}

// close sends what is left, and then why the connection ends.
func (o *outbox) close(why error) {
	_ = o.socket.SetWriteDeadline(time.Now().Add(lastWords))
	o.mu.Lock()
	o.closed = true
	close(o.wake)
	o.mu.Unlock()
	<-o.done
	o.dropSpool()
	data, _ := protocol.Encode(&protocol.Message{Goodbye: why.Error()})
	_, _ = o.socket.Write(data) // the client may have gone
}
