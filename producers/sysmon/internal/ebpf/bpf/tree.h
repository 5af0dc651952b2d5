// Which trees a task is in, and what their owners may see of it.
#pragma once

#include "wire.h"

struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, TREES);
	__type(key, u32);
	__type(value, struct tree);
} trees SEC(".maps");

struct {
	__uint(type, MAP_TASK_STORAGE);
	__uint(map_flags, NO_PREALLOC);
	__type(key, int);
	__type(value, struct member);
} members SEC(".maps");

// awaited holds the trees that a member enters at its next exec. It stands apart
// from members so that the recorder never writes over what the programs keep there.
struct {
	__uint(type, MAP_TASK_STORAGE);
	__uint(map_flags, NO_PREALLOC);
	__type(key, int);
	__type(value, struct process);
} awaited SEC(".maps");

struct recorder_view recorder;
// Unless the programs serve many users, the verifier drops the code for owners, and so takes less time.
const volatile bool has_many_users;

#define EACH_LEVEL(i) _Pragma("nounroll") for (int i = 0; i < NESTING_MAX; i++)

// tree_of gives nothing for a tree that has ended.
static __always_inline struct tree *tree_of(u64 membership)
{
	u32 index = (membership >> ID_SHIFT) % TREES;
	struct tree *tree = bpf_map_lookup_elem(&trees, &index);
	return tree && tree->id == membership >> ID_SHIFT ? tree : 0;
}

__noinline int is_live(u64 membership)
{
	return membership && tree_of(membership);
}

__noinline int is_watched(struct process *process)
{
	if (!process)
		return false;
	EACH_LEVEL(i)
		if (is_live(process->memberships[i]))
			return true;
	return false;
}

// membership_in gives zero if the process is not in the tree.
__noinline u64 membership_in(struct process *process, u64 tree)
{
	if (!process)
		return 0;
	EACH_LEVEL(i)
		if (process->memberships[i] >> ID_SHIFT == tree)
			return process->memberships[i];
	return 0;
}

static __always_inline struct member *current_member(void)
{
	return bpf_task_storage_get(&members, bpf_get_current_task_btf(), 0, 0);
}

static __always_inline struct member *watched_member(void)
{
	struct member *member = current_member();
	return member && is_watched(&member->process) ? member : 0;
}

__noinline int count_loss(u64 membership)
{
	struct tree *tree = tree_of(membership);
	if (tree)
		__sync_fetch_and_add(&tree->lost, 1);
	return 0;
}

__noinline int count_losses(struct process *process)
{
	if (process)
		EACH_LEVEL(i)
			count_loss(process->memberships[i]);
	return 0;
}

// join says whether there was room for one more tree.
__noinline int join(struct process *process, u64 membership)
{
	if (!process)
		return false;
	EACH_LEVEL(i) {
		u64 old = process->memberships[i];
		if (!is_live(old) && __sync_val_compare_and_swap(&process->memberships[i], old, membership) == old)
			return true;
	}
	count_loss(membership);
	return false;
}

// outermost_maker gives the user who made a user namespace, or the one around it that lies just below the recorder's.
__noinline u32 outermost_maker(u64 users)
{
	enum { LEVELS_MAX = 33 };
#pragma nounroll
	for (int i = 0; i < LEVELS_MAX; i++) {
		u64 parent = READ(user_namespace, users, parent);
		if (parent == recorder.users)
			break;
		users = parent;
	}
	return READ(user_namespace, users, owner.val);
}

__noinline int read_creds(struct creds *creds, u64 task)
{
	u64 c = READ(task_struct, task, real_cred), users = READ(cred, c, user_ns);
	if (!creds)
		return 0;
	creds->uids[0] = READ(cred, c, uid.val), creds->uids[1] = READ(cred, c, euid.val);
	creds->uids[2] = READ(cred, c, suid.val), creds->uids[3] = READ(cred, c, fsuid.val);
	creds->gids[0] = READ(cred, c, gid.val), creds->gids[1] = READ(cred, c, egid.val);
	creds->gids[2] = READ(cred, c, sgid.val), creds->gids[3] = READ(cred, c, fsgid.val);
	creds->permitted = peek(c + OFFSET(cred, cap_permitted));
	creds->nested = users != recorder.users;
	creds->nested_by = has_many_users && users != recorder.users ? outermost_maker(users) : 0;
	return 0;
}

// foreign_bit follows ptrace's rule: a user may look into a process that has the user's ids
// and no more capabilities, and into any process of a user namespace that the user made.
__noinline u64 foreign_bit(u64 membership, struct creds *creds)
{
	struct tree *tree = has_many_users ? tree_of(membership) : 0;
	if (!creds || !tree || !tree->has_owner)
		return 0;
	if (creds->nested)
		return creds->nested_by != tree->uid ? FOREIGN : 0;
	u64 differs = creds->permitted & ~tree->capabilities;
#pragma unroll
	for (int i = 0; i < 4; i++)
		differs |= (creds->uids[i] ^ tree->uid) | (creds->gids[i] ^ tree->gid);
	return differs ? FOREIGN : 0;
}

// note_creds takes in a task's credentials. Once foreign it stays so, as do its children: they may hold what it learnt.
__noinline int note_creds(struct member *member, u64 task)
{
	if (!member)
		return 0;
	read_creds(&member->creds, task);
	if (!has_many_users)
		return 0;
	EACH_LEVEL(i) {
		u64 membership = member->process.memberships[i];
		if (membership && foreign_bit(membership, &member->creds))
			__sync_val_compare_and_swap(&member->process.memberships[i], membership, membership | FOREIGN);
	}
	return 0;
}

__noinline int shows_to_owner(u64 membership)
{
	struct tree *tree = tree_of(membership);
	return tree && tree->has_owner && !(membership & FOREIGN);
}

// has_owner says whether an ordinary user is shown the process's records.
__noinline int has_owner(struct process *process)
{
	if (!process)
		return true;
	EACH_LEVEL(i)
		if (shows_to_owner(process->memberships[i]))
			return true;
	return false;
}
