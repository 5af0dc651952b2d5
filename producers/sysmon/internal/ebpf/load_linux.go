package ebpf

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// loaded holds the attached programs and their maps. Nothing is pinned, so
// all of it goes when this process does.
type loaded struct {
	bpfVariables
	*ebpf.Collection
	config config
	specs  map[string]*ebpf.ProgramSpec
	links  []link.Link
}

// A config says how the programs are used.
type config struct {
	ringSize  uint32
	manyUsers bool
}

// sharedQuotas is how many users' quotas the hash maps hold, where many share them.
const sharedQuotas = 4

// quotaMaps are the hash maps of which one user may fill only a part.
var quotaMaps = []string{"tasks", "connections", "requests"}

// hooks lists the programs that are attached, in order, where the kernel has their tracepoints.
var hooks = []string{
	"on_sending_call", "on_call", "throttle", "on_fork", "on_exec", "on_exit",
	"on_state", "on_send", "on_prepare", "on_submit", "on_complete",
}

func load(plans *planTable, config config) (*loaded, error) {
	spec, options, err := collectionSpec(plans, config)
	if err != nil {
		return nil, err
	}
	for _, name := range targetPrograms {
		delete(spec.Programs, name)
	}
	delete(spec.Maps, "targets")
	delete(spec.Maps, "roots")
	collection, err := ebpf.NewCollectionWithOptions(spec, options)
	if err != nil {
		return nil, err
	}
	k := &loaded{Collection: collection, config: config, specs: spec.Programs}
	if err := k.start(); err != nil {
		k.close()
		return nil, err
	}
	return k, nil
}

// collectionSpec fits the compiled programs to this machine.
func collectionSpec(plans *planTable, config config) (spec *ebpf.CollectionSpec, options ebpf.CollectionOptions, err error) {
	// Naming the kernel's types keeps the library from reading those of every module too.
	options.Cache = btf.NewCache()
	if options.Programs.KernelTypes, err = options.Cache.Kernel(); err != nil {
		return nil, options, err
	}
	if spec, err = loadBpf(); err != nil {
		return nil, options, err
	}
	if err := fitFeatures(spec, func(name string) bool {
		_, err := options.Programs.KernelTypes.AnyTypesByName(name)
		return err == nil
	}); err != nil {
		return nil, options, err
	}
	for name, program := range spec.Programs {
		program.Name = "acrec_" + name // as bpftool shows it
	}
	cpus, err := ebpf.PossibleCPU()
	spec.Maps["scratches"].MaxEntries *= uint32(cpus)
	page := uint32(os.Getpagesize())
	spec.Maps["rings"].InnerMap.MaxEntries = page // only a pattern, which any size fits
	spec.Maps["ring"].MaxEntries = config.ringSize
	if config.manyUsers {
		spec.Maps["ring"].MaxEntries = page
		spec.Maps["paused"].MaxEntries *= sharedQuotas
		for _, name := range quotaMaps {
			spec.Maps[name].MaxEntries *= sharedQuotas
		}
	}
	return spec, options, errors.Join(err, spec.Variables["plans"].Set(&plans.plans),
		spec.Variables["ring_size"].Set(uint64(config.ringSize)), spec.Variables["has_many_users"].Set(config.manyUsers))
}

func (k *loaded) start() error {
	if err := k.Assign(&k.bpfVariables); err != nil {
		return err
	}
	tails := k.Maps["tail_programs"]
	err := errors.Join(tails.Put(bpfTailProgramRESOLVE, k.Programs["resolve"]), tails.Put(bpfTailProgramTRANSFER, k.Programs["transfer"]), k.calibrate())
	if err != nil {
		return err
	}
	return k.attachHooks()
}

// attachHooks attaches all the hooks or none, unless they are attached.
func (k *loaded) attachHooks() error {
	if k.links != nil {
		return nil
	}
	err := k.attach(hooks...)
	if err != nil {
		k.detach()
	}
	return err
}

// usualRingSize is 4 MB, and more where more CPUs can fill it at once.
func usualRingSize() uint32 {
	return 1 << min(max(20+bits.Len(uint(runtime.NumCPU()-1)), 22), 25)
}

var errLayout = errors.New("this kernel's cache of file names is not laid out as acrec expects")

