// Follows io_uring. A request is turned into the syscall that it stands for when
// it is submitted, and reported like one when it completes.
#pragma once

#include "call.h"

enum { SETUP_SQE128 = 1 << 10, SETUP_NO_SQARRAY = 1 << 16, ACCEPT_MULTISHOT = 1 };

// struct io_uring_sqe, which is part of the kernel's ABI.
struct entry {
	u8 opcode, flags;
	u16 ioprio;
	s32 fd;
	u64 addr2, addr;
	u32 len, op_flags;
	u64 user_data;
	u16 buf_index, personality;
	u32 file_index;
	u64 addr3, unused;
};

struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, NO_PREALLOC);
	__uint(max_entries, 1 << 13);
	__uint(key_size, sizeof(u64));
	__uint(value_size, sizeof(struct request));
} requests SEC(".maps");

// read_entry finds the entry from which a request was just made. The kernel's
// own forms of a request change with each release.
static __always_inline bool read_entry(struct entry *entry, struct io_kiocb *req)
{
	struct io_ring_ctx *ring = req->ctx;
	u32 index = (ring->cached_sq_head - 1) & (ring->sq_entries - 1);
	if (!(ring->flags & SETUP_NO_SQARRAY))
		bpf_probe_read_kernel(&index, sizeof(index), BPF_CORE_READ(ring, sq_array) + index);
	if (ring->flags & SETUP_SQE128)
		index *= 2;
	return !bpf_probe_read_kernel(entry, sizeof(*entry), (struct entry *)BPF_CORE_READ(ring, sq_sqes) + index) &&
	       entry->opcode == req->opcode && entry->user_data == req->cqe.user_data;
}

static __always_inline void spread_entry(struct scratch *s, const struct entry *e)
{
	u64 *parts = (u64 *)s->link;
	parts[NOTHING] = 0;
	parts[FD] = e->fd;
	parts[ADDR] = e->addr;
	parts[ADDR2] = e->addr2;
	parts[ADDR3] = e->addr3;
	parts[LEN] = e->len;
	parts[OP_FLAGS] = e->op_flags;
	parts[ADDR_LEN] = (u16)e->file_index;
	parts[CWD] = AT_FDCWD;
#pragma unroll
	for (int i = 0; i < 6; i++)
		s->header.args[i] = parts[s->plan.sources[i] & 15];
	if (s->plan.buffer == MESSAGE) { // from here on it is a sendto
		s->header.args[4] = word(s, e->addr, MSG_NAME);
		s->header.args[5] = (u32)word(s, e->addr, MSG_NAMELEN);
	}
}

// The program may reuse a request's memory once it is submitted, so the two
// arguments that point into it are copied.
static __always_inline u8 copied_arg(const struct plan *plan, int n)
{
	return n ? plan->texts[1] | plan->text | plan->structure | plan->address : plan->texts[0];
}

static __always_inline bool copy_args(struct scratch *s, struct request *r)
{
	u64 first = arg(s, copied_arg(&s->plan, 0)), second = arg(s, copied_arg(&s->plan, 1));
	u64 size = s->plan.address ? (u32)arg(s, s->plan.address + 1) : s->plan.structure_size;
	barrier_var(size);
	if (size > ADDRESS_MAX)
		size = ADDRESS_MAX;
	if (first && fetch_string(r->copies[0], first, USER) < 0)
		return false;
	return !second || (size ? fetch(r->copies[1], size, second, USER) : fetch_string(r->copies[1], second, USER)) >= 0;
}

static __always_inline void point_at_copy(struct scratch *s, struct request *r, int n)
{
	u64 index = copied_arg(&s->plan, n) - 1;
	barrier_var(index);
	if (index < 6 && s->header.args[index])
		s->header.args[index] = (u64)r->copies[n];
}

static __always_inline void load_plan(struct scratch *s, u64 slot)
{
	s->header.slot = slot;
	barrier_var(slot);
	if (slot < SLOTS)
		s->plan = *(struct plan *)&plans[slot];
}

