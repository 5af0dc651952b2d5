package recorder

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
)

// Foreground records one command that stands in acrec's own place: it gets
// acrec's descriptors, terminal and signals. It returns the sealed run even if
// the command could not be started, together with that error.
func Foreground(opts Options, cmd Command) (event.Run, error) {
	cmd.Files, cmd.JobControl = runner.Inherited(), true
	// The descriptors belong to this process, and must not be closed when they are collected.
	defer runtime.KeepAlive(cmd.Files)
	amend := opts.Amend
	opts.Amend = func(start *event.RunStart) {
		start.Descriptors = runner.Descriptors(cmd.Files)
		if amend != nil {
			amend(start)
		}
	}
	r, err := Begin(opts)
	if err != nil {
		return event.Run{}, err
	}
	signals := catchSignals()
	defer signal.Stop(signals)
	p, err := r.Start(cmd)
	if err != nil && !isCommandsFault(err) {
		r.Discard()
		return event.Run{}, err
	}
	var end event.RunEnd
	if err != nil {
		end = NotStarted(err)
	} else {
		end, err = forwardSignals(p, signals)
	}
	run, sealErr := r.Seal(end)
	return run, cmp.Or(sealErr, err)
}

// catchSignals leaves alone a signal that was ignored from the start, as under
// nohup, so that the command inherits that.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{
		syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGPIPE,
	} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

func forwardSignals(p *Process, signals <-chan os.Signal) (event.RunEnd, error) {
	ctx, done := context.WithCancel(context.Background())
	defer done()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case sig := <-signals:
				if sig != syscall.SIGPIPE && !fromKeyboard(sig, p) {
					_ = p.Signal(sig) // it may have just ended
				}
			}
		}
	}()
	return p.Wait(ctx)
}

// fromKeyboard reports whether the terminal has given the command this signal
// already. Many programs take a second Ctrl-C as an order to stop at once.
func fromKeyboard(sig os.Signal, p *Process) bool {
	if sig != syscall.SIGINT && sig != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	group, _ := unix.Getpgid(p.PID())
	return err == nil && foreground == group
}
