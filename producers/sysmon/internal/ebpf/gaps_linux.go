package ebpf

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

// losses are running counts of what the programs could not report.
type losses struct{ records, skips, ringSkips uint64 }

func (k *loaded) losses(tree uint64) (l losses, err error) {
	var ringErr error
	// A skip of on_state leaves a connect pending, which says so itself.
	l.skips, err = k.skips("on_call", "on_fork", "on_exec", "on_exit", "on_send", "on_sending_call")
	l.ringSkips, ringErr = k.skips("on_submit", "on_complete")
	l.records = k.lostRecords(tree)
	return l, errors.Join(err, ringErr)
}

func (k *loaded) lostRecords(tree uint64) uint64 {
	var entry bpfTree
	_ = k.Maps["trees"].Lookup(slotOf(tree), &entry) // an array has every key
	return entry.Lost
}

func (t *tree) hasLost() bool { return t.monitor.kernel.lostRecords(t.id) > 0 }

// reportLosses reports what was lost since it was last called.
func (t *tree) reportLosses() error {
	now, err := t.monitor.kernel.losses(t.id)
	if err != nil {
		return fmt.Errorf("counting lost events: %w", err)
	}
	t.reportLoss(now.records-t.reported.records, "%d records were lost because acrec fell too far behind, or the tree had too many threads or recordings within recordings")
	skips := now.skips - t.reported.skips
	if t.usesRings {
		skips += now.ringSkips - t.reported.ringSkips
	}
	t.reported = now
	t.reportLoss(skips, "the kernel skipped the monitor %d times, as it may when it preempts; --monitor ptrace is not affected")
	return nil
}

func (t *tree) reportLoss(count uint64, format string) {
	if count > 0 {
		e := event.NewGap(event.SourceKernel, event.GapLostEvents, fmt.Sprintf(format, count), event.KernelEvidence()...)
		e.Gap.Count = count
		t.pub.Publish(e)
	}
}

// reportUnfinished reports a gap for the io_uring requests whose end was not seen.
func (t *tree) reportUnfinished() error {
	var key uint64
	value := make([]byte, t.monitor.kernel.Maps["requests"].ValueSize())
	entries := t.monitor.kernel.Maps["requests"].Iterate()
	for t.usesRings && entries.Next(&key, &value) {
		var request struct {
			process bpfProcess
			header  bpfHeader
		}
		fill(&request, value)
		if membership := membershipIn(request.process.Memberships[:], t.id); membership != 0 {
			pid := int32(request.process.Pid)
			t.choose(membership&uint64(bpfMembershipBitFOREIGN) != 0 || t.undumpable[pid])
			t.unseenRequest(pid, t.monitor.plans.specs[request.header.Slot])
		}
	}
	return entries.Err()
}

func (t *tree) unseenRequest(pid int32, spec *calls.Spec) {
	switch {
	case spec == nil:
		t.decoder.Gap(pid, event.GapBlind, "asked io_uring for an operation that is newer than this acrec")
	case spec.Class != calls.Accept: // a server ends with one outstanding
		t.decoder.Gap(pid, event.GapUnresolved, "called "+spec.Name+" through io_uring, and its arguments or result were not seen", evidenceOf(spec))
	}
}

func (t *tree) handleGap(r *record) {
	pid := int32(r.Pid)
	switch bpfGapReason(r.Result) {
	case bpfGapReasonUNKNOWN_CALL:
		t.decoder.Gap(pid, event.GapBlind, "made a syscall that acrec does not know: a newer one, or one of x32 or 32-bit Arm")
	case bpfGapReasonTHREAD_KILLED:
		if spec := t.monitor.plans.at(r.Args[0]); spec != nil && spec.Class < calls.Ring {
			t.decoder.Gap(pid, event.GapUnresolved, "had a thread killed by its own seccomp filter for calling "+spec.Name, evidenceOf(spec))
		}
	case bpfGapReasonSYSCALLS_SILENT:
		t.decoder.Gap(pid, event.GapLostEvents, "ran without the kernel reporting its syscalls; use --monitor ptrace")
	case bpfGapReasonRING_REQUEST:
		t.unseenRequest(pid, t.monitor.plans.at(r.Args[0]))
	case bpfGapReasonRING_ACCEPTS:
		t.decoder.Gap(pid, event.GapBlind, "accepts connections by one standing io_uring request, which does not show them", event.Network)
	case bpfGapReasonUNREAD_TRAFFIC:
		t.decoder.Gap(pid, event.GapBlind, "may have used DNS or a proxy by a way that is not read (io_uring, sendfile, splice)",
			event.Network, event.Names)
	}
}

// checkComplete reports a gap if a part is missing from a call that may have had an effect.
func (t *tree) checkComplete(r *record, c *calls.Call) {
	var problem string
	switch {
	case r.marked(bpfMarkOVERFLOW):
		problem = "with paths too long to keep"
	case r.marked(bpfMarkUNREAD) && c.Spec.Class != calls.Mount && c.Spec.Class != calls.Capset: // they may pass what is never read
		problem = "with arguments that could not be read"
	}
	if problem != "" && c.Outcome() != event.Failed {
		t.decoder.Gap(c.PID, event.GapUnresolved, "called "+c.Spec.Name+" "+problem, evidenceOf(c.Spec))
	}
}

func evidenceOf(spec *calls.Spec) event.Evidence {
	return cmp.Or(map[calls.Class]event.Evidence{
		calls.Open: event.Files, calls.Change: event.Files, calls.Ioctl: event.Files, calls.Queue: event.Files, calls.Exec: event.Execs,
		calls.Socket: event.Network, calls.Connect: event.Network, calls.Bind: event.Network, calls.Listen: event.Network,
		calls.Accept: event.Network, calls.Send: event.Network, calls.Socketcall: event.Network,
	}[spec.Class], event.Privileges)
}
