// Follows io_uring. A request is turned into the syscall that it stands for when
// it is submitted, and reported like one when it completes.
#pragma once

#include "connection.h"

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
	__uint(max_entries, REQUESTS_MAX);
	__uint(key_size, sizeof(u64));
	__uint(value_size, sizeof(struct request));
} requests SEC(".maps");

// read_entry finds the entry from which a request was just made. The kernel's
// own forms of a request change with each release.
static __always_inline bool read_entry(struct entry *entry, u64 req)
{
	u64 ring = READ(io_kiocb, req, ctx), flags = READ(io_ring_ctx, ring, flags);
	u32 index = (READ(io_ring_ctx, ring, cached_sq_head) - 1) & (READ(io_ring_ctx, ring, sq_entries) - 1);
	if (!(flags & SETUP_NO_SQARRAY))
		bpf_probe_read_kernel(&index, sizeof(index), (u32 *)READ(io_ring_ctx, ring, sq_array) + index);
	if (flags & SETUP_SQE128)
		index *= 2;
	return !bpf_probe_read_kernel(entry, sizeof(*entry), (struct entry *)READ(io_ring_ctx, ring, sq_sqes) + index) &&
	       entry->opcode == READ(io_kiocb, req, opcode) && entry->user_data == READ(io_kiocb, req, cqe.user_data);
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

static __always_inline u64 slot_of_request(u64 req)
{
	u64 slot = REQUESTS + READ(io_kiocb, req, opcode);
	return slot < SLOTS ? slot : SLOTS - 1;
}

static __always_inline void delete_request(u64 req, struct request *r)
{
	delete_entry(&requests, &req, &usage_of(&r->process)->requests);
}

// forget drops an earlier request whose end was never seen, as happens when the
// completion queue overflows or the program asks for no completion.
static __always_inline void forget(u64 req)
{
	struct request *r = bpf_map_lookup_elem(&requests, &req);
	if (!r)
		return;
	emit_header(&r->process, GAP, RING_REQUEST, r->header.slot);
	delete_request(req, r);
}

// keep_request returns the reason for a gap, or zero.
__noinline int keep_request(struct scratch *s, u64 req)
{
	struct entry entry;
	if (!s || s->plan.action == UNKNOWN || !read_entry(&entry, req))
		return RING_REQUEST;
	if (s->plan.action == ACCEPT && entry.ioprio & ACCEPT_MULTISHOT)
		return RING_ACCEPTS;
	spread_entry(s, &entry);
	if (s->header.marks)
		return RING_REQUEST;
	if (s->plan.action == SEND && !s->header.args[4])
		return 0;
	s->request.process = s->process;
	s->request.header = s->header;
	s->request.direct = entry.file_index;
	struct scratch *same = scratch_for(FOR_SUBMIT); // Linux 6.1 takes no argument of a global function as a map's value
	if (!same || !copy_args(s, &s->request))
		return RING_REQUEST;
	return add_entry(&requests, &req, &same->request, &usage_of(&s->process)->requests, REQUESTS_MAX) ? 0 : RING_REQUEST;
}

SEC("raw_tp/io_uring_submit_req")
int on_submit(u64 *context)
{
	u64 req = context[0];
	forget(req);
	struct member *member = watched_member();
	struct scratch *s = member ? begin(member, FOR_SUBMIT, CALL) : 0;
	if (!s)
		return 0;
	load_plan(s, slot_of_request(req));
	int gap_reason = s->plan.action == IGNORE || s->plan.action == WRITE ? 0 : keep_request(s, req);
	if (gap_reason)
		report_gap(s, gap_reason);
	return 0;
}

// check_traffic reports a transfer whose data would have been read, had it been a syscall.
__noinline int check_traffic(struct scratch *s, u64 sock)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &sock);
	bool undecided = connection && connection->progress != NO_PROXY;
	if (s && (undecided || has_resolver_peer(sock)))
		report_gap(s, UNREAD_TRAFFIC);
	if (connection)
		connection->progress = NO_PROXY;
	return 0;
}

// take_request moves a request into the scratch, as a call whose arguments point at the copies.
__noinline int take_request(struct scratch *s, u64 req)
{
	struct request *r = bpf_map_lookup_elem(&requests, &req);
	// Only a thread of the same process has the descriptors and folders that the request used.
	if (!s || !r || r->header.pid != s->header.pid)
		return false;
	bpf_probe_read_kernel(&s->request, sizeof(*r), r);
	delete_request(req, r);
	__builtin_memcpy(s->header.args, s->request.header.args, sizeof(s->header.args));
	s->header.result = (s32)READ(io_kiocb, req, cqe.res);
	s->space = KERNEL;
	s->direct = s->request.direct;
	s->flags = (u32)arg(s, s->plan.flags);
	point_at_copy(s, &s->request, 0);
	point_at_copy(s, &s->request, 1);
	return true;
}

SEC("raw_tp/io_uring_complete")
int on_complete(u64 *context)
{
	u64 req = context[1];
	struct member *member = req ? watched_member() : 0;
	struct scratch *s = member ? begin(member, FOR_COMPLETE, CALL) : 0;
	if (s) {
		u64 file = READ(io_kiocb, req, file);
		load_plan(s, slot_of_request(req));
		if (s->plan.action == WRITE || s->plan.action == SEND) {
			check_traffic(s, sock_of(file));
			if (!has_send_tracepoint)
				note_datagram(member, sock_of(file));
		}
		if (take_request(s, req)) {
			if (s->plan.action >= CONNECT)
				return put_endpoint(s, sock_of(file)) ? finish(context, s) : 0;
			put_arguments(s);
			if (s->plan.dirs[0] && !s->plan.texts[0])
				s->operands[0].path = path_of(file); // it may be a registered file, which has no descriptor
			return finish(context, s);
		}
	}
	struct request *r = bpf_map_lookup_elem(&requests, &req);
	if (r && (s32)READ(io_kiocb, req, cqe.res) == -ECANCELED)
		delete_request(req, r);
	forget(req);
	return 0;
}
