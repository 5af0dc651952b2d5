package protocol

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/store"
)

// DefaultSocket is where the daemon listens, unless it is told otherwise.
const DefaultSocket = "/run/acrec/daemon.sock"

// Socket returns where a client looks for the daemon.
func Socket() string { return cmp.Or(os.Getenv("ACREC_DAEMON"), DefaultSocket) }

// ErrLost matches every error of a connection that has ended. Its run is then interrupted.
var ErrLost = errors.New("the connection to the daemon was lost")

// helloPatience is how long a daemon may take to answer at all.
const helloPatience = 10 * time.Second

// A Conn is a client's connection to the daemon. It is safe for concurrent use, by the process that dialled.
//
// Frames and events are handed over on one goroutine, in order, and before the answer to any later
// request. Whoever is handed them may call Publish, Learn, Servers and Forward, and nothing that waits for an answer.
type Conn struct {
	Welcome
	socket *net.UnixConn
	lost   chan struct{}

	// sending is held while a request is written, and guards the fields after it.
	sending sync.Mutex
	batch   []Event

	mu       sync.Mutex
	err      error
	waiting  []chan *Reply
	frames   func(run string, frame []byte)
	trees    map[TreeID]*Tree
	lastTree TreeID
}

// Dial connects to a daemon, and fails unless that is root's. version is this acrec's.
// If there is no socket, the error matches fs.ErrNotExist.
func Dial(socket, version string) (*Conn, error) {
	dialled, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return nil, fmt.Errorf("no daemon answers at %s: %w", socket, errors.Unwrap(err))
	}
	c := &Conn{socket: dialled, lost: make(chan struct{}), trees: map[TreeID]*Tree{}}
	if err := c.greet(version); err != nil {
		dialled.Close()
		return nil, fmt.Errorf("the daemon at %s: %w", socket, err)
	}
	return c, nil
}

func (c *Conn) greet(version string) error {
	if err := checkPeer(c.socket); err != nil {
		return err
	}
	go c.receive()
	silent := time.AfterFunc(helloPatience, func() { c.fail(fmt.Errorf("it did not answer in %v", helloPatience)) })
	defer silent.Stop()
	reply, err := c.call(&Request{Hello: &Hello{Revision: Revision, Version: version}})
	switch {
	case err != nil:
		return err
	case reply.Welcome == nil:
		return errors.New("it is no acrec daemon")
	case reply.Welcome.Revision != Revision:
		return Mismatch(reply.Welcome.Version, version)
	}
	c.Welcome = *reply.Welcome
	return nil
}

// Mismatch is the error for a daemon and a client of different versions.
func Mismatch(daemon, client string) error {
	return fmt.Errorf("the daemon is acrec %s, and this is acrec %s; use one version for both, and restart the daemon after an upgrade", daemon, client)
}

// Close ends the connection. A run that has not been sealed or discarded is interrupted.
func (c *Conn) Close() { c.fail(errors.New("it was closed")) }

// Lost is closed when the connection has ended, and nothing more is handed over.
func (c *Conn) Lost() <-chan struct{} { return c.lost }

// Err says why the connection has ended, if it has.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *Conn) fail(cause error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = fmt.Errorf("%w: %s", ErrLost, cause.Error())
	}
	c.mu.Unlock()
	c.socket.Close()
}

// call sends a request, after the events that were published before it, and waits for the reply.
func (c *Conn) call(request *Request, files ...*os.File) (*Reply, error) {
	data, err := encodeRequest(request)
	if err != nil {
		return &Reply{}, err
	}
	answer := make(chan *Reply, 1)
	c.sending.Lock()
	c.sendBatch()
	c.mu.Lock()
	c.waiting = append(c.waiting, answer)
	c.mu.Unlock()
	c.write(data, files...)
	c.sending.Unlock()
	select {
	case reply := <-answer:
		return reply, reply.err()
	case <-c.lost:
	}
	if len(answer) > 0 {
		reply := <-answer
		return reply, reply.err()
	}
	return &Reply{}, c.Err()
}

// tell sends a request that has no reply.
func (c *Conn) tell(request *Request) {
	data, err := encodeRequest(request)
	if err != nil {
		c.fail(err)
		return
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	c.write(data)
}

func encodeRequest(request *Request) ([]byte, error) {
	data, err := Encode(request)
	if size := len(data) - lengthSize; size > MaxRequest {
		return nil, tooLarge(int64(size), MaxRequest)
	}
	return data, err
}

// write leaves a failure for receive to find, which may yet read why the daemon has hung up.
func (c *Conn) write(data []byte, files ...*os.File) {
	sent, _, err := c.socket.WriteMsgUnix(data, rights(files), nil)
	if err == nil && sent < len(data) {
		_, err = c.socket.Write(data[sent:])
	}
	if err != nil {
		_ = c.socket.CloseWrite() // it may be closed already
	}
}

func (c *Conn) receive() {
	defer close(c.lost)
	r := bufio.NewReaderSize(c.socket, 32<<10)
	for {
		body, err := Read(r, MaxMessage)
		if err != nil {
			c.fail(errors.New("the daemon has stopped"))
			return
		}
		var m Message
		if err = Decode(body, &m); err == nil {
			err = c.handle(&m)
		}
		if err != nil {
			c.fail(err)
			return
		}
	}
}

func (c *Conn) handle(m *Message) error {
	switch {
	case m.Goodbye != "":
		return errors.New(m.Goodbye)
	case m.Reply != nil:
		return c.answer(m.Reply)
	case m.Frame != nil:
		c.mu.Lock()
		frames := c.frames
		c.mu.Unlock()
		if frames != nil {
			frames(m.Frame.Run, m.Frame.Data)
		}
	case m.Observed != nil:
		if t := c.tree(m.Observed.Tree); t != nil {
			t.observe(m.Observed)
		}
	case m.Empty != 0:
		if t := c.tree(m.Empty); t != nil {
			t.emptied()
		}
	}
	return nil
}

func (c *Conn) answer(reply *Reply) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		return errors.New("the daemon answered what was not asked")
	}
	c.waiting[0] <- reply
	c.waiting = c.waiting[1:]
	return nil
}

// Failure is the reply that tells of an error.
func Failure(err error) *Reply {
	return &Reply{Error: err.Error(), NotCut: errors.Is(err, store.ErrNotCut), ProcessDone: errors.Is(err, os.ErrProcessDone)}
}

func (r *Reply) err() error {
	if r.Error == "" {
		return nil
	}
	return refusal{r}
}

type refusal struct{ reply *Reply }

func (r refusal) Error() string { return r.reply.Error }

func (r refusal) Is(target error) bool {
	if target == store.ErrNotCut {
		return r.reply.NotCut
	}
	return target == os.ErrProcessDone && r.reply.ProcessDone
}
