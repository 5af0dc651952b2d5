package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/folder"
)

// Run serves until ctx ends, and then seals the runs that are live as interrupted.
func Run(ctx context.Context, o Options) error {
	if err := o.check(); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return errors.New("the daemon must run as root; start it with `sudo systemctl start acrec`, or with sudo")
	}
	socket, socketLock, err := claimSocket(o.Socket)
	if err != nil {
		return err
	}
	defer socketLock.Close()
	dir, dirLock, err := folder.Claim(o.Dir)
	if err != nil {
		return err
	}
	defer dirLock.Close()
	key, err := dir.Key()
	if err != nil {
		return err
	}
	k := &archiver{folder: dir, key: key, retention: o.Retention, log: newLog()}
	if k.sender, err = newSender(o, dir, key, k.log); err != nil {
		return err
	}
	monitor, err := sysmon.OpenShared()
	if err != nil {
		return fmt.Errorf("the daemon cannot run here, and acrec records without it: %s", strings.TrimSuffix(err.Error(), ", or use --monitor ptrace"))
	}
	defer monitor.Close()

	limits := DefaultLimits
	limits.Disk = o.Retention.MaxSize
	server := NewServer(Config{
		Folder: dir, Key: key, Monitor: monitor, Version: o.Version, Host: o.Host, Limits: limits, Log: k.log,
		Frames: k.frame, Sealed: k.sealed, MayDiscard: k.mayDiscard, MakeRoom: k.makeRoom,
	})
	k.sweep()
	if err := dir.Link(socket); err != nil {
		return err
	}
	listener, err := listen(socket)
	if err != nil {
		return err
	}
	k.log.Info("ready", "socket", socket, "dir", dir, "key", key.Public(), "version", o.Version)
	notify("READY=1")

	background, stop := context.WithCancel(context.Background())
	var jobs sync.WaitGroup
	jobs.Go(func() { k.sweepOften(background) })
	jobs.Go(func() { k.sender.run(background) })
	defer context.AfterFunc(ctx, func() { notify("STOPPING=1") })()
	err = server.Serve(ctx, listener)
	k.sender.awaitSent(3 * time.Second)
	stop()
	jobs.Wait()
	k.log.Info("stopped")
	return err
}

// newLog quotes whatever is not plain, so that no text of a user's can forge a line or steer a terminal.
func newLog() *slog.Logger {
	journalHasTheTime := os.Getenv("JOURNAL_STREAM") != ""
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey && journalHasTheTime {
			return slog.Attr{}
		}
		return a
	}}))
}

func (k *archiver) frame(run string, data []byte) {
	if start := archive.StartOf(data); start != nil {
		k.index(start, true)
		k.sender.begin(start)
	}
	k.sender.tap(run, data)
}
