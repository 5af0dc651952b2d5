// Reports a call that has ended, by its plan.
#pragma once

#include "traffic.h"

enum { ARGUMENTS_MAX = 256 << 10, FAILED_ARGUMENTS_MAX = 8 << 10 };

static __always_inline struct creds creds_of(struct task_struct *task)
{
	const struct cred *c = task->cred;
	return (struct creds){
		.uids = {c->uid.val, c->euid.val, c->suid.val, c->fsuid.val},
		.gids = {c->gid.val, c->egid.val, c->sgid.val, c->fsgid.val},
		.permitted = c->cap_permitted.val,
		.nested = (u64)c->user_ns != home.users,
	};
}

// put_creds adds the task's ids as they were and as they are.
__noinline int put_creds(struct scratch *s)
{
	struct member *member = current_member();
	if (!s || !member)
		return 0;
	u32 field = begin_field(s);
	append(s, number(s, &member->creds), sizeof(member->creds), KERNEL);
	member->creds = creds_of(bpf_get_current_task_btf());
	append(s, number(s, &member->creds), sizeof(member->creds), KERNEL);
	end_field(s, field, CREDS, 0);
	return 0;
}

static __always_inline struct task_name name_at(u64 pid, u32 level)
{
	u64 upid = pid + OFFSET(pid, numbers) + (u64)level * bpf_core_type_size(struct upid);
	return (struct task_name){(u64)READ(upid, upid, ns), READ(upid, upid, nr)};
}

static __always_inline struct task_name own_name(struct task_struct *task)
{
	u64 pid = (u64)BPF_CORE_READ(task, thread_pid);
	return name_at(pid, READ(pid, pid, level));
}

static __always_inline void mark_outsider(struct scratch *s)
{
	struct task_name name = own_name(bpf_get_current_task_btf());
	name.number = (u32)arg(s, s->plan.target);
	struct process *process = bpf_map_lookup_elem(&tasks, &name);
	if (name.number && (!process || process->tree != s->header.tree))
		s->header.marks |= OUTSIDER;
}

static long argument_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	u64 argument = word(s, arg(s, s->plan.argv), i);
	if (!argument)
		return STOP;
	int len = s->size < s->walk.cursor ? append_string(s, argument, USER) : -1;
	s->size += len >= 0;
	if (len >= 0 && len < PATH_MAX - 1)
		return GO_ON;
	s->header.marks |= CUT;
	return STOP;
}

// put_cwd adds the current folder as an operand.
static __always_inline void put_cwd(struct scratch *s)
{
	end_field(s, begin_field(s), OPERAND, 0);
	start_walk(s, AT_FDCWD, false);
	put_place(s, s->walk.at.mount, s->walk.at.dentry);
}

__noinline int put_failed_exec(struct scratch *s)
{
	if (!s)
		return 0;
	struct scratch *context = s;
	u8 unread = s->header.marks & UNREAD;
	put_cwd(s);
	u32 field = begin_field(s);
	s->walk.cursor = s->size + FAILED_ARGUMENTS_MAX;
	bpf_loop(FAILED_ARGUMENTS_MAX, argument_step, &context, 0);
	end_field(s, field, DATA, 0);
	s->header.marks = (s->header.marks & ~UNREAD) | unread;
	return 0;
}

static __always_inline void put_structure(struct scratch *s)
{
	u64 address = arg(s, s->plan.structure);
	struct { u64 flags, mode, resolve; } how;
	put_bytes(s, STRUCTURE, address, s->plan.structure_size, s->space);
	if (s->plan.action == OPEN && !fetch(&how, sizeof(how), address, s->space))
		s->flags = how.flags, s->resolve = how.resolve;
}

// report_endpoint handles the calls that give a socket an address or a peer.
__noinline int report_endpoint(struct scratch *s, u64 sock)
{
	if (!s)
		return 0;
	s64 result = s->header.result;
	bool succeeded = result >= 0 && !(s->header.marks & KILLED);
	switch (s->plan.action) {
	case ACCEPT:
		if (result == -EAGAIN)
			return 0;
		put_accepted(s, succeeded && !s->direct ? sock_of(file_at(bpf_get_current_task_btf(), result)) : sock);
		return submit(s);
	case CONNECT:
		// Resolvers connect only to rank routes, so this waits for the first datagram.
		if (succeeded && READ(sock, sock, sk_type) == SOCK_DGRAM && is_inet(READ(sock_common, sock, skc_family))) {
			__sync_fetch_and_add(&datagram_connects, 1);
			return 0;
		}
	}
	put_socket(s, sock);
	if (s->plan.address)
		put_address(s, arg(s, s->plan.address), arg(s, s->plan.address + 1), s->space);
	return submit(s);
}

__noinline int put_operands(struct scratch *s)
{
	if (!s)
		return 0;
	if (s->plan.structure)
		put_structure(s);
	if (s->plan.text && arg(s, s->plan.text))
		put_string(s, TEXT, arg(s, s->plan.text), s->space);
	if (s->plan.action == OPEN && s->header.result >= 0 && !s->direct && !(s->header.marks & KILLED))
		s->file = file_at(bpf_get_current_task_btf(), s->header.result);
	if (s->file && !s->plan.follows[0])
		put_operand(s, -1, 0, USER, true);
	return s->plan.follows[1] ? put_pair(s) : put_planned(s, 0);
}

// report_call takes the call in scratch.header and scratch.plan.
static __always_inline void report_call(struct scratch *s)
{
	s->flags = (u32)arg(s, s->plan.flags);
	s->file = s->resolve = 0;
	if (s->plan.action >= CONNECT) {
		u64 sock = sock_of(file_at(bpf_get_current_task_btf(), arg(s, 1)));
		// With no socket, a send may yet have worked: another thread can have closed it since.
		if (s->plan.action < SEND)
			report_endpoint(s, sock);
		else if (sock || s->plan.action == SEND)
			report_transfer(s, sock);
		return;
	}
	put_operands(s);
	if (s->plan.action == FAILED_EXEC)
		put_failed_exec(s);
	if (s->plan.action == SET_CREDS || s->plan.action == CLONE)
		put_creds(s);
	if (s->plan.target)
		mark_outsider(s);
	submit(s);
}