// calibrate has the programs note the recorder's namespaces, and finds the
// dentry cache from four of its entries. The kernel's symbol table would say,
// but takes longer to read than all the rest, and may be withheld.
func (k *loaded) calibrate() error {
	file, err := os.Open("/proc/thread-self/mountinfo")
	if err != nil {
		return err
	}
	defer file.Close()
	marksMounts, err := k.Programs["calibrate"].Run(&ebpf.RunOptions{Context: []uint64{uint64(file.Fd())}})
	if err != nil {
		return err
	}
	var view bpfRecorderView
	var samples [4]bpfSample
	if err := errors.Join(k.Recorder.Get(&view), k.Samples.Get(&samples)); err != nil {
		return err
	}
	var found bool
	view.Buckets, view.HashShift, found = fitTable(samples[:])
	if !found || marksMounts == 0 {
		return errLayout
	}
	return k.Recorder.Set(&view)
}

// fitTable finds the one address and shift by which every sample's hash leads to its bucket.
func fitTable(samples []bpfSample) (buckets uint64, shift uint32, found bool) {
	const bucketSize = 8
	for shift = range 32 {
		start := func(s bpfSample) uint64 { return s.Bucket - uint64(s.Hash>>shift)*bucketSize }
		buckets, found = start(samples[0]), true
		for _, s := range samples {
			found = found && s.Agrees != 0 && start(s) == buckets
		}
		if found {
			break
		}
	}
	return buckets, shift, found
}

// hook attaches a program to its tracepoint.
func hook(spec *ebpf.ProgramSpec, program *ebpf.Program) (l link.Link, err error) {
	if spec.Type == ebpf.Tracing {
		l, err = link.AttachTracing(link.TracingOptions{Program: program})
	} else {
		l, err = link.AttachRawTracepoint(link.RawTracepointOptions{Program: program, Name: spec.AttachTo})
	}
	if err != nil {
		return nil, fmt.Errorf("attaching to %s: %w", spec.AttachTo, err)
	}
	return l, nil
}

// attach leaves out a program that was not loaded.
func (k *loaded) attach(names ...string) error {
	for _, name := range names {
		if program := k.Programs[name]; program != nil {
			l, err := hook(k.specs[name], program)
			if err != nil {
				return err
			}
			k.links = append(k.links, l)
		}
	}
	return nil
}

// addRoot makes a process the first member of a tree, from its next exec on. It stays in any trees that it is in.
func (k *loaded) addRoot(pidfd int, tree uint64) error {
	var next bpfProcess
	next.Memberships[0] = tree << bpfMembershipBitID_SHIFT
	err := k.Maps["members"].Update(int32(pidfd), new(bpfMember), ebpf.UpdateNoExist)
	if err == nil || errors.Is(err, ebpf.ErrKeyExist) {
		err = k.Maps["awaited"].Update(int32(pidfd), &next, ebpf.UpdateNoExist)
	}
	if errors.Is(err, ebpf.ErrKeyExist) {
		return errors.New("the process is waiting for another recording")
	}
	return err
}

// processes lists a tree as the kernel knows it, which no lost record can spoil.
func (k *loaded) processes(tree uint64) (map[int]bool, error) {
	pids := map[int]bool{}
	return pids, eachEntry(k.Maps["tasks"], func(_ *bpfTaskName, p *bpfProcess) {
		if membershipIn(p.Memberships[:], tree) != 0 {
			pids[int(p.Pid)] = true
		}
	})
}

// eachEntry goes through a hash map in batches, which unlike single steps do not start over when an entry goes.
func eachEntry[K, V any](m *ebpf.Map, see func(*K, *V)) error {
	const batch = 256
	keys, values := make([]K, batch), make([]V, batch)
	for cursor := new(ebpf.MapBatchCursor); ; {
		n, err := m.BatchLookup(cursor, keys, values, nil)
		for i := range n {
			see(&keys[i], &values[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// skips counts the times that the kernel did not run these programs, for any
// process, because it had interrupted the same program on that CPU.
func (k *loaded) skips(names ...string) (n uint64, err error) {
	for _, name := range names {
		if program := k.Programs[name]; program != nil {
			stats, err := program.Stats()
			if err != nil {
				return 0, err
			}
			n += stats.RecursionMisses
		}
	}
	return n, nil
}

// detach goes backwards: to take away the first of two programs on a tracepoint,
// the kernel waits out an RCU grace period.
func (k *loaded) detach() {
	for _, l := range slices.Backward(k.links) {
		l.Close()
	}
	k.links = nil
}

func (k *loaded) close() {
	k.detach()
	k.Close()
}
