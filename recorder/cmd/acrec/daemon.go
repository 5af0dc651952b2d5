package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/daemon"
	"github.com/acrec/acrec/recorder/daemon/folder"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

func newDaemon(*app) *cobra.Command {
	o := daemon.Options{Version: recorder.Version(), Retention: daemon.DefaultRetention}
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Record for this machine's users, as root",
		Long: `Record with eBPF for every user of this machine, and keep a copy of each run where they
cannot change it. Their commands find the daemon by themselves, and work without it.
Root reads all users' runs by giving the daemon's folder as --store.`,
		Example: `  sudo systemctl enable --now acrec
  sudo acrec runs --store /var/lib/acrec`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.Host = recorder.HostName()
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return daemon.Run(ctx, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Socket, "socket", protocol.DefaultSocket, "`path` to listen at")
	flags.StringVar(&o.Dir, "dir", string(folder.Default), "`folder` for the key and the runs")
	durationFlag(cmd, &o.Retention.MaxAge, "max-age", "delete a run at this `age` (default 30d)")
	durationFlag(cmd, &o.Retention.MinAge, "min-age", "refuse a user's new runs sooner than delete one below this `age` to make room (default 7d)")
	flags.Func("max-size", "the `size` that each user's runs may take (default 4g)", func(text string) error {
		return (*sandbox.Size)(&o.Retention.MaxSize).UnmarshalText([]byte(text))
	})
	flags.StringVar(&o.Hub, "hub", "", "send every run to the hub at this `address`, like nats://HOST:4222")
	flags.StringVar(&o.Creds, "creds", "", "the daemon's credentials `file` for the hub")
	return cmd
}
