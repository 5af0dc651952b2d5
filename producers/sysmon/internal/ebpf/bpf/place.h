// Says where a dentry is. A path is reported as its names from the last to the
// first, each followed by a slash, which is the order in which they are met.
#pragma once

#include "record.h"

#define MOUNT_OF(vfsmount) ((u64)(vfsmount) - OFFSET(mount, mnt))

struct name {
	u64 len, hash, text;
};

static __always_inline struct name name_of(u64 dentry)
{
	struct words qstr = words_at(dentry + OFFSET(dentry, d_name));
	return (struct name){qstr.first >> 32, (u32)qstr.first, qstr.second};
}

static __always_inline void read_location(struct location *location, u64 path)
{
	struct words words = words_at(path);
	*location = (struct location){MOUNT_OF(words.first), words.second};
}

static __always_inline u64 root_of(u64 mount)
{
	return READ(mount, mount, mnt.mnt_root);
}

static long climb_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct climb *c = &s->climb;
	if (c->at.dentry == c->top.dentry && c->at.mount == c->top.mount) {
		c->end = ARRIVED;
		return STOP;
	}
	if (c->at.dentry == s->base.at.dentry && c->at.mount == s->base.at.mount)
		s->base.passed = s->size;
	if (c->at.dentry == c->mount_root) {
		u64 parent = READ(mount, c->at.mount, mnt_parent);
		if (parent == c->at.mount) {
			c->end = PASSED_BY;
			return STOP;
		}
		c->at.dentry = READ(mount, c->at.mount, mnt_mountpoint);
		c->at.mount = parent;
		c->mount_root = root_of(parent);
		return GO_ON;
	}
	struct name name = name_of(c->at.dentry);
	u64 size = s->size, parent = words_at(c->at.dentry + OFFSET(dentry, d_parent)).first;
	if (!name.len || name.len > NAME_MAX)
		return STOP;
	if (parent == c->at.dentry || size > RECORD_MAX)
		return STOP;
	if (name.len <= sizeof(struct words)) // a dentry has at least this much room for its name
		*(struct words *)(s->record + size) = words_at(name.text);
	else if (bpf_probe_read_kernel(s->record + size, name.len, (void *)name.text))
		return STOP;
	s->record[size + name.len] = '/';
	s->size = size + name.len + 1;
	c->at.dentry = parent;
	return GO_ON;
}

// put_names adds the names between a location and top. With no mount, it stays within one filesystem.
__noinline int put_names(struct scratch *s, u32 tag, u64 mount, u64 dentry, struct location *top)
{
	if (!s)
		return 0;
	u64 field = begin_field(s);
	s->climb = (struct climb){{mount, dentry}, top ? *top : (struct location){}, mount ? root_of(mount) : 0, BROKEN};
	LOOP(climb, s, PATH_MAX);
	return end_field(s, field, tag, s->climb.end);
}

// put_mount adds what mountinfo would say of a mount, which may be gone by the
// time the record is read.
__noinline int put_mount(struct scratch *s, u64 mount)
{
	if (!s)
		return 0;
	u64 root = root_of(mount);
	u64 sb = READ(mount, mount, mnt.mnt_sb);
	struct filesystem fs = {.magic = READ(super_block, sb, s_magic), .device = READ(super_block, sb, s_dev)};
	put(s, MOUNT, &fs, sizeof(fs));
	put_names(s, MOUNT_ROOT, 0, root, &(struct location){0, READ(super_block, sb, s_root)});
	put_names(s, MOUNT_POINT, mount, root, 0);
	return 0;
}

__noinline int put_inode(struct scratch *s, u64 inode)
{
	if (!s)
		return 0;
	struct inode_facts facts = {
		.number = READ(inode, inode, i_ino),
		.size = READ(inode, inode, i_size),
		.device = READ(super_block, READ(inode, inode, i_sb), s_dev),
	};
	return put(s, INODE, &facts, sizeof(facts));
}

// put_place adds the path on the host or, in another mount namespace, the mount
// and the path within it. Once a tree has mounted anything, the host too may
// show a file under a new name, and it adds both.
__noinline int put_place(struct scratch *s, u64 mount, u64 dentry)
{
	if (!s)
		return 0;
	if (type_of(READ(dentry, dentry, d_inode)) == S_IFDIR)
		put_flag(s, FOLDER);
	s64 namespace = (s64)READ(mount, mount, mnt_ns);
	if (namespace == recorder.mounts) {
		u64 size = s->size;
		s->base.passed = 0;
		put_names(s, ON_HOST, mount, dentry, &recorder.root);
		if (s->base.passed && s->climb.end == ARRIVED)
			s->base.on_host = s->size - s->base.passed;
		if (s->climb.end == PASSED_BY)
			s->size = size; // outside the recorder's chroot
		else if (!remounted)
			return 0;
	} else if (namespace < 0 && namespace > -PATH_MAX) { // the kernel's own: pipes, sockets, memfds
		u64 magic = READ(super_block, READ(mount, mount, mnt.mnt_sb), s_magic);
		put(s, NAMELESS, &magic, sizeof(magic));
		put_string(s, REST, READ(dentry, dentry, d_name.name), KERNEL);
		return put_inode(s, READ(dentry, dentry, d_inode));
	}
	put_mount(s, mount);
	put_names(s, IN_MOUNT, mount, dentry, &(struct location){mount, root_of(mount)});
	return 0;
}

static __always_inline u64 next_mount(u64 link, u64 parent)
{
	return link == parent + OFFSET(mount, mnt_mounts) ? 0 : link - OFFSET(mount, mnt_child);
}

__noinline u64 first_child(u64 mount)
{
	return next_mount(READ(mount, mount, mnt_mounts.next), mount);
}

__noinline u64 next_sibling(u64 mount)
{
	return next_mount(READ(mount, mount, mnt_child.next), READ(mount, mount, mnt_parent));
}

static long table_step(u32 i, struct scratch **context)
{
	struct scratch *s = *context;
	struct walk *w = &s->walk;
	u64 next = 0;
	if (!w->ascending) {
		put_mount(s, w->cursor);
		next = first_child(w->cursor);
	}
	if (!next && w->cursor == w->root.mount) {
		put_flag(s, TABLE_END);
		return STOP;
	}
	next = next ?: next_sibling(w->cursor);
	w->ascending = !next;
	w->cursor = next ?: READ(mount, w->cursor, mnt_parent);
	return s->size > RECORD_MAX - PATH_MAX ? STOP : GO_ON;
}

// put_view adds what the reader needs to carry on a walk as the task would: its
// root and, in another mount namespace, its mounts, each before those on top of it.
static __always_inline void put_view(struct scratch *s)
{
	struct walk *w = &s->walk;
	if (READ(mount, w->root.mount, mnt_ns) == recorder.mounts) {
		put_names(s, TASK_ROOT, w->root.mount, w->root.dentry, &recorder.root);
		return;
	}
	put_names(s, TASK_ROOT, w->root.mount, w->root.dentry, 0);
	put_flag(s, TABLE);
	w->cursor = w->root.mount;
	w->ascending = false;
	LOOP(table, s, PATH_MAX);
}
