// Reports a call that has ended, by its plan.
#pragma once

#include "traffic.h"

enum { ARGUMENTS_MAX = 256 << 10, FAILED_ARGUMENTS_MAX = 8 << 10 };

// put_creds adds the task's ids as they were and as they are.
static __always_inline void put_creds(struct scratch *s, struct member *member)
{
	put(s, CREDS_BEFORE, &member->creds, sizeof(member->creds));
	note_creds(member, bpf_get_current_task());
	put(s, CREDS_AFTER, &member->creds, sizeof(member->creds));
}

__noinline int mark_outsider(struct scratch *s)
{
	if (!s)
		return 0;
	struct task_name name = {};
	name_task(&name, bpf_get_current_task());
	name.number = (u32)arg(s, s->plan.target);
	if (s->plan.action == BY_PIDFD) {
		u64 file = file_at(bpf_get_current_task(), name.number);
		u64 pid = READ(inode, READ(file, file, f_inode), i_private) ?: READ(file, file, private_data); // before Linux 6.9
		u64 upid = upid_at(pid, READ(pid, pid, level));
		name = (struct task_name){READ(upid, upid, ns), READ(upid, upid, nr)};
	}
	struct process *target = bpf_map_lookup_elem(&tasks, &name);
	EACH_LEVEL(i) {
		u64 membership = s->process.memberships[i];
		if (membership && !(target && membership_in(target, membership >> ID_SHIFT)))
			s->process.memberships[i] = membership | TARGET_OUTSIDE;
	}
	return 0;
}

__noinline int mark_isolated(struct scratch *s)
{
	if (!s)
		return 0;
	u64 namespaces = READ(task_struct, bpf_get_current_task(), nsproxy);
	if (s->plan.scope == UTS_NAMESPACE && READ(nsproxy, namespaces, uts_ns) != recorder.uts)
		s->header.marks |= ISOLATED;
	if (s->plan.scope == IPC_NAMESPACE && READ(nsproxy, namespaces, ipc_ns) != recorder.ipc)
		s->header.marks |= ISOLATED;
	return 0;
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

__noinline int put_failed_exec(struct scratch *s)
{
	if (!s)
		return 0;
	u8 unread = s->header.marks & UNREAD;
	want_cwd(s);
	u64 field = begin_field(s);
	s->walk.cursor = s->size + FAILED_ARGUMENTS_MAX;
	LOOP(argument, s, FAILED_ARGUMENTS_MAX);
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

// put_endpoint takes a call that gives a socket an address or a peer, and says whether to report it.
__noinline int put_endpoint(struct scratch *s, u64 sock)
{
	if (!s)
		return false;
	s64 result = s->header.result;
	bool succeeded = result >= 0 && !(s->header.marks & KILLED);
	switch (s->plan.action) {
	case ACCEPT:
		if (result == -EAGAIN)
			return false;
		put_accepted(s, succeeded && !s->direct ? sock_of(file_at(bpf_get_current_task(), result)) : sock);
		return true;
	case CONNECT:
		// Resolvers connect only to rank routes, so this waits for the first datagram.
		if (succeeded && READ(sock, sock, sk_type) == SOCK_DGRAM && is_inet(sock)) {
			__sync_fetch_and_add(&datagram_connects, 1);
			return false;
		}
	}
	put_socket(s, sock);
	if (s->plan.address)
		put_address(s, arg(s, s->plan.address), arg(s, s->plan.address + 1), s->space);
	return true;
}

// put_arguments takes any other call. The path of a successful open is taken from its new descriptor.
__noinline int put_arguments(struct scratch *s)
{
	if (!s)
		return 0;
	if (s->plan.structure)
		put_structure(s);
	if (s->plan.text && arg(s, s->plan.text))
		put_string(s, TEXT, arg(s, s->plan.text), s->space);
	if (s->plan.follows[0])
		want_planned(s, 0);
	if (s->plan.follows[1])
		want_planned(s, 1);
	bool succeeded = s->header.result >= 0 && !(s->header.marks & KILLED);
	if (s->plan.action != OPEN || !succeeded || s->direct)
		return 0;
	if (!s->operand_count)
		want_location(s, 0);
	s->operands[0].path = path_of(file_at(bpf_get_current_task(), s->header.result));
	return 0;
}
