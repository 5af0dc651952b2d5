package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/internal/service"
)

const (
	defaultAttachedSegment = time.Hour
	// noWorkspace is the workspace of a service that works in /, as most daemons do. Policies let a run write all of its workspace.
	noWorkspace = "/nonexistent"
)

// Attach records a service in segments until it ends, acrec is told to stop, or cmd.Timeout passes.
// Of cmd it takes only that and Stop, which kills the service.
// It calls attached once all that the service does is recorded, and returns the last segment.
func Attach(opts Options, to *service.Service, cmd Command, attached func(processes int)) (event.Run, error) {
	stop := catchStop()
	defer signal.Stop(stop)
	if err := describeService(&opts, to); err != nil {
		return event.Run{}, err
	}
	r, err := Begin(opts)
	if err != nil {
		return event.Run{}, err
	}
	watch, tree, err := r.attach(to)
	if err != nil {
		r.Discard()
		return event.Run{}, err
	}
	r.stopCutting = sync.OnceFunc(r.cutRegularly())
	attached(len(tree.Members()))

	var deadline <-chan time.Time
	if cmd.Timeout > 0 {
		deadline = time.After(cmd.Timeout)
	}
	end := event.RunEnd{Stopped: event.StoppedOnRequest}
	select {
	case <-stop:
	case <-deadline:
	case <-r.daemon.Lost():
	case <-tree.Empty():
		end.Stopped = ""
	case <-cmd.Stop:
		end.Stopped = event.StoppedOnFinding
		sysmon.KillAttached(tree)
	}
	r.stopCutting()
	if err := tree.Finish(); err != nil {
		r.Publish(failureGap(err))
	}
	end.Agents = watch.close()
	return r.Seal(end)
}

// catchStop leaves a signal ignored that was so from the start, as under nohup.
func catchStop() chan os.Signal {
	stop := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) {
			signal.Notify(stop, sig)
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stderr must not end the recording
	return stop
}

func (r *Recording) attach(to *service.Service) (*agentWatch, sysmon.Attachment, error) {
	watch := newAgentWatch(r)
	target := to.Target
	target.Agent, target.Environment = r.start.AgentTraits, r.masker.Learn
	tree, err := r.monitor.Attach(target, r.kernelPublisher(Command{agents: watch}))
	if err != nil {
		watch.close()
	}
	if errors.Is(err, os.ErrProcessDone) {
		err = fmt.Errorf("process %s has ended, or is the kernel's own", to.Name)
	}
	return watch, tree, err
}

// describeService makes the run's folders and user those of the service.
func describeService(opts *Options, to *service.Service) error {
	if err := anchorLogs(opts); err != nil {
		return err
	}
	opts.Monitor, opts.Argv, opts.Env = sysmon.EBPF, to.Argv, append([]string{}, to.Env...)
	opts.User, opts.Dir = &syscall.Credential{Uid: uint32(to.UID), Gid: uint32(to.GID)}, cmp.Or(to.Dir, "/")
	if to.Target.Cgroup != "" {
		opts.Case = cmp.Or(opts.Case, to.Name)
	}
	if to.Job != nil {
		opts.Case = cmp.Or(opts.Case, to.Job.Name, "CI job")
	}
	workspace := runner.Real(cmp.Or(opts.Workspace, opts.Dir))
	if opts.Workspace == "" && workspace == "/" {
		workspace = noWorkspace
	}
	opts.Workspace = cmp.Or(opts.Workspace, "/") // it must exist, as a stopped unit's folder need not
	amend := opts.Amend
	opts.Amend = func(start *event.RunStart) {
		start.Attached, start.Workspace = to.Name, workspace
		if to.Job != nil {
			describeJob(start, to)
		}
		start.Links = runner.Links(start, policy.CredentialStores(start))
		if amend != nil {
			amend(start)
		}
	}
	opts.Segment, opts.attaching = cmp.Or(opts.Segment, defaultAttachedSegment), true
	return nil
}

// anchorLogs starts each relative glob at the folder in which the user typed it, not at the service's.
func anchorLogs(opts *Options) error {
	var specs []string
	for _, spec := range opts.AuditLogs {
		format, glob, _ := strings.Cut(spec, ":")
		if glob == event.StdoutLog {
			return fmt.Errorf("--audit-log %s reads the output of a command that acrec starts; with --attach, name a file", spec)
		}
		if glob != "" && !filepath.IsAbs(glob) && !strings.HasPrefix(glob, "~/") {
			spec = format + ":" + filepath.Join(auditlog.EscapeGlob(opts.Site.Cwd), glob)
		}
		specs = append(specs, spec)
	}
	opts.AuditLogs = specs
	return nil
}
