// Resolves a path as the kernel just did, through its cache of directory
// entries. Only an open leaves a file to ask where it led. For any other call
// the recorder would come too late: by then a symlink on the way may be gone,
// and so may the task's whole mount namespace.
#pragma once

#include "place.h"

enum {
	LINKS_MAX = 40,
	// DCACHE_MOUNTED was 0x10000 and became 0x8000. A false match only costs a search.
	MAYBE_MOUNTED = 0x18000,
};

static __always_inline char *text_at(struct scratch *s, u32 position)
{
	return s->text + (position & (2 * PATH_MAX - 1));
}

static __always_inline u64 rotate(u64 x, int bits)
{
	return x << bits | x >> (64 - bits);
}

static __always_inline u64 zero_bytes(u64 word)
{
	return (word - 0x0101010101010101) & ~word & 0x8080808080808080;
}

// hash_step takes eight bytes of a name, which ends at a slash or a NUL, into
// the hash by which the kernel files it.
static long hash_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct walk *w = &s->walk;
	u64 word = *(u64 *)text_at(s, w->position + i * 8), x = w->x, y = w->y;
	u64 ends = zero_bytes(word) | zero_bytes(word ^ 0x2f2f2f2f2f2f2f2f);
	if (!ends) {
		x ^= word;
		y ^= x;
		w->x = rotate(x, 12) + y;
		w->y = rotate(y, 45) * 9;
		return GO_ON;
	}
	const u64 golden = 0x61c8864680b583eb;
	u64 mask = ((ends - 1) & ~ends) >> 7;
	w->hash = (y ^ (x ^ (word & mask)) * golden) * golden >> 32;
	w->len = i * 8 + (mask * 0x0001020304050608 >> 56);
	return STOP;
}

// hash_name measures and hashes the next name, as a child of walk.at.
static __always_inline void hash_name(struct scratch *s)
{
	struct walk *w = &s->walk;
	w->x = 0;
	w->y = HAS(dentry, d_seed) ? READ(dentry, w->at.dentry, d_seed) : w->at.dentry;
	w->len = NAME_MAX + 1;
	LOOP(hash, s, (NAME_MAX + 1) / 8);
}

// compare_step takes eight bytes of a dentry's name, which is stored in whole words.
static long compare_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct walk *w = &s->walk;
	u64 left = w->len - i * 8, differs = peek(w->x + i * 8) ^ *(u64 *)text_at(s, w->position + i * 8);
	w->differs = (left < 8 ? differs << (64 - 8 * left) : differs) != 0;
	return w->differs ? STOP : GO_ON;
}

static long bucket_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct walk *w = &s->walk;
	u64 node = w->cursor = peek(w->cursor) & ~1; // less the bucket's lock
	if (!node)
		return STOP;
	u64 dentry = node - OFFSET(dentry, d_hash);
	struct name name = name_of(dentry);
	if (name.hash != w->hash || name.len != w->len || READ(dentry, dentry, d_parent) != w->at.dentry)
		return GO_ON;
	w->x = name.text;
	bpf_loop((name.len + 7) / 8, compare_step, context, 0);
	if (w->differs)
		return GO_ON;
	w->child = dentry;
	w->inode = READ(dentry, dentry, d_inode);
	return STOP;
}

__noinline int find_child(struct scratch *s)
{
	if (!s)
		return 0;
	struct walk *w = &s->walk;
	w->child = w->inode = 0;
	w->cursor = recorder.buckets + (u64)(w->hash >> recorder.hash_shift) * sizeof(u64);
	LOOP(bucket, s, 1024);
	return 0;
}

static long descend_step(u32 i, struct scratch **context)
{
	struct walk *w = &(*context)->walk;
	u64 mount = w->cursor;
	if (!mount)
		return STOP;
	if (READ(mount, mount, mnt_mountpoint) != w->at.dentry) {
		w->cursor = next_sibling(mount);
		return GO_ON;
	}
	w->at = (struct location){mount, root_of(mount)};
	w->cursor = first_child(mount);
	return GO_ON;
}

// enter moves to a dentry, or to whatever is mounted on it.
__noinline int enter(struct scratch *s, u64 dentry)
{
	if (!s)
		return 0;
	s->walk.at.dentry = dentry;
	if (READ(dentry, dentry, d_flags) & MAYBE_MOUNTED) {
		s->walk.cursor = first_child(s->walk.at.mount);
		LOOP(descend, s, 1 << 17);
	}
	return 0;
}

