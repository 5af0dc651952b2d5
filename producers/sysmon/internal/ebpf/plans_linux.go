package ebpf

import (
	"runtime"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

// A planTable is calls.Table in the form that the programs read, with the row
// behind each slot.
type planTable struct {
	plans  [bpfSlotSLOTS]bpfPlan
	specs  [bpfSlotSLOTS]*calls.Spec
	execve *calls.Spec
}

func newPlanTable() *planTable {
	t := &planTable{execve: calls.Named("execve")}
	for _, first := range []bpfSlot{bpfSlotNATIVE, bpfSlotCOMPAT} {
		for number := range bpfSlotCOMPAT {
			t.set(first+number, calls.Lookup(abiOf(first), uint64(number)))
			if number > calls.Newest {
				t.plans[first+number].Action = uint8(bpfActionUNKNOWN)
			}
		}
	}
	for call := range bpfSlotIOCTLS - bpfSlotSOCKETCALLS {
		spec, args := calls.Unwrap(uint64(call))
		t.set(bpfSlotSOCKETCALLS+call, spec)
		t.plans[bpfSlotSOCKETCALLS+call].ArgCount = uint8(args)
	}
	for i := range calls.Ioctls {
		slot := bpfSlotIOCTLS + bpfSlot(i)
		t.set(slot, &calls.Ioctls[i])
		t.plans[slot].When[0] = calls.Ioctls[i].Request
	}
	t.setRequests()
	return t
}

// at returns nil for a slot that has no row.
func (t *planTable) at(slot uint64) *calls.Spec {
	if slot >= uint64(len(t.specs)) {
		return nil
	}
	return t.specs[slot]
}

func abiOf(slot bpfSlot) calls.ABI {
	switch {
	case slot >= bpfSlotCOMPAT && slot < bpfSlotIOCTLS:
		return calls.I386
	case runtime.GOARCH == "arm64":
		return calls.ARM64
	}
	return calls.AMD64
}

func (t *planTable) set(slot bpfSlot, spec *calls.Spec) {
	if spec == nil {
		return
	}
	p := bpfPlan{
		Action: uint8(actionOf(spec)), Flags: uint8(spec.Flags), Text: uint8(spec.Text),
		Structure: uint8(spec.Struct), StructureSize: spec.StructSize, Argv: uint8(spec.Argv),
		Address: uint8(spec.Address), Buffer: uint8(spec.Buffer), Target: uint8(spec.Target),
		NameOffset: spec.NameOffset, Scope: uint8(spec.Scope), Sink: sinkOf(spec),
	}
	for i, path := range spec.Paths {
		p.Dirs[i], p.Texts[i], p.Follows[i] = uint8(path.Dir), uint8(path.Text), uint8(path.Follow)
	}
	if bpfAction(p.Action) == bpfActionBY_PIDFD {
		p.Target = 1
	}
	// A send with no address may yet speak to a proxy, and an ioctl finds its own plan.
	if spec.Class != calls.Send && spec.Class != calls.Ioctl {
		setWhen(&p, &spec.When)
	}
	t.plans[slot], t.specs[slot] = p, spec
}

// sinkOf says which argument is the descriptor that a call may send on.
func sinkOf(spec *calls.Spec) uint8 {
	switch {
	case spec.Name == "splice":
		return 3
	case spec.Name == "io_submit":
		return uint8(bpfSinkIN_REQUESTS)
	case spec.Class == calls.Send, spec.Class == calls.Write, spec.Class == calls.Splice:
		return 1
	}
	return 0
}

func setWhen(p *bpfPlan, when *calls.When) {
	if len(when.OneOf) > len(p.When) {
		panic("a syscall's When has more values than a plan holds")
	}
	p.WhenArg, p.WhenCount, p.When[0] = uint8(when.Arg), uint8(len(when.OneOf)), when.AnyBit
	for i := 0; i < len(p.When) && when.OneOf != nil; i++ {
		p.When[i] = when.OneOf[i%len(when.OneOf)]
	}
}

var classActions = map[calls.Class]bpfAction{
	calls.Open:       bpfActionOPEN,
	calls.Exec:       bpfActionFAILED_EXEC,
	calls.Mount:      bpfActionREMOUNT,
	calls.Connect:    bpfActionCONNECT,
	calls.Bind:       bpfActionBIND,
	calls.Listen:     bpfActionBIND,
	calls.Accept:     bpfActionACCEPT,
	calls.Send:       bpfActionSEND,
	calls.Write:      bpfActionWRITE,
	calls.Read:       bpfActionRECEIVE,
	calls.Ioctl:      bpfActionIOCTL,
	calls.Socketcall: bpfActionUNWRAP,
	// A socket's changes of state say more than these two.
	calls.SocketError: bpfActionIGNORE,
	calls.Close:       bpfActionIGNORE,
}

func actionOf(spec *calls.Spec) bpfAction {
	if action, ok := classActions[spec.Class]; ok {
		return action
	}
	switch {
	case spec.Name == "io_uring_enter":
		return bpfActionIGNORE
	case spec.Name == "pidfd_getfd":
		return bpfActionBY_PIDFD
	case spec.Name == "clone" || spec.Name == "clone3":
		return bpfActionCLONE
	case spec.Op == event.OpRename:
		return bpfActionRENAME
	case spec.Op == event.OpSetID || spec.Op == event.OpCapset || spec.Op == event.OpNamespace:
		return bpfActionSET_CREDS
	}
	return bpfActionPLAIN
}

// The parts of a request to io_uring.
const (
	none    = uint8(bpfRequestPartNOTHING)
	fd      = uint8(bpfRequestPartFD)
	addr    = uint8(bpfRequestPartADDR)
	addr2   = uint8(bpfRequestPartADDR2)
	addr3   = uint8(bpfRequestPartADDR3)
	length  = uint8(bpfRequestPartLEN)
	opFlags = uint8(bpfRequestPartOP_FLAGS)
	addrLen = uint8(bpfRequestPartADDR_LEN)
)

// newestRequest is the highest io_uring opcode that was considered for requests.
const newestRequest = 64

// requests gives the syscall that an io_uring opcode stands for, and where its arguments are.
var requests = [...]struct {
	call    string
	sources [6]uint8
}{
	1:  {call: "write"}, // READV; of these only the socket is looked at
	2:  {call: "write"}, // WRITEV
	4:  {call: "write"}, // READ_FIXED
	5:  {call: "write"}, // WRITE_FIXED
	9:  {"sendmsg", [6]uint8{fd, addr, opFlags}},
	10: {call: "write"}, // RECVMSG
	13: {"accept4", [6]uint8{fd}},
	16: {"connect", [6]uint8{fd, addr, addr2}},
	18: {"openat", [6]uint8{fd, addr, opFlags}},
	22: {call: "write"}, // READ
	23: {call: "write"}, // WRITE
	26: {"sendto", [6]uint8{fd, none, none, opFlags, addr2, addrLen}},
	27: {call: "write"}, // RECV
	28: {"openat2", [6]uint8{fd, addr, addr2}},
	30: {call: "write"}, // SPLICE
	35: {"renameat2", [6]uint8{fd, addr, length, addr2, opFlags}},
	36: {"unlinkat", [6]uint8{fd, addr, opFlags}},
	37: {"mkdirat", [6]uint8{fd, addr}},
	38: {"symlinkat", [6]uint8{addr, fd, addr2}},
	39: {"linkat", [6]uint8{fd, addr, length, addr2, opFlags}},
	41: {"fsetxattr", [6]uint8{fd}},
	42: {"setxattr", [6]uint8{addr3}},
	45: {"socket", [6]uint8{fd, addr2, length}},
	47: {"sendto", [6]uint8{fd, none, none, opFlags, addr2, addrLen}}, // SEND_ZC
	48: {"sendmsg", [6]uint8{fd, addr, opFlags}},                      // SENDMSG_ZC
	55: {"ftruncate", [6]uint8{fd}},
	56: {"bind", [6]uint8{fd, addr, addr2}},
	57: {"listen", [6]uint8{fd}},
	60: {call: "write"}, // READV_FIXED
	61: {call: "write"}, // WRITEV_FIXED
}

func (t *planTable) setRequests() {
	for opcode, r := range requests {
		if r.call == "" {
			continue
		}
		slot := bpfSlotREQUESTS + bpfSlot(opcode)
		t.set(slot, calls.Named(r.call))
		t.plans[slot].Sources = r.sources
		if r.call == "sendmsg" {
			t.plans[slot].Address = 5 // where the program puts the message's name
		}
	}
	for slot := bpfSlotREQUESTS + newestRequest + 1; slot < bpfSlotSLOTS; slot++ {
		t.plans[slot].Action = uint8(bpfActionUNKNOWN)
	}
}
