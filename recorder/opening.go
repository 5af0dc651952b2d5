package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// TopicNoDaemon is that of the note that a daemon which was expected is not used.
const TopicNoDaemon = "no-daemon"

// errDaemonOff is why no daemon is used when the user has said so.
var errDaemonOff = errors.New("ACREC_DAEMON=off turns the daemon off")

func isDaemonOff() bool { return protocol.Socket() == "off" }

// dialDaemon connects to a daemon that will record for this process, or says why there is none.
func dialDaemon() (*protocol.Conn, error) {
	if isDaemonOff() {
		return nil, errDaemonOff
	}
	conn, err := protocol.Dial(protocol.Socket(), Version())
	if err != nil {
		return nil, err
	}
	if err := checkWelcome(&conn.Welcome); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// checkWelcome also keeps to the host name and the key that a user has set, since hubs and
// other machines know their runs by those. Naming the daemon outranks the key.
func checkWelcome(daemon *protocol.Welcome) error {
	switch host := os.Getenv("ACREC_HOST"); {
	case daemon.Refusal != "":
		return refusedBy(daemon.Refusal)
	case host != "" && host != daemon.Host:
		return fmt.Errorf("the daemon calls this machine %s, and ACREC_HOST says %s", daemon.Host, host)
	case os.Getenv("ACREC_SIGNING_KEY") != "" && os.Getenv("ACREC_DAEMON") == "":
		return errors.New("the daemon would not seal with ACREC_SIGNING_KEY; set ACREC_DAEMON=" + protocol.DefaultSocket + " to use it all the same")
	}
	return nil
}

func refusedBy(reason string) error {
	return fmt.Errorf("the daemon at %s refused: %s", protocol.Socket(), reason)
}

// ProbeDaemon describes the daemon that would record here, or says why none would.
func ProbeDaemon() (string, error) {
	conn, err := dialDaemon()
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return fmt.Sprintf("at %s; it seals with the key %s", protocol.Socket(), conn.Key), nil
}

// CanAttach says what keeps this process from attaching, by itself or through the daemon.
func CanAttach() error {
	unable := sysmon.CanAttach()
	if unable == nil {
		return nil
	}
	if _, err := ProbeDaemon(); err != nil {
		return fmt.Errorf("%w; %w", unable, err)
	}
	return nil
}

// isDaemonExpected reports whether the user has named a daemon, or the machine has one.
func isDaemonExpected() bool {
	_, err := os.Lstat(protocol.Socket())
	return !isDaemonOff() && (protocol.Socket() != protocol.DefaultSocket || !errors.Is(err, fs.ErrNotExist))
}

// open chooses who watches and keeps the run: the daemon if it can, or else this process.
func (r *Recording) open(id string) error {
	switch {
	case r.inContainer():
		r.noDaemon = errors.New("the daemon cannot watch a container, whose processes do not descend from acrec")
	case r.opts.logsOnly, r.opts.Monitor == sysmon.Ptrace, r.opts.Monitor == sysmon.None:
	default:
		r.noDaemon = r.openDaemon()
	}
	if r.daemon != nil {
		return nil
	}
	return r.openLocal(id)
}

func (r *Recording) inContainer() bool { return r.sandbox != nil && r.sandbox.Engine().IsContainer() }

func (r *Recording) openDaemon() error {
	conn, err := dialDaemon()
	if err != nil {
		return err
	}
	r.daemon = newDaemonLink(conn, r.opts.Site.Store)
	r.daemon.bubblewrap = r.sandbox != nil && r.sandbox.Engine() == sandbox.Bubblewrap
	r.keeper, r.monitor = r.daemon, sysmon.Through(r.daemon, "through the daemon at "+protocol.Socket())
	return nil
}

// openLocal opens the keeper and loads the monitor side by side, as they are the slow steps.
func (r *Recording) openLocal(id string) error {
	if r.opts.Site.Nesting().Inside && !r.opts.logsOnly {
		return needsDaemon(cmp.Or(r.noDaemon, fmt.Errorf("--monitor %s does without it", r.opts.Monitor)))
	}
	var keeperErr, monitorErr error
	var opening sync.WaitGroup
	opening.Go(func() {
		var local *localKeeper
		if local, keeperErr = openLocalKeeper(r.opts.Site, id); keeperErr == nil {
			r.keeper = local
		}
	})
	switch {
	case r.opts.logsOnly:
	case r.opts.Shared != nil:
		r.monitor, monitorErr = r.opts.Shared()
	default:
		r.monitor, monitorErr = sysmon.Open(cmp.Or(r.opts.Monitor, sysmon.Auto))
	}
	opening.Wait()
	if monitorErr != nil && r.noDaemon != nil && isDaemonExpected() {
		monitorErr = fmt.Errorf("%w; %w", monitorErr, r.noDaemon)
	}
	return cmp.Or(keeperErr, monitorErr)
}

// describeMonitor says which monitor is used and why, and why not the daemon.
func (r *Recording) describeMonitor(start *event.RunStart) {
	start.Monitor, start.MonitorReason = string(sysmon.None), "the run was made from logs alone"
	if r.monitor != nil {
		start.Monitor, start.MonitorReason = string(r.monitor.Backend()), r.monitor.Reason()
	}
	if r.inContainer() {
		start.MonitorReason = "it runs inside the container"
	}
	if r.noDaemon != nil {
		start.MonitorReason += "; " + r.noDaemon.Error()
	}
}

// storeStart stores the run's first event. If the daemon will not have it, this process takes over.
func (r *Recording) storeStart() (err error) {
	r.start, err = r.keeper.Start(r.start, r.opts.Frames)
	if errors.As(err, new(refusal)) {
		r.daemon.Discard()
		r.daemon, r.keeper, r.monitor, r.noDaemon = nil, nil, nil, err
		if err := r.openLocal(r.start.ID); err != nil {
			return err
		}
		r.describeMonitor(&r.start)
		return r.storeStart()
	}
	if err == nil && r.noDaemon != nil && isDaemonExpected() {
		r.Publish(event.NewNote(event.SourceRecorder, TopicNoDaemon, "recording without the daemon: "+r.noDaemon.Error()))
	}
	return err
}

// noticeLostDaemon says at once if the daemon goes, since the command may run on for long.
func (r *Recording) noticeLostDaemon() {
	<-r.daemon.Lost()
	r.sealing.Lock()
	defer r.sealing.Unlock()
	if r.daemon.closed.Load() {
		return
	}
	r.daemon.mirror.Abandon()
	r.Publish(event.NewGap(event.SourceRecorder, event.GapLostEvents, r.daemon.conn.Err().Error()+"; nothing more is recorded", event.Everything))
}
