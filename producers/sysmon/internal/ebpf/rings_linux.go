package ebpf

import (
	"fmt"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
)

// A ring is one of the kernel's ring buffers, with the number by which trees name it.
type ring struct {
	*ebpf.Map
	index uint32
}

// A ringPool makes a ring for each user. To hand one to the programs takes the kernel
// some tens of milliseconds, so the pool keeps the next one ready.
type ringPool struct {
	kernel *loaded
	next   chan madeRing

	mu   sync.Mutex
	used [bpfLimitRINGS]bool
}

type madeRing struct {
	ring
	err error
}

func newRingPool(kernel *loaded) *ringPool {
	p := &ringPool{kernel: kernel, next: make(chan madeRing, 1)}
	go p.prepare()
	return p
}

func (p *ringPool) prepare() {
	r, err := p.create()
	p.next <- madeRing{r, err}
}

func (p *ringPool) take() (ring, error) {
	next := <-p.next
	go p.prepare()
	if next.err != nil {
		return p.create() // there may be room by now
	}
	return next.ring, nil
}

func (p *ringPool) create() (r ring, err error) {
	if r.Map, err = ebpf.NewMap(&ebpf.MapSpec{Name: "acrec_ring", Type: ebpf.RingBuf, MaxEntries: p.kernel.config.ringSize}); err != nil {
		return r, err
	}
	p.mu.Lock()
	free := slices.Index(p.used[:], false)
	if free >= 0 {
		p.used[free] = true
	}
	p.mu.Unlock()
	if free < 0 {
		r.Close()
		return r, fmt.Errorf("the eBPF monitor is serving %d users, which is its limit", len(p.used))
	}
	r.index = uint32(free)
	if err = p.kernel.Maps["rings"].Put(r.index, r.Map); err != nil {
		p.remove(r)
	}
	return r, err
}

// withdraw returns once no program is using a ring, or can come to.
func (p *ringPool) withdraw(r ring) {
	_ = p.kernel.Maps["rings"].Delete(r.index) // it may not be there
}

func (p *ringPool) remove(r ring) {
	p.withdraw(r)
	r.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used[r.index] = false
}

func (p *ringPool) close() {
	next := <-p.next
	if next.err == nil {
		next.Close()
	}
	p.next <- madeRing{err: errClosed}
}
