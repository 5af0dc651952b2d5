package main

import (
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/daemon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

func newDaemon(a *app) *cobra.Command {
	var socket, dir string
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Record for this machine's users, as root",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			folder, err := filepath.Abs(dir)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return daemon.Run(ctx, socket, daemon.Config{
				Folder: daemon.Folder(folder), Version: recorder.Version(), Host: site.Host, Limits: daemon.DefaultLimits,
			})
		},
	}
	cmd.Flags().StringVar(&socket, "socket", protocol.DefaultSocket, "`path` to listen at")
	cmd.Flags().StringVar(&dir, "dir", "/var/lib/acrec", "`folder` for the key and the runs")
	return cmd
}
