package ebpf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cilium/ebpf"

	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

// idleAfter is how long the programs stay attached with no tree, as to attach them just after detaching is slow.
const idleAfter = 2 * time.Second

// Shared is the loaded programs, and the trees of all the monitors that use them.
type Shared struct {
	kernel *loaded
	plans  *planTable
	// dismissRescuer ends the process that cleans up if acrec is killed.
	dismissRescuer func()
	rings          *ringPool

	mu sync.Mutex
	// trees is by the place of each in the kernel's table.
	trees    map[uint32]*tree
	lastTree uint64
	// idle detaches the programs. It is nil where they stay attached.
	idle *time.Timer
}

// OpenShared loads the programs for many users. They are attached only while there is a tree to watch.
func OpenShared() (*Shared, error) {
	if err := thisHost().check(); err != nil {
		return nil, err
	}
	s, err := openShared(2 * usualRingSize()) // its size costs no run any time
	if err != nil {
		return nil, explain(err)
	}
	return s, nil
}

func openShared(ringSize uint32) (*Shared, error) {
	s, err := newShared(config{ringSize: ringSize, manyUsers: true})
	if err != nil {
		return nil, err
	}
	s.rings = newRingPool(s.kernel)
	s.idle = time.AfterFunc(idleAfter, s.rest)
	return s, nil
}

func newShared(config config) (s *Shared, err error) {
	s = &Shared{plans: newPlanTable(), trees: map[uint32]*tree{}}
	if s.kernel, err = load(s.plans, config); err != nil {
		return nil, err
	}
	if s.dismissRescuer, err = startRescuer(s.kernel.Maps["paused"]); err != nil {
		s.kernel.close()
		return nil, err
	}
	return s, nil
}

// Close unloads the programs. Close every monitor first.
func (s *Shared) Close() error {
	if s.rings != nil {
		s.idle.Stop()
		s.rings.close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dismissRescuer()
	s.kernel.close()
	return nil
}

// NewMonitor returns a monitor with a ring and a reader of its own.
func (s *Shared) NewMonitor() (backend.Share, error) {
	r, err := s.rings.take()
	if err != nil {
		return nil, err
	}
	m, err := s.newMonitor(r)
	if err != nil {
		s.rings.remove(r)
		return nil, err
	}
	return m, nil
}

func slotOf(id uint64) uint32 { return uint32(id % uint64(bpfLimitTREES)) }

// register gives a tree its id, and enters it in the kernel's table.
func (s *Shared) register(t *tree) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.trees) == int(bpfLimitTREES) {
		return fmt.Errorf("the eBPF monitor is watching %d commands, which is its limit", len(s.trees))
	}
	s.lastTree++
	for s.trees[slotOf(s.lastTree)] != nil {
		s.lastTree++
	}
	t.id = s.lastTree
	s.trees[slotOf(t.id)] = t
	entry := bpfTree{Id: t.id, Ring: t.monitor.ring.index}
	if t.attachment != nil {
		entry.Attached = 1
	}
	if owner := t.owner; owner != nil {
		entry.HasOwner, entry.Uid, entry.Gid, entry.Capabilities = 1, owner.UID, owner.GID, owner.Capabilities
	}
	return errors.Join(s.kernel.attachHooks(), s.kernel.Maps["trees"].Put(slotOf(t.id), &entry))
}

// unregister lets go of a tree's processes: they leave no more records in it, and are not stopped for it.
func (s *Shared) unregister(t *tree) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trees[slotOf(t.id)] != t {
		return
	}
	_ = s.kernel.Maps["trees"].Put(slotOf(t.id), new(bpfTree)) // an array has every key
	if delete(s.trees, slotOf(t.id)); len(s.trees) == 0 && s.idle != nil {
		s.idle.Reset(idleAfter)
	}
}

// rest detaches the programs if there is no tree, so that they cost other processes nothing.
func (s *Shared) rest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.trees) > 0 || s.kernel.links == nil {
		return
	}
	s.kernel.detach()
	// The end of what earlier trees left behind will not be seen.
	for _, name := range quotaMaps {
		deleteAll(s.kernel.Maps[name])
	}
	for _, v := range []*ebpf.Variable{s.kernel.Usages, s.kernel.Remounted} {
		_ = v.Set(make([]byte, v.Size())) // mapped memory
	}
}

func deleteAll(m *ebpf.Map) {
	var keys [][]byte
	for key, _ := m.NextKeyBytes(nil); key != nil; key, _ = m.NextKeyBytes(key) { // an error ends the list
		keys = append(keys, key)
	}
	for _, key := range keys {
		_ = m.Delete(key) // a program that was still running may have done so
	}
}

// Around returns the trees that the process behind a pidfd is in, the one that began last first.
func (s *Shared) Around(pidfd *os.File) (around []backend.Attachment) {
	for _, t := range s.treesOf(int(pidfd.Fd())) {
		if t.outside != nil {
			around = append(around, t.outside)
		}
	}
	return around
}

func (s *Shared) treesOf(pidfd int) (trees []*tree) {
	var member bpfMember
	if s.kernel.Maps["members"].Lookup(int32(pidfd), &member) != nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, membership := range member.Process.Memberships {
		id := membership >> bpfMembershipBitID_SHIFT
		if t := s.trees[slotOf(id)]; t != nil && t.id == id {
			trees = append(trees, t)
		}
	}
	slices.SortFunc(trees, func(a, b *tree) int { return cmp.Compare(b.id, a.id) })
	return trees
}

// membershipIn returns zero if a process is not in a tree.
func membershipIn(memberships []uint64, tree uint64) uint64 {
	for _, membership := range memberships {
		if membership>>bpfMembershipBitID_SHIFT == tree {
			return membership
		}
	}
	return 0
}
