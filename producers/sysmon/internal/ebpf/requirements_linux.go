package ebpf

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

const (
	kernelBTF = "/sys/kernel/btf/vmlinux"
	// hostUsers is the name of the initial user namespace, on every kernel.
	hostUsers = "user:[4026531837]"
)

// A host is what decides whether the programs can be loaded. It is cheap to
// learn, so that a user with no privileges does not wait for a load to fail.
type host struct {
	hasTypes     bool
	capabilities uint64
	nested       bool
}

func thisHost() host {
	var sets [2]unix.CapUserData
	// What cannot be learned stays zero, and is then reported as missing.
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	users, _ := os.Readlink("/proc/self/ns/user")
	return host{
		hasTypes:     unix.Access(kernelBTF, unix.R_OK) == nil,
		capabilities: uint64(sets[1].Effective)<<32 | uint64(sets[0].Effective),
		nested:       users != "" && users != hostUsers,
	}
}

// check names the first obstacle and its remedy. Those that no privilege would lift come first.
func (h host) check() error {
	switch missing := h.missingCapabilities(); {
	case !h.hasTypes:
		return fmt.Errorf("eBPF monitoring needs the kernel's BTF, and %s cannot be read; "+
			"mount /sys, boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, or use --monitor ptrace", kernelBTF)
	case h.nested:
		return errors.New("eBPF monitoring needs CAP_BPF and CAP_PERFMON on the host, and acrec is in a user namespace; " +
			"run it outside the rootless container, or use --monitor ptrace")
	case missing != nil:
		return fmt.Errorf("eBPF monitoring needs %s; run acrec with sudo (--user keeps the command unprivileged), or use --monitor ptrace",
			strings.Join(missing, " and "))
	}
	return nil
}

// CanAttach is the check that Open makes, without the remedies that only help with a command.
func CanAttach() error {
	err := thisHost().check()
	if err == nil {
		return nil
	}
	return errors.New(strings.NewReplacer(", or use --monitor ptrace", "", " (--user keeps the command unprivileged)", "").Replace(err.Error()))
}

func (h host) missingCapabilities() (missing []string) {
	if h.capabilities&(1<<unix.CAP_SYS_ADMIN) != 0 {
		return nil
	}
	if h.capabilities&(1<<unix.CAP_BPF) == 0 {
		missing = append(missing, "CAP_BPF")
	}
	if h.capabilities&(1<<unix.CAP_PERFMON) == 0 {
		missing = append(missing, "CAP_PERFMON")
	}
	return missing
}

// explain turns a failure to load into one line. The verifier's log is left out.
func explain(err error) error {
	var rejected *ebpf.VerifierError
	switch {
	case errors.Is(err, unix.EPERM):
		return errors.New("eBPF is refused here despite the capabilities, by a seccomp profile, a security module or kernel lockdown; " +
			"allow the bpf syscall, or use --monitor ptrace")
	case errors.Is(err, unix.ENOSYS):
		return errors.New("this kernel has no bpf syscall (CONFIG_BPF_SYSCALL); use --monitor ptrace")
	case errors.As(err, &rejected):
		return errors.New("this kernel does not accept acrec's eBPF programs; use --monitor ptrace, and report the kernel's version")
	}
	return fmt.Errorf("eBPF monitoring could not be set up (%w); use --monitor ptrace", err)
}
