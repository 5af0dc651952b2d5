// Keeps one user from filling the hash maps that all share.
#pragma once

#include "wire.h"

enum { PAYERS = 1024, TASKS_MAX = 1 << 15, CONNECTIONS_MAX = 1 << 15, REQUESTS_MAX = 1 << 13 };

// A usage counts a user's entries. Users whose uids are PAYERS apart have one between them.
struct usage {
	s32 tasks, connections, requests;
} usages[PAYERS];

static __always_inline struct usage *usage_of(struct process *process)
{
	return &usages[process->payer % PAYERS];
}

// add_entry says whether there was room for a new entry.
static __always_inline bool add_entry(void *map, void *key, void *value, s32 *count, s32 most)
{
	if (*count >= most || bpf_map_update_elem(map, key, value, IF_ABSENT))
		return false;
	__sync_fetch_and_add(count, 1);
	return true;
}

static __always_inline void delete_entry(void *map, void *key, s32 *count)
{
	if (!bpf_map_delete_elem(map, key))
		__sync_fetch_and_add(count, -1);
}
