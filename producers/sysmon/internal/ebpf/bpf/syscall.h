// Reports syscalls as they return.
#pragma once

#include "call.h"

#if defined(__TARGET_ARCH_x86)

static __always_inline u64 slot_of(struct task_struct *task, struct pt_regs *regs)
{
	enum { TS_COMPAT = 2 };
	s32 number = regs->orig_ax;
	if (number < 0)
		return SLOTS;
	return (number < COMPAT ? number : COMPAT - 1) + (task->thread_info.status & TS_COMPAT ? COMPAT : NATIVE);
}

static __always_inline void read_args(u64 *args, struct pt_regs *r, bool compat)
{
	if (compat) {
		args[0] = (u32)r->bx, args[1] = (u32)r->cx, args[2] = (u32)r->dx;
		args[3] = (u32)r->si, args[4] = (u32)r->di, args[5] = (u32)r->bp;
	} else {
		args[0] = r->di, args[1] = r->si, args[2] = r->dx;
		barrier();
		args[3] = r->r10, args[4] = r->r8, args[5] = r->r9;
	}
}

#define ROLLED_BACK(regs) ((regs)->orig_ax)
#define FIRST_ARG(regs) ((regs)->di)

#elif defined(__TARGET_ARCH_arm64)

static __always_inline u64 slot_of(struct task_struct *task, struct pt_regs *regs)
{
	enum { PSR_MODE32 = 0x10 };
	s32 number = regs->syscallno;
	if (number < 0)
		return SLOTS;
	return number < COMPAT && !(regs->pstate & PSR_MODE32) ? number : COMPAT - 1;
}

static __always_inline void read_args(u64 *args, struct pt_regs *r, bool compat)
{
	args[0] = r->orig_x0, args[1] = r->regs[1], args[2] = r->regs[2];
	args[3] = r->regs[3], args[4] = r->regs[4], args[5] = r->regs[5];
}

#define ROLLED_BACK(regs) ((regs)->orig_x0)
#define FIRST_ARG(regs) ((regs)->orig_x0)

#endif

// was_killed tells a seccomp TRAP or KILL, which looks like success, from success.
static __always_inline bool was_killed(struct task_struct *task, struct pt_regs *regs, s64 result)
{
	return task->seccomp.mode && result == ROLLED_BACK(regs) && task->pending.signal.sig[0] >> (SIGSYS - 1) & 1;
}

// unwrap turns i386's socketcall into the call that it stands for.
__noinline int unwrap(struct scratch *s)
{
	if (!s)
		return 0;
	u64 call = s->header.args[0], from = s->header.args[1];
	u32 args[6] = {};
	load_plan(s, SOCKETCALLS + (call < IOCTLS - SOCKETCALLS ? call : 0));
	u64 size = s->plan.arg_count * sizeof(u32);
	barrier_var(size);
	if (size > sizeof(args) || bpf_probe_read_user(args, size, (void *)from))
		s->header.marks |= UNREAD;
#pragma unroll
	for (int i = 0; i < 6; i++)
		s->header.args[i] = args[i];
	return 0;
}

// find_ioctl loads the plan for an ioctl's request, and says whether there is one.
__noinline int find_ioctl(struct scratch *s)
{
	if (!s)
		return false;
	for (u64 slot = IOCTLS; slot < REQUESTS; slot++) {
		if (plans[slot].when[0] == (u32)s->header.args[1]) {
			load_plan(s, slot);
			return true;
		}
	}
	return false;
}

// is_wanted is calls.When.Holds, and leaves out what another program reports.
__noinline int is_wanted(struct scratch *s)
{
	if (!s)
		return false;
	struct plan *p = &s->plan;
	bool returned_zero = !s->header.result && !(s->header.marks & KILLED);
	if (p->action == UNKNOWN && s->header.result != -ENOSYS && !s->header.marks)
		report_gap(s, UNKNOWN_CALL);
	if (p->action == IGNORE || p->action == UNKNOWN)
		return false;
	if (returned_zero && (p->action == FAILED_EXEC || p->action == CLONE))
		return false; // on_exec and on_fork report these
	if (!p->when_arg)
		return true;
	u64 value = arg(s, p->when_arg);
	u32 low = value;
	if (p->when_count) {
		for (int i = 0; i < sizeof(p->when) / sizeof(p->when[0]); i++)
			if (low == p->when[i])
				return true;
		return false;
	}
	return p->when[0] ? (low & p->when[0]) != 0 : value != 0;
}

