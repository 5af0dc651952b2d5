// The back-pressure.
#pragma once

#include "record.h"

// paused holds the ring for which each process was stopped, by its pid. Only these are ever continued.
struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, NO_PREALLOC);
	__uint(max_entries, TASKS_MAX);
	__type(key, u32);
	__type(value, u32);
} paused SEC(".maps");

// pauses grows whenever paused has news for a ring's reader.
u64 pauses[RINGS];

struct wait {
	u64 deadline, waiting;
	u32 ring;
};

static long wait_step(u32 i, struct wait *wait)
{
	void *full = ring_at(wait->ring);
	wait->waiting = full ? bpf_ringbuf_query(full, RING_AVAILABLE) : 0;
	return wait->waiting < ring_size / 4 || bpf_ktime_get_ns() > wait->deadline ? STOP : GO_ON;
}

static __always_inline bool list_pause(u32 pid, u32 index)
{
	if (bpf_map_update_elem(&paused, &pid, &index, 0))
		return false;
	__sync_fetch_and_add(&pauses[index % RINGS], 1);
	return true;
}

// A program cannot sleep here, so throttle spins for a moment after each record,
// which no one can tell from a slow syscall. Only if the reader has stalled is the
// process stopped, which its parent can see. One that may not be stopped loses records instead.
//
// It stands apart from on_call because the kernel skips a program on a CPU where
// it was preempted, and to skip this one loses nothing.
SEC("raw_tp/sys_exit")
int throttle(u64 *context)
{
	if (!ring_filling)
		return 0;
	struct member *member = current_member();
	if (!member || !member->waits_for)
		return 0;
	u64 membership = membership_in(&member->process, member->waits_for >> ID_SHIFT); // an exec may have made it foreign
	struct tree *tree = membership ? tree_of(membership) : 0;
	member->waits_for = 0;
	if (!tree)
		return 0;
	u32 index = tree->ring;
	struct wait wait = {.deadline = bpf_ktime_get_ns() + 100000, .ring = index};
	bpf_loop(1 << 16, wait_step, &wait, 0);
	if (wait.waiting <= ring_size / 2 || !may_stop(membership) || !list_pause(member->process.pid, index))
		return 0;
	bpf_send_signal(SIGSTOP);
	list_pause(member->process.pid, index); // the reader may have come before the signal
	emit_header(&member->process, PAUSED, 0, 0);
	member->waits_for = 0;
	return 0;
}
