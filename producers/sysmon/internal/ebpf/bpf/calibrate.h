// Learns the recorder's own view, and the layout of the dentry cache.
#pragma once

#include "walk.h"

struct sample samples[4];

// chain_step follows a hash chain back to its head, which unlike a link of the
// chain is not pointed at by what lies after it.
static long chain_step(u32 i, struct scratch **context)
{
	struct walk *w = &(*context)->walk;
	u64 before = READ(hlist_bl_node, w->cursor, pprev);
	if ((peek(before) & ~1) != w->cursor)
		return STOP;
	w->cursor = before;
	return GO_ON;
}

__noinline int sample(struct scratch *s)
{
	if (!s)
		return STOP;
	struct walk *w = &s->walk;
	u64 dentry = w->at.dentry;
	struct name name = name_of(dentry);
	bpf_probe_read_kernel_str(s->text, NAME_MAX, (void *)name.text);
	w->at.dentry = READ(dentry, dentry, d_parent);
	w->cursor = READ(dentry, dentry, d_hash.pprev);
	w->position = 0;
	hash_name(s);
	LOOP(chain, s, 1024);
	samples[w->passes++ & 3] = (struct sample){w->cursor, name.hash, w->hash == name.hash && w->len == name.len};
	return GO_ON;
}

STEP(sample)

// calibrate is run once by the recorder, with a descriptor four names deep in /proc.
SEC("raw_tp")
int calibrate(u64 *context)
{
	u64 task = bpf_get_current_task(), pid = READ(task_struct, task, thread_pid);
	struct scratch *s = scratch_for(FOR_CALL);
	if (!s)
		return false;
	read_location(&recorder.root, READ(task_struct, task, fs) + OFFSET(fs_struct, root));
	recorder.mounts = READ(mount, recorder.root.mount, mnt_ns);
	recorder.users = READ(cred, READ(task_struct, task, cred), user_ns);
	recorder.uts = READ(nsproxy, READ(task_struct, task, nsproxy), uts_ns);
	recorder.ipc = READ(nsproxy, READ(task_struct, task, nsproxy), ipc_ns);
	if (HAS(css_set, dfl_cgrp))
		recorder.cgroups = READ(css_set, READ(cgroup_namespace, READ(nsproxy, READ(task_struct, task, nsproxy), cgroup_ns), root_cset), dfl_cgrp);
	recorder.pid_level = READ(pid, pid, level);
	recorder.pids = READ(upid, upid_at(pid, recorder.pid_level), ns);

	read_location(&s->walk.at, path_of(file_at(task, context[0])));
	LOOP(sample, s, sizeof(samples) / sizeof(samples[0]));
	return (READ(dentry, READ(mount, s->walk.at.mount, mnt_mountpoint), d_flags) & MAYBE_MOUNTED) != 0;
}
