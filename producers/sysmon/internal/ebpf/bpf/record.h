// The maps, and the making of records.
#pragma once

#include "quota.h"
#include "ring.h"

enum { GO_ON, STOP }; // for bpf_loop
// The verifier goes through the callback of a loop several times, and a global
// function once, so STEP makes a callback of one.
#define STEP(name) \
	static long name##_step(u32 i, struct scratch **context) { return name(*context) ? STOP : GO_ON; }
#define LOOP(name, s, times) ({ struct scratch *looping = s; bpf_loop(times, name##_step, &looping, 0); })

enum space { USER, KERNEL };
enum { RECORD_MAX = 24 << 10, PASSED_MAX = 256, OPERANDS_MAX = 3 };

// A scratch holds a record while it is made, and the state of every loop: what
// lies in a map the verifier does not track, so it checks each loop body once.
struct scratch {
	struct climb {
		struct location at, top;
		u64 mount_root, end;
	} climb;
	// base is the folder that a path is relative to. The climb to the path's end mostly passes it, and saves another.
	struct base {
		struct location at, root;
		u64 passed;  // the size of the record when the last climb did
		u64 on_host; // how much of ON_HOST it is, or zero
	} base;
	struct walk {
		struct location at, root;
		u64 cursor, child, inode, x, y;
		u32 position, len, hash, links;
		u8 follow, end, differs, ascending;
		u8 closed; // it has passed a folder that the task may not be allowed to search
		// The dentries that a call's walks went through, and those at which they ended.
		u64 passed[PASSED_MAX], passes, ends[2];
	} walk;
	struct transfer {
		u64 sock, id, pointer, vector, left;
		u32 count, scanned;
		struct connection {
			u64 id, method;
			struct process process;
			u8 progress, letters, asked, tunnel, status, reported;
			u16 socks_left; // how much more of a SOCKS client's data is wanted
		} connection;
	} transfer;
	// The paths that wait for the resolve program: text from the descriptor dir, or else a known location.
	struct operand {
		u64 text, path;
		s32 dir;
		u8 space, follow, bare;
	} operands[OPERANDS_MAX];
	struct plan plan;
	u64 flags, resolve, size, space, direct, operand_count;

	struct process process;
	struct header header;
	char record[RECORD_MAX + PATH_MAX + 8];
	// The text of a walk starts in the middle, to leave room for that of links.
	char text[2 * PATH_MAX];
	char link[PATH_MAX + 8];
	struct request request;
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
	__uint(type, MAP_HASH);
	__uint(map_flags, NO_PREALLOC);
	__uint(max_entries, TASKS_MAX);
	__type(key, struct task_name);
	__type(value, struct process);
} tasks SEC(".maps");

// The programs that others tail-call, so that each is verified only once.
struct {
	__uint(type, MAP_PROG_ARRAY);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(u32));
	__uint(max_entries, TAIL_PROGRAMS);
} tail_programs SEC(".maps");

const volatile struct plan plans[SLOTS];
u64 datagram_connects, remounted;

static __always_inline struct scratch *scratch_for(enum scratch_user user)
{
	u32 index = bpf_get_smp_processor_id() * SCRATCH_USERS + user;
	return bpf_map_lookup_elem(&scratches, &index);
}

static __always_inline void report_gap(struct scratch *s, enum gap_reason gap_reason)
{
	emit_header(&s->process, GAP, gap_reason, s->header.slot);
}

static __always_inline struct scratch *begin(struct member *member, enum scratch_user user, enum kind kind)
{
	struct scratch *s = scratch_for(user);
	if (!s)
		return 0;
	member->scratch = user;
	s->process = member->process;
	s->header.pid = member->process.pid;
	s->header.kind = kind;
	s->header.marks = 0;
	s->flags = s->resolve = s->size = s->space = s->direct = s->operand_count = 0;
	return s;
}

// callers_scratch gives a tail-called program its caller's scratch.
static __always_inline struct scratch *callers_scratch(void)
{
	struct member *member = current_member();
	return member ? scratch_for(member->scratch) : 0;
}

