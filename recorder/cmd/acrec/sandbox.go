package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/sandbox"
)

// sandboxFlags adds the flags that shape a sandbox. One that is left out leaves its field zero.
func sandboxFlags(cmd *cobra.Command, opts *sandbox.Options) {
	flags := cmd.Flags()
	oneOfFlag(cmd, &opts.Engine, "engine", "the sandbox's `engine`", sandbox.Bubblewrap, sandbox.Podman, sandbox.Docker)
	flags.StringVar(&opts.Image, "image", "", "the sandbox's `image`, for Podman or Docker (default "+sandbox.DefaultImage+")")
	flags.BoolVar(&opts.AllowNetwork, "allow-network", false, "give the sandbox this machine's network")
	flags.StringArrayVar(&opts.Mounts, "mount", nil, "show this `folder` in the sandbox, read-only")
	flags.Func("memory", fmt.Sprintf("the sandbox's memory, as a `size` (default %s)", sandbox.DefaultMemory),
		func(text string) error { return opts.Memory.UnmarshalText([]byte(text)) })
	flags.Func("cpus", fmt.Sprintf("the sandbox's `number` of CPUs (default %d)", sandbox.DefaultCPUs), func(text string) (err error) {
		if opts.CPUs, err = strconv.ParseFloat(text, 64); err != nil || !(opts.CPUs >= 0.01 && opts.CPUs <= 1<<16) {
			return errors.New("use a number like 2 or 0.5")
		}
		return nil
	})
	flags.Func("processes", fmt.Sprintf("the sandbox's `number` of processes and threads (default %d)", sandbox.DefaultProcesses), func(text string) (err error) {
		if opts.Processes, err = strconv.Atoi(text); err != nil || opts.Processes < 32 {
			return errors.New("use a whole number from 32 up")
		}
		return nil
	})
	flags.BoolVar(&opts.AcceptUnenforced, "accept-unenforced", false, "go on if one of the sandbox's limits cannot be enforced")
}
