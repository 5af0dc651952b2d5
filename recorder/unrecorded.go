package recorder

import (
	"context"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
)

// Unrecorded runs a command as Recording.Run does, in the folder and the sandbox
// that opts would give a recording, but keeps no evidence of it.
func Unrecorded(ctx context.Context, opts Options, cmd Command) (event.RunEnd, error) {
	opts.Monitor, opts.Shared = sysmon.None, nil
	r := &Recording{opts: opts}
	defer r.Discard()
	if err := r.findFolders(); err != nil {
		return NotStarted(err), err
	}
	r.start.Cwd = r.opts.Dir
	p, err := r.startUnrecorded(cmd)
	if err != nil {
		return NotStarted(err), err
	}
	return p.Wait(ctx)
}

func (r *Recording) startUnrecorded(cmd Command) (p *Process, err error) {
	if r.monitor, err = sysmon.Open(sysmon.None); err != nil {
		return nil, err
	}
	return r.startProcess(cmd, event.PublisherFunc(func(*event.Event) {}))
}
