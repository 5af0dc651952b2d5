// Reports the files that a call names.
#pragma once

#include "walk.h"

#if defined(__TARGET_ARCH_arm64)
#define O_NOFOLLOW 0x8000
#else
#define O_NOFOLLOW 0x20000
#endif

enum { AT_SYMLINK_NOFOLLOW = 0x100, AT_SYMLINK_FOLLOW = 0x400, O_CREAT_EXCL = 0xc0 };

// follows is calls.Call.Follows.
static __always_inline bool follows(enum follow rule, u64 flags)
{
	switch (rule) {
	case UNLESS_FLAGGED:
		return !(flags & AT_SYMLINK_NOFOLLOW);
	case IF_FLAGGED:
		return flags & AT_SYMLINK_FOLLOW;
	case AS_OPEN:
		return !(flags & O_NOFOLLOW) && (flags & O_CREAT_EXCL) != O_CREAT_EXCL;
	default:
		return rule == ALWAYS;
	}
}

__noinline int put_file(struct scratch *s, u64 file)
{
	struct spot spot;
	read_spot(&spot, (void *)file + OFFSET(file, f_path));
	return put_place(s, spot.mount, spot.dentry);
}

// start_walk puts walk.at where a path starts, and adds that folder if the path
// is relative. It fails for a descriptor that is not open.
__noinline int start_walk(struct scratch *s, int dir, int absolute)
{
	if (!s)
		return false;
	struct walk *w = &s->walk;
	struct fs_struct *fs = bpf_get_current_task_btf()->fs;
	bool in_root = s->resolve & RESOLVE_IN_ROOT;
	w->root = (struct spot){MOUNT_OF(number(s, fs->root.mnt)), (u64)fs->root.dentry};
	if (absolute && !in_root) {
		w->at = w->root;
		return true;
	}
	if (dir == AT_FDCWD) {
		w->at = (struct spot){MOUNT_OF(number(s, fs->pwd.mnt)), (u64)fs->pwd.dentry};
	} else {
		u64 file = file_at(bpf_get_current_task_btf(), dir);
		if (!file)
			return false;
		read_spot(&w->at, (void *)file + OFFSET(file, f_path));
	}
	put_names(s, BASE, w->at, w->root);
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

// put_operand adds a path and where it led: to scratch.file if that is set, and
// otherwise wherever a walk does. A null path means dir itself.
__noinline int put_operand(struct scratch *s, int dir, u64 text, enum space space, int follow)
{
	if (!s)
		return 0;
	u64 start = s->size + sizeof(struct field), file = s->file;
	int len = 0;
	s->file = 0;
	if (text)
		len = put_string(s, OPERAND, text, space);
	else
		end_field(s, begin_field(s), OPERAND, 0);
	barrier_var(start);
	if (start > RECORD_MAX)
		return 0;
	bool started = len >= 0 && start_walk(s, dir, len && s->record[start] == '/');
	if (file)
		return put_file(s, file);
	if (!started)
		return 0;
	len &= PATH_MAX - 1;
	bpf_probe_read_kernel(s->text + PATH_MAX, len, s->record + start);
	s->text[PATH_MAX + len] = 0;
	struct scratch *context = s;
	s->walk.len = len;
	if (s->plan.action == RENAME)
		bpf_loop(PATH_MAX, trim_step, &context, 0);
	return put_walk(s, follow);
}

__noinline int put_planned(struct scratch *s, u32 n)
{
	if (!s || n > 1 || !s->plan.follows[n])
		return 0;
	int dir = s->plan.dirs[n] ? arg(s, s->plan.dirs[n]) : AT_FDCWD;
	return put_operand(s, dir, arg(s, s->plan.texts[n]), s->space, follows(s->plan.follows[n], s->flags));
}

static long tangle_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	u64 dentry = s->walk.passed[i % PASSED_MAX];
	if (i < PASSED_MAX && (!dentry || (dentry != s->walk.ends[0] && dentry != s->walk.ends[1])))
		return GO_ON;
	s->header.marks |= TANGLED;
	return STOP;
}

// put_pair adds two paths. They are walked after the call, so it marks a rename
// whose paths lead through the very names that it changed.
__noinline int put_pair(struct scratch *s)
{
	if (!s)
		return 0;
	struct scratch *context = s;
	s->walk.passes = 0;
	put_planned(s, 0);
	s->walk.ends[0] = s->walk.child;
	put_planned(s, 1);
	s->walk.ends[1] = s->walk.child;
	if (s->plan.action == RENAME)
		bpf_loop(s->walk.passes, tangle_step, &context, 0);
	return 0;
}
