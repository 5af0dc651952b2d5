package recorder

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
)

func init() {
	if os.Getenv(insideVariable) != "" && os.Getpid() == 1 {
		if err := monitorInside(); err != nil {
			fmt.Fprintln(os.Stderr, "acrec: inside the container:", err)
			os.Exit(125)
		}
		os.Exit(0)
	}
}

// monitorInside is the container's first process. The command runs as the same
// user, but cannot kill a first process, nor trace or read the descriptors of
// one that is not dumpable. When this returns, the kernel ends the container.
func monitorInside() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	conn, err := net.Dial("unix", sandbox.Channel)
	if err != nil {
		return err
	}
	in := &inside{orders: gob.NewDecoder(conn), reports: gob.NewEncoder(conn)}
	var end ending
	if err := in.run(&end); err != nil {
		end.Error, end.NotFound, end.NotRunnable = err.Error(), errors.Is(err, sysmon.ErrNotFound), errors.Is(err, sysmon.ErrNotRunnable)
	}
	in.send(report{Ending: &end})
	return nil
}

type inside struct {
	orders  *gob.Decoder
	sending sync.Mutex
	reports *gob.Encoder
}

func (in *inside) run(end *ending) error {
	var o order
	if err := in.orders.Decode(&o); err != nil {
		return err
	}
	limits, err := sandbox.Inside(o.Limits)
	if err != nil {
		return err
	}
	in.send(report{Enforcement: limits.Enforcement()})
	monitor, err := sysmon.Open(o.Monitor)
	if err != nil {
		return err
	}
	tree, err := monitor.Start(sysmon.Command{
		Argv: o.Argv, Env: o.Env, Dir: o.Dir, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Survivors: o.Survivors, Agent: o.Agent, NewGroup: true, Launch: limits.Launch,
	}, in)
	if err != nil {
		return err
	}
	go in.obey(tree)
	stopWatching := limits.Watch(tree.Members)
	end.Exit, err = tree.Wait()
	stopWatching()
	end.OutOfMemory = limits.OOMKills() > 0
	return errors.Join(err, monitor.Close())
}

// obey passes signals on. If acrec outside is gone, nothing may run on unrecorded.
func (in *inside) obey(tree *sysmon.Tree) {
	for {
		var o order
		if in.orders.Decode(&o) != nil || o.Signal == syscall.SIGKILL {
			tree.Kill()
			return
		}
		if o.Group {
			tree.SignalGroup(o.Signal)
		} else {
			_ = tree.Signal(o.Signal) // it may have just ended
		}
	}
}

func (in *inside) Publish(e *event.Event) {
	stamped := *e
	stamped.Time = cmp.Or(e.Time, event.At(time.Now()))
	in.send(report{Event: &stamped})
}

func (in *inside) send(r report) {
	in.sending.Lock()
	defer in.sending.Unlock()
	if in.reports.Encode(r) != nil {
		os.Exit(125) // an event that is lost must not be followed by an ending
	}
}