// go_up takes one step of "..". Leaving a mount does not use the name up.
static __always_inline void go_up(struct scratch *s)
{
	struct walk *w = &s->walk;
	u64 parent = READ(mount, w->at.mount, mnt_parent);
	if (w->at.dentry == w->root.dentry && w->at.mount == w->root.mount) {
		w->position += 2;
	} else if (w->at.dentry != root_of(w->at.mount)) {
		w->position += 2;
		enter(s, READ(dentry, w->at.dentry, d_parent));
	} else if (parent == w->at.mount) {
		w->position += 2;
	} else {
		w->at = (struct location){parent, READ(mount, w->at.mount, mnt_mountpoint)};
	}
}

// splice puts len bytes of scratch.link in the place of the current name.
__noinline int splice(struct scratch *s, u64 len)
{
	if (!s)
		return false;
	struct walk *w = &s->walk;
	u32 end = w->position + w->len, start = (end - len) & (2 * PATH_MAX - 1);
	if (len >= PATH_MAX || len > end)
		return false;
	bpf_probe_read_kernel(s->text + start, len & (PATH_MAX - 1), s->link);
	w->position = start;
	if (s->link[0] == '/')
		w->at = w->root;
	return true;
}

static __always_inline u32 own_uid(void)
{
	return READ(cred, READ(task_struct, bpf_get_current_task(), real_cred), fsuid.val);
}

// is_own_task says whether the current task may surely read a link in another's folder of /proc.
// The kernel gives root the links of a process that is not dumpable.
__noinline int is_own_task(u64 task, u64 link)
{
	if (READ(task_struct, task, group_leader) == READ(task_struct, bpf_get_current_task(), group_leader))
		return true;
	u64 theirs = READ(task_struct, task, real_cred), ours = READ(task_struct, bpf_get_current_task(), real_cred);
	u64 differs = (READ(cred, theirs, euid.val) ^ own_uid()) | (READ(cred, theirs, suid.val) ^ own_uid());
	differs |= READ(cred, theirs, sgid.val) ^ READ(cred, ours, fsgid.val);
	return !differs && READ(inode, link, i_uid.val) == own_uid();
}

// is_open_folder says whether the current task may surely search a folder.
__noinline int is_open_folder(u64 dentry)
{
	enum { SEARCHABLE_BY_ALL = 0011 };
	u64 inode = READ(dentry, dentry, d_inode);
	return (READ(inode, inode, i_mode) & SEARCHABLE_BY_ALL) == SEARCHABLE_BY_ALL || READ(inode, inode, i_uid.val) == own_uid();
}

// follow_proc follows the links of /proc, which have no text or lead past it.
__noinline int follow_proc(struct scratch *s)
{
	if (!s)
		return false;
	struct walk *w = &s->walk;
	u64 inode = w->inode - OFFSET(proc_inode, vfs_inode);
	u64 pid = READ(proc_inode, inode, pid);
	char first = *text_at(s, w->position);
	if (!pid) {
		u64 me = bpf_get_current_task(), info = READ(super_block, READ(inode, w->inode, i_sb), s_fs_info);
		u64 level = READ(pid_namespace, READ(proc_fs_info, info, pid_ns), level);
		u64 ids[] = {number_at(READ(task_struct, me, group_leader), level), number_at(me, level)};
		static const char self[] = "%u", thread_self[] = "%u/task/%u";
		if (first == 's' && w->len == sizeof("self") - 1)
			return splice(s, bpf_snprintf(s->link, 32, self, ids, sizeof(ids[0])) - 1);
		if (first == 't' && w->len == sizeof("thread-self") - 1)
			return splice(s, bpf_snprintf(s->link, 32, thread_self, ids, sizeof(ids)) - 1);
		return false;
	}
	u64 task = READ(pid, pid, tasks[0].first) - OFFSET(task_struct, pid_links), path = 0;
	u64 fs = READ(task_struct, task, fs), name = (u64)first << 8 | w->len;
	if ((peek(READ(dentry, w->at.dentry, d_name.name)) & 0xffffff) == ('f' | 'd' << 8))
		path = path_of(file_at(task, READ(proc_inode, inode, fd)));
	else if (name == ('e' << 8 | 3)) // exe
		path = path_of(READ(mm_struct, READ(task_struct, task, mm), exe_file));
	else if (name == ('c' << 8 | 3)) // cwd
		path = fs + OFFSET(fs_struct, pwd);
	else if (name == ('r' << 8 | 4)) // root
		path = fs + OFFSET(fs_struct, root);
	if ((s64)path >= 0 || (has_many_users && !is_own_task(task, w->inode) && has_owner(&s->process)))
		return false;
	read_location(&w->at, path);
	w->position += w->len;
	return true;
}

