package ebpf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

// An excerpt is the little of the kernel's BTF that the programs need. To index
// all of it, and that of every module, would take longer than the rest of a
// short recording.
type excerpt struct {
	// types has the structs that the programs declare, less the members that they do not.
	types *btf.Spec
	// tracepoints gives the id of each tracepoint's prototype.
	tracepoints map[string]btf.TypeID
	// cast and words are the ids that words_at needs: a function's and a struct's.
	cast, words btf.TypeID
}

// The kinds of type, as in the kernel's uapi/linux/btf.h.
const (
	kindInt = iota + 1
	kindPointer
	kindArray
	kindStruct
	kindUnion
	kindEnum
	kindForward
	kindTypedef
	kindVolatile
	kindConst
	kindRestrict
	kindFunc
	kindPrototype
	kindVar
	kindSection
	kindFloat
	kindDeclTag
	kindTypeTag
	kindEnum64
)

// After its three words, a type has some more, and then some for each of its items.
var (
	extraWords   = [kindEnum64 + 1]int{kindInt: 1, kindArray: 3, kindVar: 1, kindDeclTag: 1}
	wordsPerItem = [kindEnum64 + 1]int{kindStruct: 3, kindUnion: 3, kindEnum: 2, kindPrototype: 2, kindSection: 3, kindEnum64: 3}
)

// A rawType is the bytes from the start of a type on.
type rawType []byte

func (t rawType) word(n int) uint32  { return binary.LittleEndian.Uint32(t[4*n:]) }
func (t rawType) kind() int          { return int(t[7] & 0x7f) }
func (t rawType) items() int         { return int(t.word(1) & 0xffffff) }
func (t rawType) hasBitfields() bool { return t[7]&0x80 != 0 }

type rawTypes struct {
	types, names []byte
	starts       []uint32 // by id
	members      map[string]bool
	copies       map[uint32]btf.Type
}

// excerptKernel takes from the kernel's BTF what matches the structs in ours.
func excerptKernel(ours *btf.Spec) (*excerpt, error) {
	file, err := os.Open(kernelTypes)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err == nil {
		defer func() { _ = unix.Munmap(data) }() // nothing points into it
	} else if data, err = os.ReadFile(kernelTypes); err != nil { // before Linux 6.16
		return nil, err
	}
	return newExcerpt(data, ours)
}

func newExcerpt(data []byte, ours *btf.Spec) (*excerpt, error) {
	const magic, headerSize = 0xeb9f, 24
	if len(data) < headerSize || binary.LittleEndian.Uint16(data) != magic {
		return nil, errors.New("the kernel's BTF has an unknown format")
	}
	header := rawType(data)
	body := data[header.word(1):]
	r := rawTypes{types: body[header.word(2):][:header.word(3)], names: body[header.word(4):], copies: map[uint32]btf.Type{}}
	structs, members, err := declared(ours)
	if err != nil {
		return nil, err
	}
	r.members = members
	e := &excerpt{tracepoints: map[string]btf.TypeID{}}
	ids, err := r.scan(structs, e)
	if err != nil {
		return nil, err
	}
	var b btf.Builder
	for _, id := range ids {
		if _, err := b.Add(r.copy(id)); err != nil {
			return nil, err
		}
	}
	e.types, err = b.Spec()
	return e, err
}

func declared(ours *btf.Spec) (structs, members map[string]bool, err error) {
	structs, members = map[string]bool{}, map[string]bool{"": true}
	for t, err := range ours.All() {
		if err != nil {
			return nil, nil, err
		}
		if s, ok := t.(*btf.Struct); ok {
			structs[s.Name] = s.Name != ""
			for _, m := range s.Members {
				members[m.Name] = true
			}
		}
	}
	return structs, members, nil
}

// scan finds where each type starts, and returns the ids of the wanted structs.
func (r *rawTypes) scan(structs map[string]bool, e *excerpt) (ids []uint32, err error) {
	r.starts = make([]uint32, 1, len(r.types)/24)
	for start := 0; start < len(r.types); {
		t, id := rawType(r.types[start:]), uint32(len(r.starts))
		r.starts = append(r.starts, uint32(start))
		switch kind := t.kind(); {
		case kind > kindEnum64:
			return nil, fmt.Errorf("the kernel's BTF has a type of the unknown kind %d", kind)
		case kind == kindStruct && structs[string(r.name(t.word(0)))]:
			ids = append(ids, id)
		case kind == kindStruct && r.begins(t, "__kernel_timespec\x00"):
			e.words = btf.TypeID(id)
		case kind == kindFunc && e.cast == 0 && r.begins(t, "bpf_rdonly_cast\x00"):
			e.cast = btf.TypeID(id)
		case kind == kindTypedef && r.begins(t, "btf_trace_"):
			e.tracepoints[strings.TrimPrefix(string(r.name(t.word(0))), "btf_trace_")] = btf.TypeID(id)
		}
		start += 4 * (3 + extraWords[t.kind()] + wordsPerItem[t.kind()]*t.items())
	}
	return ids, nil
}

func (r *rawTypes) begins(t rawType, prefix string) bool {
	name := r.names[t.word(0):]
	return len(name) >= len(prefix) && name[0] == prefix[0] && string(name[:len(prefix)]) == prefix
}

func (r *rawTypes) name(offset uint32) []byte {
	name := r.names[offset:]
	return name[:bytes.IndexByte(name, 0)]
}

// copy keeps what CO-RE compares. It follows no pointer, or it would reach the whole kernel.
func (r *rawTypes) copy(id uint32) btf.Type {
	if copied := r.copies[id]; copied != nil {
		return copied
	}
	t := rawType(r.types[r.starts[id]:])
	var copied btf.Type
	switch name := string(r.name(t.word(0))); t.kind() {
	case kindPointer:
		copied = &btf.Pointer{Target: &btf.Void{}}
	case kindArray:
		copied = &btf.Array{Type: r.copy(t.word(3)), Index: r.copy(t.word(4)), Nelems: t.word(5)}
	case kindStruct:
		copied = &btf.Struct{Name: name, Size: t.word(2), Members: r.copyMembers(t)}
	case kindUnion:
		copied = &btf.Union{Name: name, Size: t.word(2), Members: r.copyMembers(t)}
	case kindTypedef, kindVolatile, kindConst, kindRestrict, kindTypeTag:
		copied = r.copy(t.word(2))
	default:
		copied = &btf.Int{Name: name, Size: t.word(2)}
	}
	r.copies[id] = copied
	return copied
}

func (r *rawTypes) copyMembers(t rawType) (members []btf.Member) {
	for i := range t.items() {
		name, id, offset := r.name(t.word(3+3*i)), t.word(4+3*i), t.word(5+3*i)
		if !r.members[string(name)] {
			continue
		}
		m := btf.Member{Name: string(name), Type: r.copy(id), Offset: btf.Bits(offset)}
		if t.hasBitfields() {
			m.Offset, m.BitfieldSize = btf.Bits(offset&0xffffff), btf.Bits(offset>>24)
		}
		members = append(members, m)
	}
	return members
}
