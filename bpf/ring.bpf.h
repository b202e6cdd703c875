/* The two rings to user space, and when to wake their reader. */
#pragma once

#include "task.bpf.h"

/* Having read something, user space comes back unasked a little after this. */
#define QUIET_NS 10000000

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} events SEC(".maps");

__u64 woken_ns;
bool reader_polls; /* it found something last time, so it will be back soon */

/* A wake-up costs the target microseconds, so it is kept for a first record or a filling ring. */
static __always_inline __u64 ring_flags(void *ring, __u64 now, bool urgent)
{
	__u64 quiet = now - woken_ns;

	if (!urgent && (quiet < QUIET_NS || reader_polls) &&
	    (quiet < QUIET_NS / 10 || bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) <
					      bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 8))
		return BPF_RB_NO_WAKEUP;
	woken_ns = now;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline void ring_head(struct abi_record *head, enum abi_record_kind kind,
				      const struct abi_process_key *key, __u64 ticket, __u32 tid)
{
	head->process = *key;
	head->ticket = ticket;
	head->kind = kind;
	head->tid = tid;
}