// forget drops an earlier request whose end was never seen, as happens when the
// completion queue overflows or the program asks for no completion.
static __always_inline void forget(u64 key)
{
	struct request *r = bpf_map_lookup_elem(&requests, &key);
	if (!r)
		return;
	tell(&(struct process){r->header.tree, r->header.pid}, BLIND, RING_REQUEST, r->header.slot);
	bpf_map_delete_elem(&requests, &key);
}

SEC("tp_btf/io_uring_submit_req")
int on_submit(u64 *context)
{
	struct io_kiocb *req = (void *)context[0];
	u64 key = context[0];
	forget(key);
	struct member *member = current_member();
	struct scratch *s = scratch_for(FOR_SUBMIT);
	if (!member || !s)
		return 0;
	begin(s, member, CALL);
	load_plan(s, REQUESTS + (req->opcode < SLOTS - REQUESTS ? req->opcode : SLOTS - REQUESTS - 1));
	u8 action = s->plan.action;
	if (action == IGNORE || action == WRITE)
		return 0;

	struct entry entry;
	struct request *r = (void *)s->record;
	if (action == UNKNOWN || !read_entry(&entry, req))
		return tell(&member->process, BLIND, RING_REQUEST, s->header.slot), 0;
	if (action == ACCEPT && entry.ioprio & ACCEPT_MULTISHOT)
		return tell(&member->process, BLIND, RING_ACCEPTS, 0), 0;
	spread_entry(s, &entry);
	if (action == SEND && !s->header.args[4] && !s->header.marks)
		return 0;
	r->header = s->header;
	r->direct = entry.file_index;
	if (s->header.marks || !copy_args(s, r) || bpf_map_update_elem(&requests, &key, r, 0))
		tell(&member->process, BLIND, RING_REQUEST, s->header.slot);
	return 0;
}

// check_traffic owns up to a transfer that would have been looked into, had it been a syscall.
static __always_inline void check_traffic(struct member *member, struct io_kiocb *req)
{
	u64 slot = REQUESTS + req->opcode;
	barrier_var(slot);
	if (slot >= SLOTS || (plans[slot].action != WRITE && plans[slot].action != SEND))
		return;
	u64 sock = sock_of((u64)BPF_CORE_READ(req, file));
	struct talk *talk = bpf_map_lookup_elem(&talks, &sock);
	bool resolves = is_inet(READ(sock_common, sock, skc_family)) && READ(sock_common, sock, skc_dport) == __builtin_bswap16(DNS_PORT);
	if (resolves || (talk && talk->stage != NO_PROXY))
		tell(&member->process, BLIND, RING_TRAFFIC, 0);
	if (talk)
		talk->stage = NO_PROXY;
}

static __always_inline void report_request(struct scratch *s, u64 file)
{
	s->flags = (u32)arg(s, s->plan.flags);
	s->file = s->resolve = 0;
	if (s->plan.action >= CONNECT) {
		report_endpoint(s, sock_of(file));
		return;
	}
	if (s->plan.dirs[0] && !s->plan.texts[0])
		s->file = file; // it may be a registered file, which has no descriptor
	put_operands(s);
	submit(s);
}

SEC("tp_btf/io_uring_complete")
int on_complete(u64 *context)
{
	u64 key = context[1];
	struct io_kiocb *req = bpf_rdonly_cast((void *)key, bpf_core_type_id_kernel(struct io_kiocb));
	struct member *member = current_member();
	if (member)
		check_traffic(member, req);
	struct request *r = bpf_map_lookup_elem(&requests, &key);
	struct scratch *s = scratch_for(FOR_COMPLETE);
	if (!r || !s)
		return 0;
	s32 result = req->cqe.res;
	// Only a thread of the same process has the descriptors and folders that the request used.
	if (member && member->process.pid == r->header.pid) {
		s->header = r->header;
		begin(s, member, CALL);
		load_plan(s, r->header.slot);
		s->header.result = result;
		s->space = KERNEL;
		s->direct = r->direct;
		point_at_copy(s, r, 0);
		point_at_copy(s, r, 1);
		report_request(s, (u64)BPF_CORE_READ(req, file));
		hurry(member, s->hurried);
	} else if (result != -ECANCELED) {
		forget(key);
	}
	bpf_map_delete_elem(&requests, &key);
	return 0;
}
