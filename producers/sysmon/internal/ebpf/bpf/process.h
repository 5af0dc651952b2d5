// Follows the tree: its forks, execs and exits.
#pragma once

#include "place.h"
#include "syscall.h"
#include "throttle.h"

__noinline int unlist_task(u64 namespace, u64 number)
{
	struct task_name name = {namespace, number};
	struct process *listed = bpf_map_lookup_elem(&tasks, &name);
	if (listed)
		delete_entry(&tasks, &name, &usage_of(listed)->tasks);
	return 0;
}

static __always_inline bool list_task(struct member *member, struct task_name *name)
{
	return add_entry(&tasks, name, &member->process, &usage_of(&member->process)->tasks, TASKS_MAX) ||
	       !bpf_map_update_elem(&tasks, name, &member->process, IF_PRESENT);
}

static __always_inline void unregister_task(struct member *member)
{
	unlist_task(member->in_recorder.namespace, member->in_recorder.number);
	if (member->own.namespace != recorder.pids)
		unlist_task(member->own.namespace, member->own.number);
}

// register_task lists a thread under the numbers by which others can name it, or lists it anew.
static __always_inline void register_task(struct member *member, u64 task)
{
	if (!member->in_recorder.number) {
		member->in_recorder = (struct task_name){recorder.pids, number_at(task, recorder.pid_level)};
		name_task(&member->own, task);
	}
	if (!list_task(member, &member->in_recorder) || (member->own.namespace != recorder.pids && !list_task(member, &member->own)))
		count_losses(&member->process);
}

// enter_tree adds a thread to a tree, and says whether there was room. The thread stays in any others.
static __always_inline bool enter_tree(struct member *member, u64 membership, u64 task, u32 pid)
{
	struct tree *tree = tree_of(membership);
	if (tree && !is_watched(&member->process)) {
		unregister_task(member);
		member->in_recorder.number = member->in_exec = 0;
		member->process.pid = pid;
		member->process.payer = tree->uid;
	}
	if (!tree || !join(&member->process, membership))
		return false;
	register_task(member, task);
	return true;
}

// end_task reports the end of a process if this was its last thread.
static __always_inline void end_task(struct member *member, struct task_struct *task)
{
	struct signal_struct *group = task->signal;
	if (!group->live.counter) {
		emit_header(&member->process, EXIT, group->flags & SIGNAL_GROUP_EXIT ? group->group_exit_code : task->exit_code, 0);
		bpf_map_delete_elem(&paused, &member->process.pid);
	}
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
	struct member *parent = watched_member();
	if (!parent)
		return 0;
	struct task_struct *task = (void *)context[0];
	struct member *child = bpf_task_storage_get(&members, task, 0, STORAGE_CREATE);
	if (!child)
		return count_losses(&parent->process);
	bool thread = context[1] & CLONE_THREAD;
	u64 address = address_of(task);
	child->process = parent->process;
	if (!thread)
		child->process.pid = number_at(address, recorder.pid_level);
	note_creds(child, address);
	register_task(child, address);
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
	s->header.pid = number_at(READ(task_struct, bpf_get_current_task(), group_leader), recorder.pid_level);
	load_plan(s, current_slot());
	enter_call(s, bpf_get_current_task_btf(), (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	if (put_string(s, DATA, word(s, arg(s, s->plan.argv), 0), USER) < 0)
		return 0;
	struct process *next = bpf_task_storage_get(&awaited, bpf_get_current_task_btf(), 0, 0);
	if (next)
		EACH_LEVEL(i)
			if (next->memberships[i])
				join(&s->process, next->memberships[i]);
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

// begin_tree makes the task the first process of a tree. Its exec is judged by the credentials that it had before.
__noinline int begin_tree(u64 membership)
{
	struct member *member = current_member();
	if (!member || !membership)
		return 0;
	u64 task = bpf_get_current_task();
	membership |= foreign_bit(membership, &member->creds);
	if (enter_tree(member, membership, task, number_at(task, recorder.pid_level)))
		emit_header_to(membership, member->process.pid, FORK, 0, 0);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(u64 *context)
{
	struct member *member = current_member();
	if (!member)
		return 0;
	u64 task = context[0], program = context[2], mm = READ(task_struct, task, mm);
	struct process *next = bpf_task_storage_get(&awaited, bpf_get_current_task_btf(), 0, 0);
	if (member->launch == LAUNCHED)
		member->launch = 0;
	if (next && !(member->launch && runs_executor(task))) {
		member->launch = member->launch ? LAUNCHED : 0;
		EACH_LEVEL(i)
			begin_tree(next->memberships[i]);
		bpf_task_storage_delete(&awaited, bpf_get_current_task_btf());
	}
	if (!is_watched(&member->process))
		return 0;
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
	put_creds(s, member); // what the exec has gained marks the records after this one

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
