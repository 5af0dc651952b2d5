package ebpf

import (
	"errors"

	"github.com/cilium/ebpf"
)

var errOldKernel = errors.New("this kernel has no bpf_loop, which came with Linux 5.17")

// fitFeatures chooses the programs by what the kernel has, not by its version, as distributions
// backport. has says whether the kernel's BTF names a type or a function.
func fitFeatures(spec *ebpf.CollectionSpec, has func(name string) bool) error {
	hasTracepoint := func(program string) bool { return has("btf_trace_" + spec.Programs[program].AttachTo) }
	if !has("bpf_loop") {
		return errOldKernel
	}
	seesSends := hasTracepoint("on_send")
	if seesSends {
		delete(spec.Programs, "on_sending_call")
	}
	// The tracepoint had another name before Linux 6.4, and other arguments before 6.0, which brought io_cmd_data.
	if !hasTracepoint("on_submit") && has("io_cmd_data") {
		spec.Programs["on_submit"].AttachTo = "io_uring_submit_sqe"
	}
	if !hasTracepoint("on_submit") {
		delete(spec.Programs, "on_submit")
		delete(spec.Programs, "on_complete")
	}
	for _, optional := range []string{"on_send", "on_prepare"} {
		if !hasTracepoint(optional) {
			delete(spec.Programs, optional)
		}
	}
	return errors.Join(spec.Variables["has_casts"].Set(has("bpf_rdonly_cast")), spec.Variables["has_send_tracepoint"].Set(seesSends))
}
