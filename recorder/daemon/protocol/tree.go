package protocol

import (
	"os"
	"sync"

	"github.com/acrec/acrec/bus/event"
)

// A Tree is a set of processes that the daemon watches. It is a sysmon.Attachment.
// If the connection is lost, it has no members and never becomes empty: see Conn.Lost.
type Tree struct {
	conn    *Conn
	id      TreeID
	pub     event.Publisher
	secrets func(environ []string)
	empty   chan struct{}
	emptied func()
}

// Watch has the daemon record a child of this process from its next exec. The daemon stores the
// events. pub is told of them too, unmasked, as far as Forward says.
func (c *Conn) Watch(pidfd *os.File, watch Watch, pub event.Publisher) (*Tree, error) {
	t := c.newTree(pub, nil)
	watch.Tree = t.id
	return t.begin(&Request{Watch: &watch}, pidfd)
}

// Attach is Watch for a running process with its descendants, or for a cgroup if pidfd is nil.
// secrets, if not nil, is given their secret variables. The error matches os.ErrProcessDone if the process has ended.
func (c *Conn) Attach(pidfd *os.File, attach Attach, pub event.Publisher, secrets func(environ []string)) (*Tree, error) {
	var files []*os.File
	if pidfd != nil {
		memory, err := openMemory(pidfd)
		if err != nil {
			return nil, err
		}
		defer memory.Close()
		files = []*os.File{pidfd, memory}
	}
	t := c.newTree(pub, secrets)
	attach.Tree = t.id
	return t.begin(&Request{Attach: &attach}, files...)
}

func (c *Conn) newTree(pub event.Publisher, secrets func([]string)) *Tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastTree++
	t := &Tree{conn: c, id: c.lastTree, pub: pub, secrets: secrets, empty: make(chan struct{})}
	t.emptied = sync.OnceFunc(func() { close(t.empty) })
	c.trees[t.id] = t
	return t
}

func (c *Conn) tree(id TreeID) *Tree {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trees[id]
}

func (t *Tree) begin(request *Request, files ...*os.File) (*Tree, error) {
	if _, err := t.conn.call(request, files...); err != nil {
		t.forget()
		return nil, err
	}
	return t, nil
}

func (t *Tree) forget() {
	t.conn.mu.Lock()
	defer t.conn.mu.Unlock()
	delete(t.conn.trees, t.id)
}

func (t *Tree) observe(observed *Observed) {
	if t.secrets != nil && len(observed.Secrets) > 0 {
		t.secrets(observed.Secrets)
	}
	for i := range observed.Events {
		t.pub.Publish(new(observed.Events[i].Unpack()))
	}
}

// Members lists the live processes.
func (t *Tree) Members() []int {
	reply, _ := t.conn.call(&Request{Members: t.id}) // a finished tree has none
	return reply.Members
}

// Empty is closed when no process is left. A call of Conn.Sync after the command's end hastens that.
func (t *Tree) Empty() <-chan struct{} { return t.empty }

// Finish lets go of the processes, and returns once every event is handed over.
func (t *Tree) Finish() error {
	defer t.forget()
	_, err := t.conn.call(&Request{Finish: t.id})
	return err
}
