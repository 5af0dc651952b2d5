//go:build ignore

// The programs of the eBPF monitor. Each first asks whether the task belongs to
// a recorded tree, and reads nothing of one that does not.

#include "uring.h"

// The helpers that read memory are offered only to GPL-compatible programs.
char licence[] SEC("license") = "Dual BSD/GPL";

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

#endif

// was_killed tells a seccomp TRAP or KILL, which looks like success, from success.
static __always_inline bool was_killed(struct task_struct *task, struct pt_regs *regs, s64 result)
{
	return task->seccomp.mode && result == ROLLED_BACK(regs) && task->pending.signal.sig[0] >> (SIGSYS - 1) & 1;
}

// unwrap turns i386's socketcall into the call that it stands for.
static __always_inline void unwrap(struct scratch *s)
{
	u64 call = s->header.args[0], from = s->header.args[1];
	u32 args[6] = {};
	load_plan(s, SOCKETCALLS + (call < REQUESTS - SOCKETCALLS ? call : 0));
	u64 size = s->plan.arg_count * sizeof(u32);
	barrier_var(size);
	if (size > sizeof(args) || bpf_probe_read_user(args, size, (void *)from))
		s->header.marks |= UNREAD;
#pragma unroll
	for (int i = 0; i < 6; i++)
		s->header.args[i] = args[i];
}

// matters is calls.When.Holds, and leaves out what another program reports.
__noinline int matters(struct scratch *s)
{
	if (!s)
		return false;
	struct plan *p = &s->plan;
	bool returned_zero = !s->header.result && !(s->header.marks & KILLED);
	if (p->action == IGNORE || (p->action == FAILED_EXEC && returned_zero))
		return false;
	if (p->action == CLONE && returned_zero)
		return false; // the child's return
	if (!p->when_arg)
		return true;
	u64 value = arg(s, p->when_arg);
	u32 low = value;
	if (p->when_count)
		return low == p->when[0] || low == p->when[1] || low == p->when[2] || low == p->when[3];
	return p->when[0] ? (low & p->when[0]) != 0 : value != 0;
}

SEC("tp_btf/sys_exit")
int on_call(u64 *context)
{
	struct pt_regs *regs = (void *)context[0];
	struct task_struct *task = bpf_get_current_task_btf();
	u64 slot = slot_of(task, regs);
	barrier_var(slot);
	if (slot >= SLOTS || plans[slot].action == IGNORE)
		return 0;
	struct member *member = bpf_task_storage_get(&members, task, 0, 0);
	if (!member)
		return 0;
	if (!member->process.pid) {
		member->creds = creds_of(task);
		return 0;
	}
	struct scratch *s = scratch_for(FOR_CALL);
	if (!s)
		return lose(member->process.tree), 0;

	begin(s, member, CALL);
	load_plan(s, slot);
	read_args(s->header.args, regs, is_compat(s));
	s->header.result = context[1];
	if (was_killed(task, regs, context[1])) {
		s->header.marks = KILLED;
		member->killed = task->seccomp.mode == SECCOMP_MODE_DEAD;
	}
	if (s->plan.action == UNWRAP)
		unwrap(s);
	if (s->plan.action != UNKNOWN) {
		if (matters(s))
			report_call(s);
	} else if (s->header.result != -ENOSYS && !s->header.marks) {
		submit_as(s, BLIND, UNKNOWN_CALL, 0);
	}
	hurry(member, s->hurried);
	return 0;
}

static long wait_step(u32 i, u64 *deadline)
{
	return bpf_ringbuf_query(&ring, RING_AVAILABLE) < ring_size / 4 || bpf_ktime_get_ns() > *deadline ? STOP : GO_ON;
}

// hold_back is the back-pressure. A program cannot sleep here, so it spins for
// a moment after each record, which no one can tell from a slow syscall. Only if
// the reader has stalled is the process stopped, which its parent can see.
//
// It stands apart from on_call because the kernel skips a program on a CPU where
// it was preempted, and to skip this one loses nothing.
SEC("tp_btf/sys_exit")
int hold_back(u64 *context)
{
	if (!crowded)
		return 0;
	struct member *member = current_member();
	if (!member || !member->hurried)
		return 0;
	member->hurried = false;
	u64 deadline = bpf_ktime_get_ns() + 100000;
	bpf_loop(1 << 16, wait_step, &deadline, 0);
	u64 waiting = bpf_ringbuf_query(&ring, RING_AVAILABLE);
	if (waiting > ring_size / 2) {
		__sync_fetch_and_add(&pauses, 1);
		bpf_send_signal(SIGSTOP);
		tell(&member->process, PAUSED, 0, 0);
	}
	return 0;
}

