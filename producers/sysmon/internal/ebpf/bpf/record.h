// The maps, and the making of records.
#pragma once

#include "wire.h"

enum { GO_ON, STOP }; // for bpf_loop
enum space { USER, KERNEL };
enum { RECORD_MAX = 24 << 10, TREES = 256, PASSED_MAX = 256 };

// A scratch holds a record while it is made, and the state of every loop: what
// lies in a map the verifier does not track, so it checks each loop body once.
struct scratch {
	struct climb {
		struct spot at, top;
		u64 mount_root, end;
	} climb;
	struct walk {
		struct spot at, root;
		u64 cursor, child, inode, x, y;
		u32 position, len, hash, links;
		u8 follow, end, differs, rising;
		// The dentries that a call's walks went through, and those at which they ended.
		u64 passed[PASSED_MAX], passes, ends[2];
	} walk;
	struct transfer {
		u64 sock, id, pointer, vector, left;
		u32 count, scanned;
		struct talk {
			u64 id, method;
			struct process process;
			u8 stage, letters, asked, tunnel, status, told;
		} talk;
	} transfer;
	struct plan plan;
	u64 file, flags, resolve;
	u32 size, space, direct, hurried;

	struct header header;
	char record[RECORD_MAX + PATH_MAX + 8];
	// The text of a walk starts in the middle, to leave room for that of links.
	char text[2 * PATH_MAX];
	char link[PATH_MAX + 8];
};

// The kernel never runs a program twice at once on one CPU, even if it is
// preempted, so a scratch for each program and CPU is safe.
enum scratch_user { FOR_CALL, FOR_PREPARE, FOR_EXEC, FOR_SUBMIT, FOR_COMPLETE, SCRATCH_USERS };

struct {
	__uint(type, MAP_ARRAY);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(struct scratch));
	__uint(max_entries, SCRATCH_USERS); // times the number of CPUs
} scratches SEC(".maps");

struct {
	__uint(type, MAP_RINGBUF);
	__uint(max_entries, 1 << 22);
} ring SEC(".maps");

struct {
	__uint(type, MAP_TASK_STORAGE);
	__uint(map_flags, NO_PREALLOC);
	__type(key, int);
	__type(value, struct member);
} members SEC(".maps");

struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, NO_PREALLOC);
	__uint(max_entries, 1 << 15);
	__type(key, struct task_name);
	__type(value, struct process);
} tasks SEC(".maps");

const volatile struct plan plans[SLOTS];
const volatile u64 ring_size;
struct home home;
u64 lost[TREES], pauses, datagram_connects, crowded;

static __always_inline struct member *current_member(void)
{
	return bpf_task_storage_get(&members, bpf_get_current_task_btf(), 0, 0);
}

static __always_inline struct scratch *scratch_for(enum scratch_user user)
{
	u32 index = bpf_get_smp_processor_id() * SCRATCH_USERS + user;
	return bpf_map_lookup_elem(&scratches, &index);
}

static __always_inline void lose(u32 tree)
{
	__sync_fetch_and_add(&lost[tree % TREES], 1);
}

// emit reports whether the reader is falling behind. Waking it costs more than
// a record does, so it is woken once for each 128 KB, and otherwise by its timer.
static __always_inline bool emit(struct header *header, u32 size)
{
	u64 produced = bpf_ringbuf_query(&ring, RING_PRODUCED);
	bool wake = (produced ^ (produced + size + 16)) >> 17;
	header->time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&ring, header, size, wake ? RING_FORCE_WAKEUP : RING_NO_WAKEUP))
		lose(header->tree);
	return bpf_ringbuf_query(&ring, RING_AVAILABLE) > ring_size / 4;
}

// hurry has a member held back when its syscall returns, if the reader is behind.
static __always_inline void hurry(struct member *member, bool behind)
{
	if (behind)
		member->hurried = crowded = true;
}

// tell emits a record that has no fields.
static __always_inline bool tell(const struct process *process, enum kind kind, s64 result, u64 arg)
{
	struct header header = {.result = result, .args = {arg}, .tree = process->tree, .pid = process->pid, .kind = kind};
	return emit(&header, sizeof(header));
}

