// Takes processes that are already running into a tree. These programs are loaded
// once for each target, with maps of their own, and share the others with the monitor.
#pragma once

#include "process.h"

enum { ANCESTORS_MAX = 1 << 12, HANDED_MAX = 1 << 10 };

struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct target);
} targets SEC(".maps");

// roots holds the target's pid, and those of descendants whose parents ended while acrec attached.
struct {
	__uint(type, MAP_HASH);
	__uint(map_flags, NO_PREALLOC);
	__uint(max_entries, 1 << 15);
	__type(key, u32);
	__type(value, u8);
} roots SEC(".maps");

static __always_inline struct target *the_target(void)
{
	return bpf_map_lookup_elem(&targets, &(u32){0});
}

// pid_of gives the recorder's number for a task's process, or 0 if it has none.
__noinline u32 pid_of(u64 task)
{
	u64 pid = READ(task_struct, READ(task_struct, task, group_leader), thread_pid), upid = upid_at(pid, recorder.pid_level);
	bool visible = READ(pid, pid, level) >= recorder.pid_level && READ(upid, upid, ns) == recorder.pids;
	return visible ? READ(upid, upid, nr) : 0;
}

struct search {
	u64 at, other;
	bool found;
};

static long ancestor_step(u32 i, struct search *search)
{
	u32 pid = pid_of(search->at);
	search->at = READ(task_struct, search->at, real_parent);
	search->found = bpf_map_lookup_elem(&roots, &pid);
	return search->found || !pid ? STOP : GO_ON;
}

// cgroup_step compares one byte of a cgroup's name with the target's, and at its end goes on to the parent.
static long cgroup_step(u32 i, struct search *search)
{
	struct target *target = the_target();
	if (!target || (u8)peek(search->other) != target->cgroup[i % PATH_MAX])
		return STOP;
	if ((u8)peek(search->other++))
		return GO_ON;
	search->at = READ(cgroup, search->at, self.parent);
	search->other = READ(kernfs_node, READ(cgroup, search->at, kn), name);
	search->found = search->at == recorder.cgroups;
	return search->found ? STOP : GO_ON;
}

static long level_step(u32 i, struct search *search)
{
	search->at = READ(cgroup, search->at, self.parent);
	return GO_ON;
}

// belongs says whether a task is the target's. A cgroup is known by its path, as each start of a unit makes it anew.
__noinline int belongs(u64 task)
{
	struct target *target = the_target();
	struct search search = {.at = task};
	if (!target)
		return false;
	if (!target->depth) {
		bpf_loop(ANCESTORS_MAX, ancestor_step, &search, 0);
		return search.found;
	}
	search.at = READ(css_set, READ(task_struct, task, cgroups), dfl_cgrp);
	s32 below = READ(cgroup, search.at, level) - READ(cgroup, recorder.cgroups, level) - target->depth;
	if (below < 0)
		return false;
	bpf_loop(below, level_step, &search, 0);
	search.other = READ(kernfs_node, READ(cgroup, search.at, kn), name);
	bpf_loop(PATH_MAX, cgroup_step, &search, 0);
	return search.found;
}

// runs_parents_program is true of a process that was forked, and has run nothing of its own.
__noinline int runs_parents_program(u64 task)
{
	u64 leader = READ(task_struct, task, group_leader);
	return READ(task_struct, leader, flags) & PF_FORKNOEXEC && program_of(task) == program_of(READ(task_struct, task, real_parent));
}

// is_launcher recognises the process in which systemd sets up a unit's command. Like
// acrec's own stub, it is recorded from its exec on.
static __always_inline bool is_launcher(u64 task)
{
	return pid_of(READ(task_struct, task, real_parent)) == 1 && (runs_parents_program(task) || runs_executor(task));
}

static __always_inline u64 membership_of(struct task_struct *task, struct target *target)
{
	struct member *member = bpf_task_storage_get(&members, task, 0, 0);
	return member ? membership_in(&member->process, target->tree) : 0;
}

