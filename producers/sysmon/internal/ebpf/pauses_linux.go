package ebpf

import (
	"syscall"

	"github.com/cilium/ebpf"
)

// resume continues the processes that were stopped because the ring was filling.
func (m *monitor) resume() {
	_ = m.kernel.RingFilling.Set(uint64(0)) // mapped memory
	if pauses := m.pauses(); pauses != m.resumed.Load() {
		continuePaused(m.kernel.Maps["paused"], func(ring uint32) bool { return ring == m.ring.index })
		m.resumed.Store(pauses)
	}
}

// continuePaused takes each process off the kernel's list before it continues it, as it may be stopped again at once.
func continuePaused(paused *ebpf.Map, wanted func(ring uint32) bool) {
	_ = eachEntry(paused, func(pid, ring *uint32) { // those that were found must do
		if wanted(*ring) && paused.Delete(pid) == nil {
			_ = syscall.Kill(int(*pid), syscall.SIGCONT) // it may have been killed meanwhile
		}
	})
}

func (m *monitor) pauses() uint64 {
	var pauses [bpfLimitRINGS]uint64
	_ = m.kernel.Pauses.Get(&pauses) // mapped memory
	return pauses[m.ring.index]
}

// Pausing reports whether some process has been stopped by back-pressure.
func (m *monitor) Pausing() bool { return m.pauses() != m.resumed.Load() }
