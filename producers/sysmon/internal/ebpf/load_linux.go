package ebpf

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"runtime"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// A kernelSide is the programs, attached, and their maps. Nothing is pinned, so
// all of it goes when this process does.
type kernelSide struct {
	bpfMaps
	bpfVariables
	collection *ebpf.Collection
	links      []link.Link
}

func load(plans *planTable, ringSize uint32) (*kernelSide, error) {
	types := btf.NewCache()
	spec, err := prepare(plans, ringSize, types)
	if err != nil {
		return nil, err
	}
	collection, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{Cache: types})
	if err != nil {
		return nil, err
	}
	k := &kernelSide{collection: collection}
	err = errors.Join(collection.Assign(&k.bpfMaps), collection.Assign(&k.bpfVariables))
	if err == nil {
		err = k.calibrate()
	}
	if err == nil {
		err = k.attach()
	}
	if err != nil {
		k.close()
		return nil, err
	}
	return k, nil
}

func prepare(plans *planTable, ringSize uint32, types *btf.Cache) (*ebpf.CollectionSpec, error) {
	spec, err := loadBpf()
	if err != nil {
		return nil, err
	}
	kernel, err := types.Kernel()
	if err != nil {
		return nil, err
	}
	// A kernel may be too old for one tracepoint, or built without io_uring.
	for name, program := range spec.Programs {
		if name == "on_prepare" || name == "on_submit" || name == "on_complete" {
			if _, err := kernel.AnyTypeByName("btf_trace_" + program.AttachTo); errors.Is(err, btf.ErrNotFound) {
				delete(spec.Programs, name)
			}
		}
	}
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return nil, err
	}
	spec.Maps["scratches"].MaxEntries *= uint32(cpus)
	spec.Maps["ring"].MaxEntries = ringSize
	return spec, errors.Join(spec.Variables["plans"].Set(&plans.plans), spec.Variables["ring_size"].Set(uint64(ringSize)))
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
	marksMounts, err := k.collection.Programs["calibrate"].Run(&ebpf.RunOptions{Context: []uint64{uint64(file.Fd())}})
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

func (k *kernelSide) attach() error {
	for _, name := range []string{
		"on_call", "hold_back", "on_fork", "on_prepare", "on_exec", "on_exit", "on_state", "on_send", "on_submit", "on_complete",
	} {
		if program := k.collection.Programs[name]; program != nil {
			l, err := link.AttachTracing(link.TracingOptions{Program: program})
			if err != nil {
				return fmt.Errorf("attaching %s: %w", name, err)
			}
			k.links = append(k.links, l)
		}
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
	return k.Members.Put(int32(pidfd), &member)
}

// processes lists a tree as the kernel knows it, which no lost record can spoil.
func (k *kernelSide) processes(tree uint32) (map[int32]bool, error) {
	const batch = 1024
	pids := map[int32]bool{}
	names, processes := make([]bpfTaskName, batch), make([]bpfProcess, batch)
	for cursor := new(ebpf.MapBatchCursor); ; {
		n, err := k.Tasks.BatchLookup(cursor, names, processes, nil)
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
		if program := k.collection.Programs[name]; program != nil {
			stats, err := program.Stats()
			if err != nil {
				return 0, err
			}
			n += stats.RecursionMisses
		}
	}
	return n, nil
}

func (k *kernelSide) detach() {
	for _, l := range k.links {
		l.Close()
	}
	k.links = nil
}

func (k *kernelSide) close() {
	k.detach()
	k.collection.Close()
	for _, m := range []*ebpf.Map{k.Members, k.Requests, k.Ring, k.Scratches, k.Talks, k.Tasks} {
		m.Close()
	}
}

// counter reads a variable. They are mapped into this process, so it cannot fail.
func counter(v *ebpf.Variable) (n uint64) {
	_ = v.Get(&n)
	return n
}