// enrol lists a thread under the numbers by which others can name it.
static __always_inline void enrol(struct member *member, struct task_struct *task)
{
	member->at_home = name_at((u64)BPF_CORE_READ(task, thread_pid), home.pid_level);
	member->own = own_name(task);
	if (!member->process.pid)
		member->process.pid = member->at_home.number;
	if (bpf_map_update_elem(&tasks, &member->at_home, &member->process, 0) ||
	    (member->own.namespace != home.pids && bpf_map_update_elem(&tasks, &member->own, &member->process, 0)))
		lose(member->process.tree);
}

SEC("tp_btf/task_newtask")
int on_fork(u64 *context)
{
	struct member *parent = current_member();
	if (!parent || !parent->process.pid)
		return 0;
	struct task_struct *task = (void *)context[0];
	struct member *child = bpf_task_storage_get(&members, task, 0, STORAGE_CREATE);
	if (!child)
		return lose(parent->process.tree), 0;
	bool thread = context[1] & CLONE_THREAD;
	child->process.tree = parent->process.tree;
	child->process.pid = thread ? parent->process.pid : 0;
	child->creds = creds_of(task);
	enrol(child, task);
	if (!thread)
		hurry(parent, tell(&child->process, FORK, 0, parent->process.pid));
	return 0;
}

static long block_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct transfer *x = &s->transfer;
	u64 len = x->left < PATH_MAX ? x->left : PATH_MAX;
	if (!len || !put_bytes(s, DATA, x->pointer, len, USER))
		return s->size = 0, STOP;
	submit(s);
	x->pointer += len;
	x->left -= len;
	return GO_ON;
}

// submit_block sends a new program's arguments or variables, and says whether that was all of them.
__noinline int submit_block(struct scratch *s, enum kind kind, u64 start, u64 end)
{
	if (!s)
		return false;
	struct scratch *context = s;
	s->header.kind = kind;
	s->transfer.pointer = start;
	s->transfer.left = end - start;
	bpf_loop(ARGUMENTS_MAX / PATH_MAX, block_step, &context, 0);
	return !s->transfer.left;
}

// on_prepare runs while the old program's memory is still there. Kernels before
// 6.10 lack the tracepoint.
SEC("tp_btf/sched_prepare_exec")
int on_prepare(u64 *context)
{
	struct linux_binprm *program = (void *)context[1];
	struct member *member = program->filename != program->interp ? current_member() : 0;
	struct scratch *s = scratch_for(FOR_PREPARE);
	if (!member || !s)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
	begin(s, member, NAMED);
	s->header.pid = name_at((u64)BPF_CORE_READ(task, group_leader, thread_pid), home.pid_level).number;
	load_plan(s, slot_of(task, regs));
	read_args(s->header.args, regs, is_compat(s));
	if (put_string(s, DATA, word(s, arg(s, s->plan.argv), 0), USER) >= 0)
		submit(s);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = current_member();
	if (!member)
		return 0;
	struct scratch *s = scratch_for(FOR_EXEC);
	if (!s)
		return lose(member->process.tree), 0;
	if (!member->process.pid) {
		enrol(member, task);
		tell(&member->process, FORK, 0, 0);
	}
	begin(s, member, EXEC);
	struct mm_struct *mm = task->mm;
	bool whole = submit_block(s, ARGUMENTS, mm->arg_start, mm->arg_end);
	submit_block(s, VARIABLES, mm->env_start, mm->env_end);

	struct linux_binprm *program = (void *)context[2];
	u64 name = (u64)BPF_CORE_READ(program, filename), image = (u64)BPF_CORE_READ(program, file);
	bool script = name != (u64)BPF_CORE_READ(program, interp);
	s->header.kind = EXEC;
	s->header.result = 0;
	s->header.marks = (whole ? 0 : CUT) | (script ? SCRIPT : 0);
	s->resolve = s->plan.action = 0;
	s->file = script ? 0 : image;
	put_operand(s, AT_FDCWD, name, KERNEL, true);
	put_cwd(s);
	if (s->header.marks & SCRIPT) {
		end_field(s, begin_field(s), OPERAND, 0);
		put_file(s, image);
	}
	put_creds(s);
	submit(s);
	hurry(member, s->hurried);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = current_member();
	if (!member || !member->process.pid)
		return 0;
	// A filter that kills one thread of several lets it never return from the call.
	if (task->seccomp.mode == SECCOMP_MODE_DEAD && !member->killed) {
		u64 slot = slot_of(task, (struct pt_regs *)bpf_task_pt_regs(task));
		barrier_var(slot);
		if (slot < SLOTS && plans[slot].action != IGNORE && plans[slot].action < WRITE)
			tell(&member->process, BLIND, THREAD_KILLED, slot);
	}
	struct signal_struct *group = task->signal;
	if (!group->live.counter)
		tell(&member->process, EXIT, group->flags & SIGNAL_GROUP_EXIT ? group->group_exit_code : task->exit_code, 0);
	bpf_map_delete_elem(&tasks, &member->at_home);
	if (member->own.namespace != home.pids)
		bpf_map_delete_elem(&tasks, &member->own);
	return 0;
}

