package recorder

import (
	"context"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
)

// Unrecorded runs a command as Recording.Run does, but keeps no evidence of it.
func Unrecorded(ctx context.Context, cmd Command) (event.RunEnd, error) {
	monitor, err := sysmon.Open(sysmon.None)
	if err != nil {
		return NotStarted(err), err
	}
	defer monitor.Close()
	p := &Process{pub: event.PublisherFunc(func(*event.Event) {}), timeout: cmd.Timeout}
	if p.pipes, err = connect(&cmd, nil); err == nil {
		p.tree, err = monitor.Start(cmd.Command, p.pub)
		p.pipes.started()
	}
	if err != nil {
		return NotStarted(err), err
	}
	if cmd.Timeout > 0 {
		p.deadline = time.After(cmd.Timeout)
	}
	return p.Wait(ctx)
}
