// The tail-called program that adds a record's paths, and sends it.
#pragma once

#include "walk.h"

// start_walk puts walk.at where a path starts, and notes that folder if the path
// is relative. It fails for a descriptor that is not open.
__noinline int start_walk(struct scratch *s, int dir, int absolute)
{
	if (!s)
		return false;
	struct walk *w = &s->walk;
	struct fs_struct *fs = bpf_get_current_task_btf()->fs;
	bool in_root = s->resolve & RESOLVE_IN_ROOT;
	w->at = w->root = (struct location){MOUNT_OF(number(s, fs->root.mnt)), number(s, fs->root.dentry)};
	if (absolute && !in_root)
		return true;
	if (dir == AT_FDCWD) {
		w->at = (struct location){MOUNT_OF(number(s, fs->pwd.mnt)), number(s, fs->pwd.dentry)};
	} else {
		u64 file = file_at(bpf_get_current_task(), dir);
		if (!file)
			return false;
		read_location(&w->at, path_of(file));
	}
	s->base = (struct base){w->at, w->root};
	if (in_root)
		w->root = w->at;
	return true;
}

// trim_step drops a final slash, which makes most calls follow a link, but not rename.
static long trim_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	char *last = text_at(s, PATH_MAX + s->walk.len - 1 - i);
	if (i + 1 >= s->walk.len || *last != '/')
		return STOP;
	*last = 0;
	return GO_ON;
}

// put_text adds a path's text and starts its walk. A null path means dir itself.
__noinline int put_text(struct scratch *s, int dir, u64 text, enum space space, int walks)
{
	if (!s)
		return false;
	u64 start = s->size + sizeof(struct field);
	int len = text ? put_string(s, OPERAND, text, space) : (put_flag(s, OPERAND), 0);
	barrier_var(start);
	if (start > RECORD_MAX || len < 0)
		return false;
	s->walk.len = len &= PATH_MAX - 1;
	if (walks) {
		bpf_probe_read_kernel(s->text + PATH_MAX, len, s->record + start);
		s->text[PATH_MAX + len] = 0;
	}
	return start_walk(s, dir, len && s->record[start] == '/');
}

static __always_inline int put_base(struct scratch *s)
{
	struct base *b = &s->base;
	u64 size = s->size;
	if (!b->at.dentry)
		return 0;
	bool has_hosts_root = b->root.dentry == recorder.root.dentry && b->root.mount == recorder.root.mount;
	if (!b->on_host || !has_hosts_root || size > RECORD_MAX)
		return put_names(s, BASE, b->at.mount, b->at.dentry, &b->root);
	*(struct field *)(s->record + size) = (struct field){BASE_ON_HOST, 0, sizeof(u16)};
	*(u16 *)(s->record + size + sizeof(struct field)) = b->on_host;
	s->size = size + sizeof(struct field) + sizeof(u16);
	return 0;
}

__noinline int put_operand(struct scratch *s, struct operand *o)
{
	if (!s || !o)
		return 0;
	s->base.at.dentry = 0;
	bool started = o->bare ? (put_flag(s, OPERAND), false) : put_text(s, o->dir, o->text, o->space, !o->path);
	if (o->path) {
		read_location(&s->walk.at, o->path);
		put_place(s, s->walk.at.mount, s->walk.at.dentry);
	} else if (started) {
		if (s->plan.action == RENAME)
			LOOP(trim, s, PATH_MAX);
		put_walk(s, o->follow);
	}
	return put_base(s);
}

// Paths are walked after the call, so a rename's are wrong if they lead through
// the very names that it changed.
static long moved_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	u64 dentry = s->walk.passed[i % PASSED_MAX];
	bool renamed = dentry && (dentry == s->walk.ends[0] || dentry == s->walk.ends[1]);
	if (i < PASSED_MAX && !renamed)
		return GO_ON;
	s->header.marks |= PATHS_MOVED;
	return STOP;
}

SEC("raw_tp")
int resolve(void *context)
{
	struct scratch *s = callers_scratch();
	// A program with no tail call is given one stack for each CPU, which will
	// not do for one that several programs call. This one goes nowhere.
	if (!s)
		return bpf_tail_call(context, &tail_programs, TAIL_PROGRAMS), 0;
	s->walk.passes = 0;
	put_operand(s, &s->operands[0]);
	s->walk.ends[0] = s->walk.child;
	if (s->operand_count > 1)
		put_operand(s, &s->operands[1]);
	s->walk.ends[1] = s->walk.child;
	if (s->operand_count > 2)
		put_operand(s, &s->operands[2]);
	if (s->plan.action == RENAME)
		LOOP(moved, s, s->walk.passes);
	submit(s);
	return 0;
}
