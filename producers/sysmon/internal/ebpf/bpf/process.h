// Follows the tree: its forks, execs and exits.
#pragma once

#include "place.h"
#include "syscall.h"

// register_task lists a thread under the numbers by which others can name it.
static __always_inline void register_task(struct member *member, u64 task)
{
	member->in_recorder = (struct task_name){recorder.pids, number_at(task, recorder.pid_level)};
	name_task(&member->own, task);
	if (!member->process.pid)
		member->process.pid = member->in_recorder.number;
	if (bpf_map_update_elem(&tasks, &member->in_recorder, &member->process, 0) ||
	    (member->own.namespace != recorder.pids && bpf_map_update_elem(&tasks, &member->own, &member->process, 0)))
		count_loss(member->process.tree);
}

static __always_inline void unregister_task(struct member *member)
{
	bpf_map_delete_elem(&tasks, &member->in_recorder);
	if (member->own.namespace != recorder.pids)
		bpf_map_delete_elem(&tasks, &member->own);
}

// end_task reports the end of a process if this was its last thread.
static __always_inline void end_task(struct member *member, struct task_struct *task)
{
	struct signal_struct *group = task->signal;
	if (!group->live.counter)
		emit_header(&member->process, EXIT, group->flags & SIGNAL_GROUP_EXIT ? group->group_exit_code : task->exit_code, 0);
	unregister_task(member);
}

static __always_inline u64 program_of(u64 task)
{
	return READ(mm_struct, READ(task_struct, task, mm), exe_file);
}

// runs_executor recognises the program in which systemd 255 and later set a command up. It lies beside systemd's own.
__noinline int runs_executor(u64 task)
{
	const u64 systemd = 0x2d646d6574737973, executor = 0x726f747563657865; // "systemd-", "executor"
	u64 dentry = READ(file, program_of(task), f_path.dentry);
	u64 parents = READ(file, program_of(READ(task_struct, task, real_parent)), f_path.dentry);
	struct name name = name_of(dentry);
	bool named = name.len == 2 * sizeof(u64) && peek(name.text) == systemd && peek(name.text + sizeof(u64)) == executor;
	return named && READ(dentry, dentry, d_parent) == READ(dentry, parents, d_parent);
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
		return count_loss(parent->process.tree), 0;
	bool thread = context[1] & CLONE_THREAD;
	child->process.tree = parent->process.tree;
	child->process.pid = thread ? parent->process.pid : 0;
	child->creds = creds_of(task);
	volatile u64 *address = &child->own.number; // to make a number of the pointer
	*address = context[0];
	register_task(child, *address);
	if (!thread)
		emit_header(&child->process, FORK, 0, parent->process.pid);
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
	s->header.kind = kind;
	s->transfer.pointer = start;
	s->transfer.left = end - start;
	LOOP(block, s, ARGUMENTS_MAX / PATH_MAX);
	return !s->transfer.left;
}

static __always_inline bool is_script(u64 program)
{
	return READ(linux_binprm, program, filename) != READ(linux_binprm, program, interp);
}

// on_prepare runs while the old program's memory is still there. Kernels before
// 6.10 lack the tracepoint.
SEC("raw_tp/sched_prepare_exec")
int on_prepare(u64 *context)
{
	struct member *member = current_member();
	struct scratch *s = member && is_script(context[1]) ? begin(member, FOR_PREPARE, NAMED) : 0;
	if (!s)
		return 0;
	s->header.pid = s->header.pid ?: number_at(bpf_get_current_task(), recorder.pid_level);
	load_plan(s, current_slot());
	enter_call(s);
	if (put_string(s, DATA, word(s, arg(s, s->plan.argv), 0), USER) >= 0)
		submit(s);
	return 0;
}

// want_program undoes the name /dev/fd/N/path, which the kernel makes up for an execveat.
static __always_inline void want_program(struct scratch *s, u64 program)
{
	u64 name = READ(linux_binprm, program, filename);
	unsigned long dir = AT_FDCWD;
	if (READ(linux_binprm, program, fdpath)) {
		char digits[12];
		name += sizeof("/dev/fd/") - 1;
		bpf_probe_read_kernel_str(digits, sizeof(digits), (void *)name);
		name += bpf_strtoul(digits, sizeof(digits), 10, &dir);
		name += (u8)peek(name) == '/';
	}
	want_path(s, dir, name, KERNEL, true);
}

// check_syscalls_seen checks that on_call saw the last exec return. If on_call never ran, a tree would
// seem to touch nothing, and would pass.
static __always_inline void check_syscalls_seen(struct member *member)
{
	if (member->in_exec)
		emit_header(&member->process, GAP, SYSCALLS_SILENT, 0);
}

SEC("raw_tp/sched_process_exec")
int on_exec(u64 *context)
{
	struct member *member = current_member();
	if (!member)
		return 0;
	u64 task = context[0], program = context[2], mm = READ(task_struct, task, mm);
	if (!member->process.pid) {
		if (member->launched && runs_executor(task))
			return 0;
		register_task(member, task);
		emit_header(&member->process, FORK, 0, 0);
	}
	check_syscalls_seen(member);
	member->in_exec = true;
	struct scratch *s = begin(member, FOR_EXEC, EXEC);
	if (!s)
		return 0;
	u8 cut = submit_block(s, ARGUMENTS, READ(mm_struct, mm, arg_start), READ(mm_struct, mm, arg_end)) ? 0 : CUT;
	submit_block(s, VARIABLES, READ(mm_struct, mm, env_start), READ(mm_struct, mm, env_end));
	s->header.kind = EXEC;
	s->header.marks = cut;
	s->header.result = s->plan.action = 0;
	put_creds(s, member);

	// The operands are the file that was asked for, the current folder, and a script's interpreter.
	u64 image = path_of(READ(linux_binprm, program, file));
	want_program(s, program);
	want_cwd(s);
	if (is_script(program))
		want_location(s, image);
	else
		s->operands[0].path = image;
	return tail_call(context, s, RESOLVE);
}

SEC("raw_tp/sched_process_exit")
int on_exit(u64 *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = current_member();
	if (!member || !member->process.pid)
		return 0;
	check_syscalls_seen(member);
	// A filter that kills one thread of several lets it never return from the call.
	if (task->seccomp.mode == SECCOMP_MODE_DEAD && !member->killed)
		emit_header(&member->process, GAP, THREAD_KILLED, current_slot());
	end_task(member, task);
	return 0;
}
