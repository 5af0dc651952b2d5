package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/service"
)

func (r *record) attachFlag(cmd *cobra.Command) {
	cmd.Flags().String("attach", "", "in place of a command, record a running `PID` with its descendants, the systemd unit:NAME, or as job:PID the whole CI job that a process is in (needs eBPF)")
}

// findCommand returns what to record: the command or, with --attach, that of the service.
func (r *record) findCommand(cmd *cobra.Command, args []string) ([]string, error) {
	if !cmd.Flags().Changed("attach") {
		return r.argv(cmd, args)
	}
	if err := r.checkAttachFlags(cmd, args); err != nil {
		return nil, err
	}
	err := recorder.CanAttach()
	if err == nil {
		r.service, err = service.Find(cmd.Flag("attach").Value.String())
	}
	if err != nil {
		return nil, fmt.Errorf("--attach: %w", err)
	}
	return r.service.Argv, nil
}

func (r *record) checkAttachFlags(cmd *cobra.Command, args []string) error {
	for _, flag := range []string{"user", "sandbox", "survivors", "artifact"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s is for a command that acrec starts, and --attach starts none", flag)
		}
	}
	switch {
	case len(args) > 0:
		return errors.New("give either --attach or a command, not both")
	case r.opts.Monitor == sysmon.Ptrace, r.opts.Monitor == sysmon.None:
		return errors.New("--attach needs the eBPF monitor; leave out --monitor")
	}
	return nil
}

// record records the command or the service, and returns the last run.
func (r *record) record() (event.Run, error) {
	if r.service == nil {
		return recorder.Foreground(r.opts, r.command, r.returnEarly)
	}
	defer r.service.Close()
	return recorder.Attach(r.opts, r.service, r.command, func(processes int) {
		say("attached to %s (%s running); Ctrl-C detaches", render.Text(r.service.Name), render.Count(processes, "process"))
		if r.command.Stop != nil {
			say("the first finding kills the service (--on-finding stop)")
		}
	})
}
