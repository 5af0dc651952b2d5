// Sends a record to the ring of each tree that its process is in.
#pragma once

#include "tree.h"

// ring is for a recorder with one user. To enter a ring in rings takes the kernel an RCU grace period.
struct ring {
	__uint(type, MAP_RINGBUF);
	__uint(max_entries, 1 << 22);
} ring SEC(".maps");

struct {
	__uint(type, MAP_ARRAY_OF_MAPS);
	__uint(max_entries, RINGS);
	__type(key, u32);
	__array(values, struct ring);
} rings SEC(".maps");

// sleepers holds 1 for a ring whose reader has slowed its timer, and wants to be woken by any record.
struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, RINGS);
	__type(key, u32);
	__type(value, u32);
} sleepers SEC(".maps");

const volatile u64 ring_size;
u64 ring_filling;

static __always_inline void *ring_at(u32 index)
{
	return has_many_users ? bpf_map_lookup_elem(&rings, &index) : &ring;
}

// may_stop is false of a process that acrec attached to, or that the tree's owner could not signal.
__noinline int may_stop(u64 membership)
{
	struct tree *tree = membership ? tree_of(membership) : 0;
	return tree && !tree->attached && !(membership & FOREIGN);
}

// hold_back has the task wait when its syscall returns. Of two rings, it waits for one that can stop it.
static __always_inline void hold_back(u64 membership, struct tree *tree)
{
	struct member *member = current_member();
	if (!member)
		return;
	if (!member->waits_for || !(tree->attached | (membership & FOREIGN)))
		member->waits_for = membership;
	ring_filling = true;
}

// Waking the reader costs more than a record does, so it is woken once for each
// 32nd of the ring, and otherwise by its timer.
static __always_inline int emit(u64 membership, struct header *header, u64 size)
{
	struct tree *tree = tree_of(membership);
	if (!tree)
		return 0;
	u32 index = tree->ring, *asleep = bpf_map_lookup_elem(&sleepers, &index);
	void *to = ring_at(index);
	if (!to || !asleep)
		return 0;
	u64 waiting = bpf_ringbuf_query(to, RING_AVAILABLE);
	u64 wake = (waiting ^ (waiting + size + 16)) >= ring_size / 32 ? 1 : *asleep & 1;
	u8 marks = header->marks;
	header->tree = membership >> ID_SHIFT;
	header->marks |= (membership & FOREIGN) * WITHHELD | (membership & TARGET_OUTSIDE) * (OUTSIDER / TARGET_OUTSIDE);
	if (bpf_ringbuf_output(to, header, size, RING_NO_WAKEUP + wake))
		__sync_fetch_and_add(&tree->lost, 1);
	header->marks = marks;
	if (waiting + size > ring_size / 4)
		hold_back(membership, tree);
	return 0;
}

// emit_header_to emits a record that has no fields.
__noinline int emit_header_to(u64 membership, u32 pid, enum kind kind, s64 result, u64 arg)
{
	if (!membership)
		return 0;
	struct header header = {.time = bpf_ktime_get_ns(), .result = result, .args = {arg}, .pid = pid, .kind = kind};
	return emit(membership, &header, sizeof(header));
}

__noinline int emit_header(struct process *process, enum kind kind, s64 result, u64 arg)
{
	if (process)
		EACH_LEVEL(i)
			emit_header_to(process->memberships[i], process->pid, kind, result, arg);
	return 0;
}
