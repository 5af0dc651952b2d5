package recorder

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// pipes carries a command's standard streams to and from readers and writers
// that are not files.
type pipes struct {
	// theirs are the command's ends, which are closed once it has them.
	theirs  []*os.File
	outputs []*os.File
	copying sync.WaitGroup
	// emptied has a channel for each output. It yields when copy has met a deadline, and is closed when copy ends.
	emptied  []chan struct{}
	ending   atomic.Bool
	flushing sync.Mutex
}

// connect fills in the first three of the command's Files.
func connect(cmd *Command, log io.Writer) (*pipes, error) {
	p := new(pipes)
	files := slices.Clone(cmd.Files)
	for len(files) < 3 {
		null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
		if err != nil {
			p.started()
			return nil, err
		}
		files, p.theirs = append(files, null), append(p.theirs, null)
	}
	var errs [3]error
	files[0], errs[0] = p.input(cmd.Stdin, files[0])
	files[1], errs[1] = p.output(cmd.Stdout, files[1], log)
	files[2], errs[2] = p.output(cmd.Stderr, files[2], nil)
	if err := errors.Join(errs[:]...); err != nil {
		p.started()
		return nil, err
	}
	cmd.Files = files
	return p, nil
}

func (p *pipes) input(from io.Reader, file *os.File) (*os.File, error) {
	if f, ok := from.(*os.File); ok {
		return f, nil
	}
	if from == nil {
		return file, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(w, from) // a command need not read all of its input
		w.Close()
	}()
	p.theirs = append(p.theirs, r)
	return r, nil
}

func (p *pipes) output(to io.Writer, file *os.File, log io.Writer) (*os.File, error) {
	if to == nil && file != nil && !slices.Contains(p.theirs, file) {
		to = file
	}
	if log == nil && to == nil {
		return file, nil
	}
	if f, ok := to.(*os.File); ok && log == nil {
		return f, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	writers := slices.DeleteFunc([]io.Writer{log, to}, func(w io.Writer) bool { return w == nil })
	emptied := make(chan struct{})
	p.copying.Go(func() { p.copy(io.MultiWriter(writers...), r, emptied) })
	p.emptied = append(p.emptied, emptied)
	p.theirs, p.outputs = append(p.theirs, w), append(p.outputs, r)
	return w, nil
}

// pipeCapacity is the most that an unprivileged process can leave in a pipe.
const pipeCapacity = 1 << 20

// copy runs until the pipe is closed or, once the tree has ended, empty: a
// survivor that was left running may hold it open for ever. If the reader
// downstream goes away, closing the pipe passes that on to the command.
func (p *pipes) copy(to io.Writer, pipe *os.File, emptied chan<- struct{}) {
	defer close(emptied)
	defer pipe.Close()
	for {
		_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{pipe})
		if errors.Is(err, syscall.EIO) {
			continue // the terminal has hung up, and a log still wants the text
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		copyRest(to, pipe)
		if p.ending.Load() {
			return
		}
		_ = pipe.SetReadDeadline(time.Time{}) // the pipe is open
		emptied <- struct{}{}
	}
}

// copyRest passes on what is in a pipe now.
func copyRest(to io.Writer, pipe *os.File) {
	rest := make([]byte, pipeCapacity)
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // the pipe is open
			n, _ := syscall.Read(int(fd), rest)
			_, _ = to.Write(rest[:max(n, 0)]) // there is nobody left to tell
		})
	}
}

func (p *pipes) started() {
	for _, file := range p.theirs {
		file.Close()
	}
}

// flush returns when all that has been written so far is passed on.
func (p *pipes) flush() {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	for i, pipe := range p.outputs {
		_ = pipe.SetReadDeadline(time.Now()) // one that is closed is empty
		<-p.emptied[i]
	}
}

// drain is flush for a tree that has ended.
func (p *pipes) drain() {
	p.ending.Store(true)
	p.flush()
}