// is_taken says whether a task is in the target's tree, or will be from its exec.
static __always_inline bool is_taken(struct task_struct *task, struct target *target)
{
	struct process *next = bpf_task_storage_get(&awaited, task, 0, 0);
	return membership_of(task, target) || (next && membership_in(next, target->tree));
}

static __always_inline void add_launcher(struct task_struct *task, struct target *target)
{
	struct member *member = bpf_task_storage_get(&members, task, 0, STORAGE_CREATE);
	struct process *next = bpf_task_storage_get(&awaited, task, 0, STORAGE_CREATE);
	if (!member || !next) {
		count_loss(target->tree << ID_SHIFT);
		return;
	}
	note_creds(member, address_of(task));
	member->launch = LAUNCHING;
	join(next, target->tree << ID_SHIFT);
}

// begin_found begins a record for one tree alone.
static __always_inline struct scratch *begin_found(u64 membership, u32 pid, enum scratch_user user, enum kind kind)
{
	struct scratch *s = scratch_for(user);
	if (s) {
		s->process = (struct process){.pid = pid, .memberships = {membership}};
		s->header = (struct header){.pid = pid, .kind = kind, .marks = membership & FOREIGN ? WITHHELD : 0};
		s->size = 0;
	}
	return s;
}

static __always_inline int put_path(struct scratch *s, u64 path)
{
	put_flag(s, OPERAND);
	read_location(&s->walk.at, path);
	return put_place(s, s->walk.at.mount, s->walk.at.dentry);
}

// list writes the record to an iterator's output, and says whether there was room. If not, the kernel comes back to the same task.
static __always_inline bool list(struct bpf_iter_meta *meta, struct scratch *s)
{
	u64 size = s->size;
	if (size > RECORD_MAX) {
		s->header.marks |= OVERFLOW;
		size = 0;
	}
	s->header.size = size;
	return !bpf_seq_write(meta->seq, &s->header, sizeof(s->header) + size);
}

__noinline int has_room(struct process *process)
{
	if (process)
		EACH_LEVEL(i)
			if (!is_live(process->memberships[i]))
				return true;
	return false;
}

// adopt makes a member of each of the target's threads, and lists it. It is run until it finds none.
SEC("iter/task")
int adopt(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct target *target = the_target();
	if (!task || !target)
		return 0;
	u64 address = address_of(task);
	if (task->flags & PF_EXITING || !program_of(address) || !belongs(address))
		return 0;
	if (is_taken(task, target))
		return 0;
	if (target->depth && is_launcher(address))
		return add_launcher(task, target), 0;

	u64 membership = target->tree << ID_SHIFT;
	struct member *member = bpf_task_storage_get(&members, task, 0, STORAGE_CREATE);
	if (!member || !has_room(&member->process))
		return count_loss(membership), 0;
	note_creds(member, address);
	member->adopted = true;
	membership |= foreign_bit(membership, &member->creds);
	struct scratch *s = begin_found(membership, pid_of(address), FOR_CALL, FOUND);
	if (!s)
		return 0;
	s->header.args[0] = pid_of(READ(task_struct, address, real_parent));
	s->header.args[1] = number_at(address, recorder.pid_level);
	s->header.args[2] = READ(task_struct, READ(task_struct, address, group_leader), start_time);
	s->header.args[3] = runs_parents_program(address);
	put_path(s, path_of(program_of(address)));
	put_path(s, READ(task_struct, address, fs) + OFFSET(fs_struct, pwd));
	if (!list(context->meta, s) || !enter_tree(member, membership, address, s->header.pid))
		return 0;
	note_creds(member, address);
	if (READ(task_struct, address, flags) & PF_EXITING) // on_exit may have come and gone
		end_task(member, task);
	return 0;
}