// on_state learns how a connect ends. It runs in whatever task the reply interrupts.
SEC("tp_btf/inet_sock_set_state")
int on_state(u64 *context)
{
	u64 key = context[0];
	int was = context[1], is = context[2];
	if (is == TCP_SYN_SENT) {
		struct member *member = current_member();
		struct sock *sock = (void *)context[0];
		if (!member)
			return 0;
		struct talk talk = {.id = sock->sk_socket->file->f_inode->i_ino, .process = member->process};
		if (bpf_map_update_elem(&talks, &key, &talk, 0))
			tell(&member->process, BLIND, UNREAD_TRAFFIC, 0);
		return 0;
	}
	struct talk *talk = was == TCP_SYN_SENT || is == TCP_CLOSE ? bpf_map_lookup_elem(&talks, &key) : 0;
	if (!talk)
		return 0;
	int error = ((struct sock *)context[0])->sk_err;
	if (was == TCP_SYN_SENT && (is != TCP_CLOSE || error))
		tell(&talk->process, SETTLED, is == TCP_CLOSE ? error : 0, talk->id);
	if (is == TCP_CLOSE) {
		tell(&talk->process, CLOSED, 0, talk->id);
		bpf_map_delete_elem(&talks, &key);
	}
	return 0;
}

// on_send sees a connected socket's datagrams, whichever call sends them.
SEC("tp_btf/sock_send_length")
int on_send(u64 *context)
{
	struct sock *sock = (void *)context[0];
	if (sock->sk_type != SOCK_DGRAM || !is_inet(sock->__sk_common.skc_family) || sock->__sk_common.skc_state != TCP_ESTABLISHED)
		return 0;
	struct member *member = current_member();
	u64 id = sock->sk_socket->file->f_inode->i_ino;
	if (!member || (member->datagram_socket == id && member->datagram_connects == datagram_connects))
		return 0;
	member->datagram_socket = id;
	member->datagram_connects = datagram_connects;
	struct {
		struct header header;
		u32 unused;
		struct field field;
		struct socket_facts facts;
	} record = {
		.header = {.tree = member->process.tree, .pid = member->process.pid, .kind = DATAGRAM},
		.field = {.tag = SOCKET, .len = sizeof(record.facts)},
	};
	read_socket(&record.facts, (u64)BPF_CORE_READ(sock, sk_socket, sk));
	hurry(member, emit(&record.header, sizeof(record)));
	return 0;
}

struct sample samples[4];

// bucket_of follows a hash chain back to its head, which unlike a link of the
// chain is not pointed at by what lies after it.
static __always_inline u64 bucket_of(u64 dentry)
{
	u64 link = (u64)READ(dentry, dentry, d_hash.pprev);
	for (int i = 0; i < 16; i++) {
		u64 before = (u64)READ(hlist_bl_node, link, pprev), back = 0;
		bpf_probe_read_kernel(&back, sizeof(back), (void *)before);
		if ((back & ~1) != link)
			break;
		link = before;
	}
	return link;
}

static long sample_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct walk *w = &s->walk;
	struct dentry_head head;
	u64 dentry = w->at.dentry;
	read_head(&head, dentry);
	bpf_probe_read_kernel_str(s->text, NAME_MAX, head.name);
	w->at.dentry = (u64)READ(dentry, dentry, d_parent);
	w->position = 0;
	hash_name(s);
	bool agrees = w->hash == head.hash && w->len == head.len && head.inode == (u64)READ(dentry, dentry, d_inode);
	samples[i & 3] = (struct sample){bucket_of(dentry), head.hash, agrees};
	return GO_ON;
}

// calibrate is run once by the recorder, with a descriptor four names deep in /proc.
SEC("raw_tp")
int calibrate(u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *s = scratch_for(FOR_CALL);
	if (!s)
		return false;
	read_spot(&home.root, (void *)BPF_CORE_READ(task, fs) + OFFSET(fs_struct, root));
	home.mounts = (u64)READ(mount, home.root.mount, mnt_ns);
	home.users = (u64)task->cred->user_ns;
	home.pids = own_name(task).namespace;
	home.pid_level = task->thread_pid->level;

	read_spot(&s->walk.at, (void *)file_at(task, context[0]) + OFFSET(file, f_path));
	struct scratch *loop = s;
	bpf_loop(sizeof(samples) / sizeof(samples[0]), sample_step, &loop, 0);
	return (READ(mount, s->walk.at.mount, mnt_mountpoint, d_flags) & MAYBE_MOUNTED) != 0;
}

// Types reach the Go side only if something here has them.
const struct wire {
	struct header header;
	struct field field;
	struct filesystem filesystem;
	struct inode_facts inode_facts;
	struct socket_facts socket_facts;
	enum kind kind;
	enum mark mark;
	enum blindness blindness;
	enum tag tag;
	enum climb_end climb_end;
	enum walk_end walk_end;
	enum slot slot;
	enum action action;
	enum request_part request_part;
} *wire;
