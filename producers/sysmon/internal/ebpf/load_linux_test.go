package ebpf

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

func TestObstaclesAreNamed(t *testing.T) {
	const both = 1<<unix.CAP_BPF | 1<<unix.CAP_PERFMON
	for _, c := range []struct {
		host host
		want string
	}{
		{host{true, both, false}, ""},
		{host{true, 1 << unix.CAP_SYS_ADMIN, false}, ""},
		{host{false, both, false}, "CONFIG_DEBUG_INFO_BTF"},
		{host{true, both, true}, "user namespace"},
		{host{true, 0, false}, "needs CAP_BPF and CAP_PERFMON; run acrec with sudo"},
		{host{true, 1 << unix.CAP_PERFMON, false}, "needs CAP_BPF;"},
	} {
		if err := c.host.check(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.host, err, c.want)
		}
	}
}

func TestFailureToLoadIsOneLineWithARemedy(t *testing.T) {
	rejected := &ebpf.VerifierError{Cause: unix.EACCES, Log: []string{"0: R1=ctx()", "1: invalid mem access"}}
	for _, err := range []error{rejected, unix.EPERM, unix.ENOSYS, errLayout} {
		if text := explain(err).Error(); strings.ContainsAny(text, "\n=") || !strings.Contains(text, "--monitor ptrace") {
			t.Errorf("%v: got %q", err, text)
		}
	}
}

func TestFitTable(t *testing.T) {
	const start = 0xffff888000100000
	var samples []bpfSample
	for _, hash := range []uint32{0xe5198d24, 0x2c9a33a9, 0xb25ac776, 0xaf7f5222} {
		samples = append(samples, bpfSample{Bucket: start + uint64(hash>>11)*8, Hash: hash, Agrees: 1})
	}
	if buckets, shift, found := fitTable(samples); !found || buckets != start || shift != 11 {
		t.Errorf("got %#x, %d, %v", buckets, shift, found)
	}
	samples[1].Agrees = 0
	if _, _, found := fitTable(samples); found {
		t.Error("a kernel that hashes names otherwise was accepted")
	}
	samples[1].Agrees, samples[2].Bucket = 1, samples[2].Bucket+8
	if _, _, found := fitTable(samples); found {
		t.Error("a kernel that files hashes otherwise was accepted")
	}
}

func TestEveryIoctlHasAPlan(t *testing.T) {
	if room := int(bpfSlotREQUESTS - bpfSlotIOCTLS); len(calls.Ioctls) > room {
		t.Errorf("there are %d ioctls, and enum slot has room for %d", len(calls.Ioctls), room)
	}
}

func TestObjects(t *testing.T) {
	for _, file := range []string{"bpf_x86_bpfel.o", "bpf_arm64_bpfel.o"} {
		data, err := os.ReadFile(file)
		check(t, err)
		if path := regexp.MustCompile(`\x00/[a-z]+/[[:print:]]+`).Find(data); path != nil {
			t.Errorf("%s names %s, of the machine that made it", file, path)
		}
		spec, err := ebpf.LoadCollectionSpec(file)
		check(t, err)
		for name, program := range spec.Programs {
			if depth := callDepth(program, name); depth > 8 {
				t.Errorf("%s: calls nest %d deep in %s, and many kernels allow only 8", file, depth, name)
			}
		}
	}
}

func callDepth(program *ebpf.ProgramSpec, function string) (depth int) {
	current := ""
	for _, in := range program.Instructions {
		if in.Symbol() != "" {
			current = in.Symbol()
		}
		if current == function && in.IsFunctionReference() {
			depth = max(depth, callDepth(program, in.Reference()))
		}
	}
	return depth + 1
}
