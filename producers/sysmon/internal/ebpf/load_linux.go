package ebpf

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// A kernelSide is the programs, attached, and their maps. Nothing is pinned, so
// all of it goes when this process does.
type kernelSide struct {
	bpfVariables
	maps     map[string]*ebpf.Map
	programs map[string]*ebpf.Program
	links    []link.Link
}

// hooks lists the programs that are attached. A kernel may be too old for an
// optional one's tracepoint, or be built without io_uring.
var hooks = []struct {
	program  string
	optional bool
}{
	{"on_call", false}, {"hold_back", false}, {"on_fork", false}, {"on_exec", false}, {"on_exit", false},
	{"on_state", false}, {"on_send", false}, {"on_prepare", true}, {"on_submit", true}, {"on_complete", true},
}

func load(plans *planTable, ringSize uint32) (*kernelSide, error) {
	spec, err := loadBpf()
	if err != nil {
		return nil, err
	}
	k, programs := &kernelSide{programs: map[string]*ebpf.Program{}}, spec.Programs
	var kernel *excerpt
	var both errgroup.Group
	both.Go(func() (err error) { kernel, err = excerptKernel(spec.Types); return err })
	both.Go(func() error { return k.makeMaps(spec, plans, ringSize) })
	if err = both.Wait(); err == nil {
		err = k.start(programs, kernel)
	}
	if err != nil {
		k.close()
		return nil, err
	}
	return k, nil
}

func (k *kernelSide) makeMaps(spec *ebpf.CollectionSpec, plans *planTable, ringSize uint32) error {
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return err
	}
	spec.Programs = nil
	spec.Maps["scratches"].MaxEntries *= uint32(cpus)
	spec.Maps["ring"].MaxEntries = ringSize
	table := unsafe.Slice((*byte)(unsafe.Pointer(&plans.plans)), unsafe.Sizeof(plans.plans))
	if err := errors.Join(spec.Variables["plans"].Set(table), spec.Variables["ring_size"].Set(uint64(ringSize))); err != nil {
		return err
	}
	collection, err := ebpf.NewCollection(spec)
	if err != nil {
		return err
	}
	k.maps = collection.Maps
	return collection.Assign(&k.bpfVariables)
}

func (k *kernelSide) start(specs map[string]*ebpf.ProgramSpec, kernel *excerpt) error {
	for _, hook := range hooks {
		if hook.optional && kernel.tracepoints[specs[hook.program].AttachTo] == 0 {
			delete(specs, hook.program)
		}
	}
	if err := k.loadPrograms(specs, kernel); err != nil {
		return err
	}
	stages := k.maps["stages"]
	err := errors.Join(stages.Put(bpfStageRESOLVE, k.programs["resolve"]), stages.Put(bpfStageTRANSFER, k.programs["transfer"]), k.calibrate())
	if err != nil {
		return err
	}
	return k.attach(specs)
}

// loadPrograms keeps every CPU verifying, and starts with the longest.
func (k *kernelSide) loadPrograms(specs map[string]*ebpf.ProgramSpec, kernel *excerpt) error {
	var all errgroup.Group
	var mu sync.Mutex
	all.SetLimit(runtime.NumCPU())
	for _, spec := range slices.SortedFunc(maps.Values(specs), func(a, b *ebpf.ProgramSpec) int { return len(b.Instructions) - len(a.Instructions) }) {
		all.Go(func() error {
			program, err := loadProgram(spec, k.maps, kernel)
			mu.Lock()
			defer mu.Unlock()
			k.programs[spec.Name] = program
			return err
		})
	}
	return all.Wait()
}

// usualRingSize is 4 MB, and more where more CPUs can fill it at once.
func usualRingSize() uint32 {
	return 1 << min(max(20+bits.Len(uint(runtime.NumCPU()-1)), 22), 25)
}

var errLayout = errors.New("this kernel's cache of file names is not laid out as acrec expects")

// calibrate has the programs note the recorder's namespaces, and finds the
// dentry cache from four of its entries. The kernel's symbol table would say,
// but takes longer to read than all the rest, and may be withheld.
func (k *kernelSide) calibrate() error {
	file, err := os.Open("/proc/thread-self/mountinfo")
	if err != nil {
		return err
	}
	defer file.Close()
	marksMounts, err := k.programs["calibrate"].Run(&ebpf.RunOptions{Context: []uint64{uint64(file.Fd())}})
	if err != nil {
		return err
	}
	var home bpfHome
	var samples [4]bpfSample
	if err := errors.Join(k.Home.Get(&home), k.Samples.Get(&samples)); err != nil {
		return err
	}
	var found bool
	if home.Buckets, home.HashShift, found = fitTable(samples[:]); !found || marksMounts == 0 {
		return errLayout
	}
	return k.Home.Set(&home)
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

func (k *kernelSide) attach(specs map[string]*ebpf.ProgramSpec) error {
	for _, hook := range hooks {
		spec, program := specs[hook.program], k.programs[hook.program]
		var l link.Link
		var err error
		switch {
		case spec == nil:
			continue
		case spec.Type == ebpf.Tracing:
			l, err = link.AttachTracing(link.TracingOptions{Program: program})
		default:
			l, err = link.AttachRawTracepoint(link.RawTracepointOptions{Program: program, Name: spec.AttachTo})
		}
		if err != nil {
			return fmt.Errorf("attaching to %s: %w", spec.AttachTo, err)
		}
		k.links = append(k.links, l)
	}
	return nil
}

// seed makes a process the first member of a tree.
func (k *kernelSide) seed(pid int, tree uint32) error {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	var member bpfMember
	member.Process.Tree = tree
	return k.maps["members"].Put(int32(pidfd), &member)
}

// processes lists a tree as the kernel knows it, which no lost record can spoil.
func (k *kernelSide) processes(tree uint32) (map[int32]bool, error) {
	const batch = 1024
	pids := map[int32]bool{}
	names, processes := make([]bpfTaskName, batch), make([]bpfProcess, batch)
	for cursor := new(ebpf.MapBatchCursor); ; {
		n, err := k.maps["tasks"].BatchLookup(cursor, names, processes, nil)
		for _, p := range processes[:n] {
			if p.Tree == tree {
				pids[int32(p.Pid)] = true
			}
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return pids, nil
		} else if err != nil {
			return pids, err
		}
	}
}

// skips counts the times that the kernel did not run these programs, for any
// process, because it had interrupted the same program on that CPU.
func (k *kernelSide) skips(names ...string) (n uint64, err error) {
	for _, name := range names {
		if program := k.programs[name]; program != nil {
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
func (k *kernelSide) detach() {
	for _, l := range slices.Backward(k.links) {
		l.Close()
	}
	k.links = nil
}

func (k *kernelSide) close() {
	k.detach()
	for _, program := range k.programs {
		program.Close()
	}
	for _, m := range k.maps {
		m.Close()
	}
}

// counter reads a variable. They are mapped into this process, so it cannot fail.
func counter(v *ebpf.Variable) (n uint64) {
	_ = v.Get(&n)
	return n
}
