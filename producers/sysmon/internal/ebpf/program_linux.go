package ebpf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"structs"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

// A rejection is the verifier's, with its log for whoever works on the programs.
type rejection struct {
	program string
	errno   error
	log     string
}

func (r *rejection) Error() string { return "loading " + r.program + ": " + r.errno.Error() }
func (r *rejection) Unwrap() error { return r.errno }

// loadRequest is the start of the kernel's union bpf_attr, for BPF_PROG_LOAD.
type loadRequest struct {
	_                     structs.HostLayout
	programType, length   uint32
	instructions, licence unsafe.Pointer
	logLevel, logSize     uint32
	log                   unsafe.Pointer
	_                     [2]uint32
	name                  [16]byte
	_                     uint32
	attachType            uint32
	types, functionSize   uint32
	functions             unsafe.Pointer
	functionCount         uint32
	_                     [4]uint32
	attachID              uint32
}

// loadProgram does what ebpf.NewProgram does, which would read all the kernel's
// BTF to find the id of a tracepoint.
func loadProgram(spec *ebpf.ProgramSpec, maps map[string]*ebpf.Map, kernel *excerpt) (*ebpf.Program, error) {
	var types btf.Builder
	code, err := relocate(spec.Instructions, maps, kernel, &types)
	if err != nil {
		return nil, fmt.Errorf("fitting %s to this kernel: %w", spec.Name, err)
	}
	functions, _, err := btf.MarshalExtInfos(spec.Instructions, &types)
	if err != nil {
		return nil, err
	}
	handle, err := btf.NewHandle(&types)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	request := loadRequest{
		programType: unix.BPF_PROG_TYPE_RAW_TRACEPOINT, licence: unsafe.Pointer(unsafe.StringData(spec.License + "\x00")),
		instructions: unsafe.Pointer(&code[0]), length: uint32(len(code) / asm.InstructionSize),
		types: uint32(handle.FD()), functions: unsafe.Pointer(&functions[0]),
		functionSize: btf.FuncInfoSize, functionCount: uint32(len(functions)) / btf.FuncInfoSize,
	}
	copy(request.name[:len(request.name)-1], "acrec_"+spec.Name)
	if spec.Type == ebpf.Tracing {
		request.programType, request.attachType = unix.BPF_PROG_TYPE_TRACING, unix.BPF_TRACE_RAW_TP
		request.attachID = uint32(kernel.tracepoints[spec.AttachTo])
	}
	fd, err := request.send()
	if err != nil {
		return nil, &rejection{spec.Name, err, request.verifierLog()}
	}
	return ebpf.NewProgramFromFD(fd)
}

// relocate applies the CO-RE relocations, links the maps, and encodes the result.
func relocate(instructions asm.Instructions, maps map[string]*ebpf.Map, kernel *excerpt, types *btf.Builder) ([]byte, error) {
	var relocations []*btf.CORERelocation
	var places []*asm.Instruction
	for i := range instructions {
		in := &instructions[i]
		if r := btf.CORERelocationMetadata(in); r != nil {
			relocations, places = append(relocations, r), append(places, in)
		}
		switch {
		case in.IsKfuncCall():
			in.Constant = int64(kernel.cast)
		case in.OpCode.ALUOp() == asm.Mov && in.Constant == int64(bpfPlaceholderWORDS_TYPE):
			in.Constant = int64(kernel.words)
		case in.IsLoadFromMap():
			if err := in.AssociateMap(maps[in.Reference()]); err != nil {
				return nil, err
			}
		}
	}
	fixups, err := btf.CORERelocate(relocations, []*btf.Spec{kernel.types}, binary.LittleEndian, types.Add)
	for i := range fixups {
		err = errors.Join(err, fixups[i].Apply(places[i]))
	}
	code := bytes.NewBuffer(make([]byte, 0, instructions.Size()))
	if err == nil {
		err = instructions.Marshal(code, binary.LittleEndian)
	}
	return code.Bytes(), err
}

// send tries again when a signal breaks the verifier off. A profiler's would do
// so every time, so that one is blocked.
func (r *loadRequest) send() (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var old unix.Sigset_t
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGPROF - 1)}}, &old); err != nil {
		return 0, err
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) }() // as it worked before
	for {
		fd, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_PROG_LOAD, uintptr(unsafe.Pointer(r)), unsafe.Sizeof(*r))
		if errno == 0 {
			return int(fd), nil
		} else if errno != unix.EAGAIN {
			return 0, errno
		}
	}
}

// verifierLog loads a rejected program again, to keep the end of what the verifier says.
func (r *loadRequest) verifierLog() string {
	log := make([]byte, 16<<10)
	r.logLevel, r.logSize, r.log = 1, uint32(len(log)), unsafe.Pointer(&log[0])
	if fd, err := r.send(); err == nil {
		unix.Close(fd)
	}
	return unix.ByteSliceToString(log)
}
