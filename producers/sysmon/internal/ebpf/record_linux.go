package ebpf

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"github.com/acrec/acrec/producers/sysmon/internal/mounts"
)

// A record is what bpf/wire.h describes. Its slices are valid until the next is read.
type record struct {
	bpfHeader
	unparsed []byte
	fields
}

type fields struct {
	operands                       []operand
	text, structure, address, data []byte
	socket                         bpfSocketFacts
	creds                          [2]bpfCreds
}

// An operand is a path, and how far the kernel could follow it.
type operand struct {
	text, rest []byte
	base       reversedPath
	// The place that was reached is onHost, or inMount, or on the nameless filesystem.
	onHost, inMount    reversedPath
	mount              mount
	nameless           uint32
	folder, pastClosed bool
	end                bpfWalkEnd
	inode              bpfInodeFacts
	// The task's root and, outside the recorder's mount namespace, its mounts.
	root               reversedPath
	table              []mount
	inTable, tableDone bool
}

type mount struct {
	bpfFilesystem
	root, point reversedPath
}

func (m *mount) device() mounts.Device {
	const minorBits = 20
	return mounts.Device{Major: m.Device >> minorBits, Minor: m.Device & (1<<minorBits - 1)}
}

// A reversedPath holds a path from its last name to its first, each followed by a slash.
type reversedPath struct {
	list  []byte
	whole bool
}

// String is empty if the path is not known.
func (n reversedPath) String() string {
	switch {
	case !n.whole:
		return ""
	case len(n.list) == 0:
		return "/"
	}
	path := make([]byte, len(n.list))
	for rest := n.list; len(rest) > 0; {
		size := bytes.IndexByte(rest, '/') + 1
		start := len(rest) - size
		path[start] = '/'
		copy(path[start+1:], rest[:size-1])
		rest = rest[size:]
	}
	return unsafe.String(&path[0], len(path))
}

func (r *record) reset(raw []byte) {
	r.unparsed = raw[fill(&r.bpfHeader, raw):]
}

func (r *record) marked(mark bpfMark) bool { return bpfMark(r.Marks)&mark != 0 }

// fill copies bytes over a struct that is laid out as in C.
func fill[T any](v *T, data []byte) int {
	return copy(unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)), data)
}

func (r *record) parse() *fields {
	r.fields = fields{operands: r.operands[:0]}
	for rest := r.unparsed; len(rest) > 0; {
		if rest[0] == 0 { // padding
			rest = rest[1:]
			continue
		}
		var f bpfField
		rest = rest[fill(&f, rest):]
		r.take(f, rest[:f.Len])
		rest = rest[f.Len:]
	}
	return &r.fields
}

func (f *fields) take(field bpfField, data []byte) {
	switch bpfTag(field.Tag) {
	case bpfTagOPERAND:
		f.operands = append(f.operands, operand{text: data})
	case bpfTagTEXT:
		f.text = data
	case bpfTagSTRUCTURE:
		f.structure = data
	case bpfTagADDRESS:
		f.address = data
	case bpfTagDATA:
		f.data = data
	case bpfTagSOCKET:
		fill(&f.socket, data)
	case bpfTagCREDS_BEFORE:
		fill(&f.creds[0], data)
	case bpfTagCREDS_AFTER:
		fill(&f.creds[1], data)
	default:
		f.operands[len(f.operands)-1].take(field, data)
	}
}

func (o *operand) take(field bpfField, data []byte) {
	list := reversedPath{data, bpfClimbEnd(field.End) != bpfClimbEndBROKEN}
	switch bpfTag(field.Tag) {
	case bpfTagBASE:
		o.base = list
	case bpfTagBASE_ON_HOST:
		o.base = reversedPath{o.onHost.list[len(o.onHost.list)-int(binary.LittleEndian.Uint16(data)):], true}
	case bpfTagON_HOST:
		o.onHost = list
	case bpfTagIN_MOUNT:
		o.inMount = list
	case bpfTagNAMELESS:
		o.nameless = binary.LittleEndian.Uint32(data)
	case bpfTagFOLDER:
		o.folder = true
	case bpfTagPAST_CLOSED:
		o.pastClosed = true
	case bpfTagINODE:
		fill(&o.inode, data)
	case bpfTagWALK_END:
		o.end, o.folder = bpfWalkEnd(binary.LittleEndian.Uint32(data)), false
	case bpfTagREST:
		o.rest = data
	case bpfTagTASK_ROOT:
		o.root = list
	case bpfTagTABLE:
		o.inTable = true
	case bpfTagTABLE_END:
		o.tableDone = true
	case bpfTagMOUNT:
		if o.inTable {
			o.table = append(o.table, mount{})
		}
		fill(&o.lastMount().bpfFilesystem, data)
	case bpfTagMOUNT_ROOT:
		o.lastMount().root = list
	case bpfTagMOUNT_POINT:
		o.lastMount().point = list
	}
}

func (o *operand) lastMount() *mount {
	if o.inTable {
		return &o.table[len(o.table)-1]
	}
	return &o.mount
}