static __always_inline void begin(struct scratch *s, const struct member *member, enum kind kind)
{
	s->header.tree = member->process.tree;
	s->header.pid = member->process.pid;
	s->header.tid = member->at_home.number;
	s->header.kind = kind;
	s->header.marks = 0;
	s->size = s->hurried = s->direct = 0;
	s->space = USER;
}

// submit emits the record, and leaves its header for another.
__noinline int submit(struct scratch *s)
{
	if (!s)
		return 0;
	u64 size = s->size;
	if (size > RECORD_MAX) {
		s->header.marks |= OVERFLOW;
		size = 0;
	}
	s->hurried |= emit(&s->header, sizeof(s->header) + size);
	s->size = 0;
	return 0;
}

static __always_inline void submit_as(struct scratch *s, enum kind kind, s64 result, u64 arg)
{
	struct process process = {s->header.tree, s->header.pid};
	s->hurried |= tell(&process, kind, result, arg);
}

static __always_inline u32 begin_field(struct scratch *s)
{
	s->size += sizeof(struct field);
	return s->size - sizeof(struct field);
}

static __always_inline void end_field(struct scratch *s, u64 start, u8 tag, u8 end)
{
	barrier_var(start);
	if (start <= RECORD_MAX)
		*(struct field *)(s->record + start) = (struct field){tag, end, s->size - start - sizeof(struct field)};
}

static __always_inline long fetch(void *to, u64 size, u64 from, enum space space)
{
	return space == KERNEL ? bpf_probe_read_kernel(to, size, (void *)from) : bpf_probe_read_user(to, size, (void *)from);
}

static __always_inline long fetch_string(void *to, u64 from, enum space space)
{
	return space == KERNEL ? bpf_probe_read_kernel_str(to, PATH_MAX, (void *)from) :
				 bpf_probe_read_user_str(to, PATH_MAX, (void *)from);
}

// append adds at most PATH_MAX bytes to the open field.
__noinline int append(struct scratch *s, u64 from, u64 len, enum space space)
{
	if (!s)
		return false;
	u64 size = s->size;
	if (size > RECORD_MAX || len > PATH_MAX || fetch(s->record + size, len, from, space))
		return false;
	s->size = size + len;
	return true;
}

// append_string returns the length of what it added, or -1. A NUL follows it.
__noinline int append_string(struct scratch *s, u64 from, enum space space)
{
	if (!s)
		return -1;
	u64 size = s->size;
	long len = size > RECORD_MAX ? 0 : fetch_string(s->record + size, from, space);
	if (len < 1)
		return -1;
	s->size = size + len - 1;
	return len - 1;
}

__noinline int put_string(struct scratch *s, u32 tag, u64 from, enum space space)
{
	if (!s)
		return -1;
	u32 field = begin_field(s);
	int len = append_string(s, from, space);
	if (len < 0)
		s->header.marks |= UNREAD;
	end_field(s, field, tag, 0);
	return len;
}

__noinline int put_bytes(struct scratch *s, u32 tag, u64 from, u64 len, enum space space)
{
	if (!s)
		return false;
	u32 field = begin_field(s);
	bool read = append(s, from, len, space);
	if (!read)
		s->header.marks |= UNREAD;
	end_field(s, field, tag, 0);
	return read;
}

// number turns a pointer into a plain number, as a global function wants it.
static __always_inline u64 number(struct scratch *s, const void *pointer)
{
	volatile u64 *cell = &s->climb.mount_root;
	*cell = (u64)pointer;
	return *cell;
}

static __always_inline int put(struct scratch *s, enum tag tag, const void *from, u32 len)
{
	return put_bytes(s, tag, number(s, from), len, KERNEL);
}

static __always_inline u64 arg(struct scratch *s, u8 position)
{
	u64 index = position - 1;
	barrier_var(index);
	return index < 6 ? s->header.args[index] : 0;
}

static __always_inline bool is_compat(struct scratch *s)
{
	return s->header.slot >= COMPAT && s->header.slot < REQUESTS;
}

// word reads the nth pointer-sized member of one of the program's structures.
__noinline u64 word(struct scratch *s, u64 address, u64 n)
{
	if (!s)
		return 0;
	u64 value = 0;
	long failed = is_compat(s) ? bpf_probe_read_user(&value, 4, (void *)address + 4 * n) :
				     bpf_probe_read_user(&value, 8, (void *)address + 8 * n);
	if (failed)
		s->header.marks |= UNREAD;
	return value;
}
