/* Reads a thread's wait, and finds its holder among the threads of the process. */
#include <stdio.h>
#include <unistd.h>

#include "reader/local.h"
#include "util/clock.h"

bool holder_can_change(const struct wait *wait)
{
	return wait_activity(wait->kind) == ACTIVITY_LOCK || wait->kind == WAIT_JOIN ||
	       wait->holder_pid || wait->peer_count;
}

static bool is_holder(const struct known_thread *thread, const struct wait_reading *reading)
{
	return reading->holder_own_tid
		       ? thread->own_tid == reading->holder_own_tid
		       : thread->registers.thread_pointer == reading->holder_thread_pointer;
}

/* Sets `all_known` to whether every thread could be compared. */
static const struct known_thread *find_holder(const struct image *image,
					      const struct wait_reading *reading, bool *all_known)
{
	/* Outside a container a thread's own id is the one that we know it by. */
	const struct known_thread *thread = hash_get(&image->threads, reading->holder_own_tid);

	*all_known = true;
	if (thread && is_holder(thread, reading))
		return thread;
	hash_each(thread, &image->threads) {
		if (is_holder(thread, reading))
			break;
		*all_known &= thread->own_tid != 0;
	}
	return thread;
}

/* After a fork the child's copy of a lock still names a thread of the parent. */
static pid_t find_forker(const struct image *image, const struct known_thread *waiter,
			 pid_t own_tid)
{
	char path[64];

	if (!own_tid || waiter->own_tid != (pid_t)waiter->listed.tid)
		return 0;
	snprintf(path, sizeof(path), "/proc/%d/task/%d", image->key.parent, own_tid);
	return access(path, F_OK) ? 0 : image->key.parent;
}

static void name_holder(const struct image *image, struct known_thread *thread,
			struct wait_reading *reading)
{
	uint64_t named = (uint64_t)reading->holder_own_tid ?: reading->holder_thread_pointer;
	uint64_t missed_before = thread->missing_holder;
	struct wait *wait = &reading->wait;
	bool all_known;

	thread->missing_holder = 0;
	if (!named || wait->holder_pid || wait->holder_gone)
		return;

	const struct known_thread *holder = find_holder(image, reading, &all_known);

	if (holder) {
		wait->holder_pid = image->key.pid;
		wait->holder_tid = (pid_t)holder->listed.tid;
		return;
	}
	/* Once is not enough: it may have started since the listing, or let go and ended. */
	thread->missing_holder = all_known ? named : 0;
	wait->holder_gone = thread->missing_holder && missed_before == named && !wait->probable;
	if (wait->holder_gone)
		wait->forked_from = find_forker(image, thread, reading->holder_own_tid);
}

/* Only pipes and sockets are costly enough to be timed. */
static void find_peers(struct target *target, const struct waiter *waiter,
		       struct wait_reading *reading, struct allowance *allowance)
{
	bool timed = wait_activity(reading->wait.kind) == ACTIVITY_IO;

	if (timed)
		allowance_begin(allowance);
	target_find_peers(target, waiter, reading);
	if (timed)
		allowance_end(allowance);
}

void holder_read_wait(struct image *image, struct known_thread *thread, struct allowance *peers)
{
	struct waiter waiter = {
		.tid = (pid_t)thread->listed.tid,
		.own_tid = thread->own_tid,
		.uninterruptible = thread->listed.status == ABI_UNINTERRUPTIBLE,
		.registers = &thread->registers,
		.at = thread->stack.at,
		.depth = thread->stack.count,
		.call = thread->call,
	};
	struct wait_reading reading;

	thread->wait_ns = clock_now();
	target_read_wait(image->target, &waiter, &reading);
	name_holder(image, thread, &reading);
	if (peers)
		find_peers(image->target, &waiter, &reading, peers);
	thread->with_peers = peers;
	thread->wait = wait_of_reading(&reading);
	wait_keep_text(&thread->wait, &thread->wait_text);
}
