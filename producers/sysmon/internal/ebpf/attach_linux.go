package ebpf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

var (
	// unitHooks follow what enters a cgroup.
	unitHooks = []string{"on_move", "on_spawn", "on_launch"}
	// targetPrograms are loaded for each target.
	targetPrograms = append([]string{"adopt", "on_orphaning", "list_files"}, unitHooks...)
)

// An attachment is a tree that was running already.
type attachment struct {
	*tree
	target   backend.Target
	programs *loaded
	// existing is set while the decoder is told of things that were not seen to happen.
	existing bool
}

// Attach implements backend.Attacher.
func (m *monitor) Attach(target backend.Target, pub event.Publisher) (backend.Attachment, error) {
	a := &attachment{target: target}
	a.tree = m.newTree(event.PublisherFunc(func(e *event.Event) {
		if a.existing {
			e.Flags |= event.Existing
		}
		pub.Publish(e)
	}), target.Agent, target.Owner)
	a.attachment, a.outside = a, a
	if err := a.load(); err != nil {
		return nil, fmt.Errorf("loading the programs that attach: %w", err)
	}
	err := m.add(a.tree)
	if err == nil {
		err = errClosed
		m.do(func() { err = a.begin() })
	}
	if err != nil {
		a.programs.close()
		m.do(a.forget)
		return nil, err
	}
	return a, nil
}

func (a *attachment) load() error {
	shared := maps.Clone(a.monitor.kernel.Maps)
	spec, options, err := collectionSpec(a.monitor.plans, a.monitor.kernel.config)
	if err != nil {
		return err
	}
	delete(shared, "scratches") // these programs may interrupt the monitor's, or be interrupted by them
	maps.DeleteFunc(spec.Programs, func(name string, _ *ebpf.ProgramSpec) bool {
		return !slices.Contains(targetPrograms, name) || a.target.Cgroup == "" && slices.Contains(unitHooks, name)
	})
	options.MapReplacements = shared
	collection, err := ebpf.NewCollectionWithOptions(spec, options)
	a.programs = &loaded{Collection: collection, specs: spec.Programs}
	return err
}

// begin runs on the reader, so what is there is published before anything that it goes on to do.
func (a *attachment) begin() error {
	if err := a.setTarget(); err != nil {
		return err
	}
	if err := a.programs.attach(unitHooks...); err != nil {
		return err
	}
	if err := a.adopt(); err != nil {
		return err
	}
	if a.drained = a.target.Process != nil; a.drained && len(a.live) == 0 {
		return os.ErrProcessDone
	}
	a.shown.decoder.Note(0, event.Note{Topic: "attached", Quiet: true,
		Text: fmt.Sprintf("processes found running: %d; what they did before is not recorded", len(a.live))})
	return nil
}

func (a *attachment) setTarget() error {
	target := bpfTarget{Tree: a.id}
	if a.target.Process != nil {
		pid, err := pidOf(a.target.Process)
		if err != nil {
			return err
		}
		return errors.Join(a.programs.Maps["roots"].Put(uint32(pid), uint8(0)), a.programs.Maps["targets"].Put(uint32(0), &target))
	}
	names := strings.FieldsFunc(a.target.Cgroup, func(c rune) bool { return c == '/' })
	if len(names) == 0 || len(a.target.Cgroup) >= len(target.Cgroup) {
		return fmt.Errorf("%q is no cgroup below the root", a.target.Cgroup)
	}
	slices.Reverse(names)
	copy(target.Cgroup[:], strings.Join(names, "\x00"))
	target.Depth = uint64(len(names))
	return a.programs.Maps["targets"].Put(uint32(0), &target)
}

// pidOf gives this process's number for the process behind a pidfd.
func pidOf(pidfd *os.File) (int, error) {
	info, err := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", pidfd.Fd()))
	if err != nil {
		return 0, err
	}
	_, rest, isPidfd := strings.Cut(string(info), "\nPid:\t")
	line, _, _ := strings.Cut(rest, "\n")
	pid, _ := strconv.Atoi(line)
	switch {
	case !isPidfd:
		return 0, errors.New("the descriptor is no pidfd")
	case pid <= 0:
		return 0, os.ErrProcessDone
	}
	return pid, nil
}

// adopt takes in the target's threads, and publishes them with their files.
func (a *attachment) adopt() error {
	a.resolver.time = monotonic()
	a.shown.decoder.At(a.monitor.epoch + event.Time(a.resolver.time))
	orphans, err := hook(a.programs.specs["on_orphaning"], a.programs.Programs["on_orphaning"])
	if err != nil {
		return err
	}
	threads, settled, err := a.adoptAll()
	orphans.Close()
	files, filesErr := a.programs.list("list_files")
	if err := errors.Join(err, filesErr); err != nil {
		return err
	}
	if !settled {
		a.pub.Publish(event.NewGap(event.SourceKernel, event.GapLostEvents,
			"processes came and went too fast for acrec to attach to them all", event.KernelEvidence()...))
	}
	a.publishFound(threads, files)
	return nil
}

// adoptAll goes over all threads until a pass finds no new one, and none ends that it had missed.
// Any that is born after that has a member for its parent.
func (a *attachment) adoptAll() (threads []*record, settled bool, err error) {
	const mostPasses = 1000
	for range mostPasses {
		var before, after bpfTarget
		beforeErr := a.programs.Maps["targets"].Lookup(uint32(0), &before)
		found, err := a.programs.list("adopt")
		if err := errors.Join(beforeErr, err, a.programs.Maps["targets"].Lookup(uint32(0), &after)); err != nil {
			return nil, false, err
		}
		if threads = append(threads, found...); len(found) == 0 && after.Missed == before.Missed {
			return threads, true, nil
		}
	}
	return threads, false, nil
}

// list runs an iterator, and returns the records that it wrote.
func (k *loaded) list(program string) (records []*record, err error) {
	iterator, err := link.AttachIter(link.IterOptions{Program: k.Programs[program]})
	if err != nil {
		return nil, err
	}
	defer iterator.Close()
	output, err := iterator.Open()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	var all bytes.Buffer
	for err = syscall.EAGAIN; errors.Is(err, syscall.EAGAIN); { // the kernel pauses after a million files
		_, err = io.Copy(&all, output)
	}
	for all.Len() > 0 {
		r := new(record)
		fill(&r.bpfHeader, all.Next(int(unsafe.Sizeof(r.bpfHeader))))
		r.unparsed = all.Next(int(r.Size))
		r.parse()
		records = append(records, r)
	}
	return records, err
}

func (a *attachment) handle(r *record) {
	if bpfKind(r.Kind) == bpfKindOPEN_FILE {
		r.parse()
		a.publishFiles([]*record{r})
		return
	}
	pid := int32(r.Pid)
	if a.live[pid] {
		return
	}
	reason := "was moved into the unit while it ran, and what it did there at first was not seen"
	if err := a.adopt(); err != nil {
		reason = "was moved into the unit, and is not recorded: " + err.Error()
	}
	a.shown.decoder.Gap(pid, event.GapLostEvents, reason)
}

// Members implements backend.Attachment.
func (a *attachment) Members() []int { return a.members() }

// Finish implements backend.Attachment.
func (a *attachment) Finish() error {
	a.programs.detach()
	defer a.programs.close()
	return a.tree.Finish()
}