static __always_inline int tail_call(void *context, struct scratch *s, enum tail_program tail_program)
{
	bpf_tail_call(context, &tail_programs, tail_program);
	count_losses(&s->process);
	return 0;
}

__noinline int submit_to(struct scratch *s, u64 membership, u64 size)
{
	return s && size <= RECORD_MAX ? emit(membership, &s->header, sizeof(s->header) + size) : 0;
}

// submit emits the record, and leaves its header for another.
__noinline int submit(struct scratch *s)
{
	if (!s)
		return 0;
	u64 size = s->size;
	s->size = 0;
	if (size > RECORD_MAX) {
		s->header.marks |= OVERFLOW;
		size = 0;
	}
	s->header.time = bpf_ktime_get_ns();
	EACH_LEVEL(i)
		if (s->process.memberships[i])
			submit_to(s, s->process.memberships[i], size);
	return 0;
}

static __always_inline void load_plan(struct scratch *s, u64 slot)
{
	s->header.slot = slot;
	barrier_var(slot);
	if (slot < SLOTS)
		s->plan = *(struct plan *)&plans[slot];
}

static __always_inline u64 begin_field(struct scratch *s)
{
	s->size += sizeof(struct field);
	return s->size - sizeof(struct field);
}

__noinline int end_field(struct scratch *s, u64 start, u32 tag, u32 end)
{
	if (s && start <= RECORD_MAX)
		*(struct field *)(s->record + start) = (struct field){tag, end, s->size - start - sizeof(struct field)};
	return 0;
}

static __always_inline void put_flag(struct scratch *s, enum tag tag)
{
	end_field(s, begin_field(s), tag, 0);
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
	long len = size > RECORD_MAX ? -1 : fetch_string(s->record + size, from, space);
	if (len < 0)
		return -1;
	if (len) // it counts the NUL, but Linux 6.12 gives 0 for an empty string
		len--;
	s->size = size + len;
	return len;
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

__noinline u64 arg(struct scratch *s, u64 position)
{
	u64 index = position - 1;
	barrier_var(index);
	return s && index < 6 ? s->header.args[index] : 0;
}

static __always_inline bool is_compat(struct scratch *s)
{
	return s->header.slot >= COMPAT && s->header.slot < IOCTLS;
}

// word reads the nth pointer-sized member of one of the program's structures.
__noinline u64 word(struct scratch *s, u64 address, u64 n)
{
	if (!s)
		return 0;
	u64 value = 0, size = is_compat(s) ? 4 : 8;
	if (bpf_probe_read_user(&value, size, (void *)address + size * n))
		s->header.marks |= UNREAD;
	return value;
}

static __always_inline u16 type_of(u64 inode)
{
	return READ(inode, inode, i_mode) & S_IFMT;
}

__noinline u64 file_at(u64 task, u64 fd)
{
	u64 table = READ(files_struct, READ(task_struct, task, files), fdt);
	fd = (u32)fd;
	return fd < READ(fdtable, table, max_fds) ? peek(READ(fdtable, table, fd) + fd * sizeof(u64)) : 0;
}

static __always_inline u64 path_of(u64 file)
{
	return file ? file + OFFSET(file, f_path) : 0;
}

static __always_inline u64 upid_at(u64 pid, u64 level)
{
	return pid + OFFSET(pid, numbers) + level * bpf_core_type_size(struct upid);
}

static __always_inline u32 number_at(u64 task, u64 level)
{
	return READ(upid, upid_at(READ(task_struct, task, thread_pid), level), nr);
}

// name_task gives a task's number in the pid namespace that it lives in.
__noinline int name_task(struct task_name *name, u64 task)
{
	u64 pid = READ(task_struct, task, thread_pid), upid = upid_at(pid, READ(pid, pid, level));
	if (name)
		*name = (struct task_name){READ(upid, upid, ns), READ(upid, upid, nr)};
	return 0;
}
