/*
 * Where each live thread came from. A hash map takes a lock to add an entry and again to delete it,
 * so a thread first tries the one slot of an array that its id leads to. Ids are given out in turn,
 * so no two threads want a free slot at once.
 */
#pragma once

#include "task.bpf.h"

struct abi_birth birth_slots[ABI_BIRTH_SLOTS];

/* By kernel thread id. When it is full, exits are still counted but not charged to a site. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, struct abi_birth);
} births SEC(".maps");

static __always_inline struct abi_birth *birth_slot(__u32 kernel_tid)
{
	return &birth_slots[kernel_tid % ABI_BIRTH_SLOTS];
}

static __always_inline void births_add(const struct abi_birth *birth)
{
	struct abi_birth *slot = birth_slot(birth->kernel_tid);

	if (slot->kernel_tid && slot->kernel_tid != birth->kernel_tid)
		bpf_map_update_elem(&births, &birth->kernel_tid, birth, BPF_ANY);
	else
		*slot = *birth;
}

static __always_inline struct abi_birth *births_find(__u32 kernel_tid)
{
	struct abi_birth *slot = birth_slot(kernel_tid);

	return slot->kernel_tid == kernel_tid ? slot : bpf_map_lookup_elem(&births, &kernel_tid);
}

static __always_inline void births_remove(__u32 kernel_tid)
{
	struct abi_birth *slot = birth_slot(kernel_tid);

	if (slot->kernel_tid == kernel_tid)
		slot->kernel_tid = 0;
	else
		bpf_map_delete_elem(&births, &kernel_tid);
}