static long orphan_step(u32 i, struct search *search)
{
	search->at = READ(list_head, search->at, next);
	u32 pid = search->at == search->other ? 0 : pid_of(search->at - OFFSET(task_struct, sibling));
	struct target *target = the_target();
	if (pid && target && bpf_map_update_elem(&roots, &pid, &(u8){0}, 0))
		count_loss(target->tree << ID_SHIFT);
	return pid ? GO_ON : STOP;
}

// on_orphaning is attached only while adopt runs. A thread that ends hands its children
// to a stranger, and one that was not adopted yet may have forked behind adopt's back.
SEC("raw_tp/sched_process_exit")
int on_orphaning(void *context)
{
	u64 task = bpf_get_current_task(), children = task + OFFSET(task_struct, children);
	struct target *target = the_target();
	if (!target || !belongs(task))
		return 0;
	if (!target->depth)
		bpf_loop(1 << 15, orphan_step, &(struct search){children, children}, 0);
	if (!is_taken(bpf_get_current_task_btf(), target))
		__sync_fetch_and_add(&target->missed, 1);
	return 0;
}

// put_open_file says whether a file is worth a record.
__noinline int put_open_file(struct scratch *s, u64 file)
{
	if (!s || !file)
		return false;
	u64 sock = sock_of(file);
	s->header.args[0] = READ(file, file, f_flags);
	if (!sock)
		return put_path(s, path_of(file)), true;
	bool listens = READ(sock_common, sock, skc_state) == TCP_LISTEN;
	s->header.args[1] = listens;
	put_socket(s, sock);
	if (READ(sock_common, sock, skc_family) != AF_UNIX || !HAS(unix_sock, addr))
		return true;
	u64 peer = READ(unix_sock, sock, peer), named = peer ?: sock, name = READ(unix_sock, named, addr);
	s->header.args[1] = !peer;
	if (READ(unix_sock, named, path.dentry))
		put_path(s, named + OFFSET(unix_sock, path));
	if (name)
		put_bytes(s, ADDRESS, name + OFFSET(unix_address, name), READ(unix_address, name, len), KERNEL);
	return name != 0;
}

SEC("iter/task_file")
int list_files(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;
	struct target *target = the_target();
	if (!task || !file || !target)
		return 0;
	u64 membership = membership_of(task, target);
	struct scratch *s = membership ? begin_found(membership, pid_of(address_of(task)), FOR_CALL, OPEN_FILE) : 0;
	if (s && put_open_file(s, address_of(file)))
		list(context->meta, s);
	return 0;
}

// The programs below follow a unit.

static __always_inline int enter_unit(struct task_struct *task, bool forked)
{
	struct target *target = the_target();
	u64 address = address_of(task);
	if (!target || !belongs(address) || is_taken(task, target))
		return 0;
	if (is_launcher(address))
		add_launcher(task, target);
	else if (!forked || !belongs(bpf_get_current_task())) // else adopt is on its way, or a launcher made a helper
		emit_header_to(target->tree << ID_SHIFT, pid_of(address), JOINED, 0, 0);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_move(u64 *context)
{
	return enter_unit((void *)context[2], false);
}

SEC("tp_btf/task_newtask")
int on_spawn(u64 *context)
{
	return enter_unit((void *)context[0], true);
}

static long handed_step(u32 fd, struct scratch **context)
{
	struct scratch *s = *context;
	s->size = 0;
	if (put_open_file(s, file_at(bpf_get_current_task(), fd)))
		submit(s);
	return GO_ON;
}

// on_launch runs after on_exec, and reports what systemd opened for the command.
SEC("raw_tp/sched_process_exec")
int on_launch(void *context)
{
	struct member *member = current_member();
	struct target *target = the_target();
	u64 membership = member && target && member->launch == LAUNCHED ? membership_in(&member->process, target->tree) : 0;
	struct scratch *s = membership ? begin_found(membership, member->process.pid, FOR_EXEC, OPEN_FILE) : 0;
	if (s)
		LOOP(handed, s, HANDED_MAX);
	return 0;
}
