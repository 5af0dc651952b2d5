package daemon

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/sysmon"
)

// Run serves on a socket until ctx ends.
func Run(ctx context.Context, socket string, config Config) (err error) {
	if err := os.MkdirAll(string(config.Folder), 0o700); err != nil {
		return err
	}
	if config.Key, err = token.LoadOrCreateKey(filepath.Join(string(config.Folder), "signing.key")); err != nil {
		return err
	}
	if config.Monitor, err = sysmon.OpenShared(); err != nil {
		return err
	}
	defer config.Monitor.Close()
	config.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	server := NewServer(config)
	os.Remove(socket)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return err
	}
	if err := os.Chmod(socket, 0o666); err != nil {
		return err
	}
	config.Log.Info("listening", "socket", socket, "key", config.Key.Public())
	return server.Serve(ctx, listener)
}