// overlay_real_inode finds the symlink that an overlay's symlink stands for. Overlayfs is
// often a module, whose types are not at hand, so the layout is a guess that
// must lead to a symlink of the same name and size.
static __always_inline u64 overlay_real_inode(struct walk *w)
{
	u64 layers = w->inode + bpf_core_type_size(struct inode);
	u64 dentry = peek(layers) ?: peek(peek(layers + 8) + 16); // the upper, or the first lower
	u64 inode = READ(dentry, dentry, d_inode);
	bool same = name_of(dentry).len == w->len && type_of(inode) == S_IFLNK && READ(inode, inode, i_size) == READ(inode, w->inode, i_size);
	return same ? inode : 0;
}

// follow_link fails for a link whose text is not in its inode, as a long one's is not. The call
// may never have come this far, so a link that a tree's owner may not read is left to the reader too.
__noinline int follow_link(struct scratch *s)
{
	if (!s)
		return false;
	struct walk *w = &s->walk;
	u64 magic = READ(super_block, READ(inode, w->inode, i_sb), s_magic);
	if (magic == PROC_MAGIC)
		return follow_proc(s);
	if (has_many_users && w->closed && has_owner(&s->process))
		return false;
	u64 inode = magic == OVERLAY_MAGIC ? overlay_real_inode(w) : w->inode;
	long size = bpf_probe_read_kernel_str(s->link, PATH_MAX, (void *)READ(inode, inode, i_link));
	return size > 1 && splice(s, size - 1);
}

static __always_inline int halt(struct walk *w, u8 why)
{
	w->end = why;
	return STOP;
}

__noinline int take_name(struct scratch *s)
{
	if (!s)
		return STOP;
	struct walk *w = &s->walk;
	char *name = text_at(s, w->position);
	w->inode = 0;
	if (!name[0])
		return halt(w, WHOLE);
	if (name[0] == '/') {
		w->position++;
		return GO_ON;
	}
	hash_name(s);
	if (w->len > NAME_MAX)
		return halt(w, MISSING);
	if (name[0] == '.' && w->len == 1) {
		w->position++;
		return GO_ON;
	}
	if (name[0] == '.' && name[1] == '.' && w->len == 2) {
		go_up(s);
		return GO_ON;
	}
	if (has_many_users && !is_open_folder(w->at.dentry))
		w->closed = true;
	find_child(s);
	if (!w->follow && !*text_at(s, w->position + w->len))
		return halt(w, LAST_NAME);
	w->passed[w->passes++ % PASSED_MAX] = w->child;
	if (!w->inode)
		return halt(w, w->child ? MISSING : UNCACHED);
	if (type_of(w->inode) != S_IFLNK) {
		w->position += w->len;
		return enter(s, w->child), GO_ON;
	}
	if (++w->links > LINKS_MAX)
		return halt(w, MISSING);
	return follow_link(s) ? GO_ON : halt(w, UNREAD_LINK);
}

STEP(take_name)

// put_walk resolves the text at the middle of scratch.text from walk.at, and
// adds the place that it reached and the text that was left.
static __always_inline int put_walk(struct scratch *s, int follow)
{
	struct walk *w = &s->walk;
	w->position = PATH_MAX;
	w->follow = follow;
	w->links = w->closed = 0;
	w->end = UNCACHED;
	LOOP(take_name, s, 1 << 15);

	if (w->closed)
		put_flag(s, PAST_CLOSED);
	put_place(s, w->at.mount, w->at.dentry);
	if (w->end == WHOLE)
		return 0;
	u32 end = w->end;
	put(s, WALK_END, &end, sizeof(end));
	put_string(s, REST, number(s, text_at(s, w->position)), KERNEL);
	u16 type = type_of(w->inode);
	if (type == S_IFLNK)
		put_inode(s, w->inode);
	if (type == S_IFDIR)
		put_flag(s, FOLDER);
	// Programs look for missing files by the thousand, and nothing hangs on those paths.
	if ((end == UNREAD_LINK || end == UNCACHED) && s->header.result != -ENOENT)
		put_view(s);
	return 0;
}
