package recorder

import (
	"cmp"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/internal/forward"
)

// Foreground records one command that stands in acrec's own place: it gets
// acrec's descriptors, terminal and signals, and acrec keeps only stderr. It returns
// the sealed run even if the command could not be started, together with that error.
//
// If survivors are being followed, returned is given the segment in which the command ended,
// and must let go of the caller. Foreground then goes on until they have ended.
func Foreground(opts Options, cmd Command, returned func(event.Run)) (event.Run, error) {
	cmd.Files, cmd.JobControl = inherit(opts.Sandbox != nil), true
	// The descriptors belong to this process, and must not be closed when they are collected.
	defer runtime.KeepAlive(cmd.Files)
	if opts.Sandbox == nil {
		cmd.Prepare()
	}
	catch := forward.Prepare()
	amend := opts.Amend
	opts.Amend = func(start *event.RunStart) {
		start.Descriptors = runner.Descriptors(cmd.Files)
		if amend != nil {
			amend(start)
		}
	}
	r, err := Begin(opts)
	if err != nil {
		return event.Run{}, err
	}
	cmd.agents = newAgentWatch(r)
	signals := catch()
	defer signals.Stop()
	p, err := r.Start(cmd)
	if err != nil && !isCommandsFault(err) {
		r.Discard()
		return event.Run{}, err
	}
	var end event.RunEnd
	if err != nil {
		end = NotStarted(err)
	} else {
		release(cmd.Files, p)
		signals.To(p)
		end, err = r.await(p, signals, returned)
	}
	end.Agents = cmd.agents.close()
	run, sealErr := r.Seal(end)
	return run, cmp.Or(sealErr, err)
}

// inherit returns the descriptors that acrec was started with. A sandbox gets
// /dev/null for a closed one, or its engine would open its own files there.
func inherit(sandboxed bool) []*os.File {
	files := runner.Inherited()
	for fd := range 3 {
		if sysmon.ClosedAtStart(fd) && !sandboxed {
			files[fd] = nil
		}
	}
	return files
}

// release closes acrec's copies of the descriptors that the command now has, so
// that the other end of a pipe can tell when the command closes it. acrec keeps
// stderr, which it needs for its own messages.
func release(files []*os.File, p *Process) {
	for _, file := range files[3:] {
		file.Close()
	}
	runner.ReplaceWithNull(unix.Stdin)
	go func() {
		p.pipes.copying.Wait() // a FORMAT:- log passes through acrec on its way to stdout
		runner.ReplaceWithNull(unix.Stdout)
	}()
}