// enter_call puts the call that the task is in into the scratch.
static __always_inline void enter_call(struct scratch *s, struct task_struct *task, struct pt_regs *regs)
{
	read_args(s->header.args, regs, is_compat(s));
	if (was_killed(task, regs, s->header.result))
		s->header.marks = KILLED;
}

__noinline u64 current_slot(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	return slot_of(task, (void *)bpf_task_pt_regs(task));
}

// put_call says whether there is a record to send.
__noinline int put_call(struct scratch *s, struct member *member)
{
	if (!s || !member)
		return false;
	if (s->plan.action >= CONNECT)
		return put_endpoint(s, s->transfer.sock);
	put_arguments(s);
	if (s->plan.action == FAILED_EXEC)
		put_failed_exec(s);
	if (s->plan.action == SET_CREDS)
		put_creds(s, member);
	if (s->plan.action == REMOUNT && !member->creds.nested) // a user namespace's mounts never reach the host
		remounted = true;
	if (s->plan.target)
		mark_outsider(s);
	if (s->plan.scope)
		mark_isolated(s);
	return true;
}

// is_on_plain_file recognises, with little work, a read or write that is of no interest.
static __always_inline bool is_on_plain_file(struct task_struct *task, struct pt_regs *regs, u64 slot)
{
	return !task->seccomp.mode && slot < COMPAT && !sock_of(file_at(bpf_get_current_task(), FIRST_ARG(regs)));
}

// check_creds is note_creds, but keeps the credentials from before the call for its record.
__noinline int check_creds(struct member *member)
{
	if (!member)
		return 0;
	struct creds before = member->creds;
	note_creds(member, bpf_get_current_task());
	member->creds = before;
	return 0;
}

SEC("raw_tp/sys_exit")
int on_call(u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = bpf_task_storage_get(&members, task, 0, 0);
	if (!member)
		return 0;
	if (!member->process.pid) // it waits for a tree, and its exec will ask what it had before
		return read_creds(&member->creds, bpf_get_current_task());
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
	u64 slot = slot_of(task, regs);
	barrier_var(slot);
	if (slot >= SLOTS)
		return 0;
	u8 action = plans[slot].action;
	if (action == IGNORE || ((action == WRITE || action == RECEIVE) && is_on_plain_file(task, regs, slot)))
		return 0;
	if (!is_watched(&member->process))
		return read_creds(&member->creds, bpf_get_current_task());
	if (has_many_users && member->adopted)
		check_creds(member);
	struct scratch *s = begin(member, FOR_CALL, CALL);
	if (!s)
		return 0;
	load_plan(s, slot);
	s->header.result = context[1];
	enter_call(s, task, regs);
	member->killed = s->header.marks;
	if (s->plan.action == FAILED_EXEC)
		member->in_exec = false;
	if (s->plan.action == UNWRAP)
		unwrap(s);
	if (s->plan.action == IOCTL && !find_ioctl(s))
		return 0;
	if (!is_wanted(s))
		return 0;
	s->flags = (u32)arg(s, s->plan.flags);
	if (s->plan.action >= CONNECT)
		s->transfer.sock = sock_of(file_at(bpf_get_current_task(), s->header.args[0]));
	// With no socket, a send may yet have worked: another thread can have closed it since.
	if (s->plan.action >= SEND)
		return s->transfer.sock || s->plan.action == SEND ? tail_call(context, s, TRANSFER) : 0;
	return put_call(s, member) ? finish(context, s) : 0;
}
