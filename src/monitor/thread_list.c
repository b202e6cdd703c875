/* The rows of the Threads tab, made from what sampling has seen. */
#include <stdio.h>
#include <string.h>

#include "monitor/creations.h"
#include "monitor/roster.h"
#include "monitor/threads.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	DESCRIBED_AT_ONCE = 2048,
	/*
	 * A mutex changes hands while its waiters sleep, so so many are described again each time.
	 */
	DESCRIBED_AGAIN = 128,
};

/* The kernel's TASK_* bits. */
static char state_letter(uint32_t state)
{
	if (!state)
		return 'R';
	if (state & 0x2)
		return 'D';
	if (state & 0x4)
		return 'T';
	return state & 0x8 ? 't' : 'S';
}

static const struct seen_thread *by_own_tid(const struct tracked *tracked, pid_t own_tid)
{
	const struct seen_thread *thread = hash_get(&tracked->threads, own_tid);

	if (thread && thread->own_tid == own_tid)
		return thread;
	hash_each(thread, &tracked->threads)
		if (thread->own_tid == own_tid)
			break;
	return thread;
}

static void describe_wait(const struct tracked *tracked, struct seen_thread *thread)
{
	char *text = thread->row.wait.object;
	size_t size = sizeof(thread->row.wait.object);
	pid_t own_tid = target_describe_wait(tracked->target, (pid_t)thread->listed.tid,
					     &thread->registers, text, size);
	const struct seen_thread *holder = own_tid ? by_own_tid(tracked, own_tid) : NULL;

	thread->row.wait.id = 0;
	if (holder && holder->name) {
		/* TRANSLATORS: a lock, then the name and id of the thread that holds it. */
		char *held =
			xasprintf(_("%s, held by %s (%u)"), text, holder->name, holder->listed.tid);

		text_copy(text, size, held);
		free(held);
		thread->row.wait.id = thread->registers.arguments[0];
	}
	thread->described = true;
}

static void find_creator(struct monitor *monitor, const struct tracked *tracked,
			 struct seen_thread *thread)
{
	struct abi_birth birth;

	thread->born_known = true;
	if (thread->listed.start_ns < monitor->table.started_ns ||
	    !spawns_birth(monitor->spawns, thread->listed.kernel_tid, &birth))
		return;

	const struct site *site = creations_site(tracked, birth.route, birth.ticket);

	thread->row.creator = (pid_t)birth.creator;
	thread->row.creator_stack = site ? site->stack : NULL;
}

static void fill_row(struct seen_thread *thread, const struct sink *live, uint64_t now)
{
	const struct abi_thread *listed = &thread->listed;
	struct thread *row = &thread->row;
	bool has_stack = thread->serials[SINK_LIVE] == live->serial;

	row->tid = (pid_t)listed->tid;
	row->name = thread->name ? thread->name : intern_n(listed->comm, sizeof(listed->comm));
	row->state = thread->runnable ? 'R' : state_letter(listed->state);
	row->wait.call = thread->wait;
	row->note = thread->note;
	row->start_ns = listed->start_ns;
	row->stack = has_stack ? thread->rows[SINK_LIVE]->stack : NULL;
	if (!thread->cpu_time_ns)
		row->cpu_percent = -1;
	else if (now - thread->cpu_time_ns < 200 * NS_PER_MS)
		return; /* the kernel counts in ticks of up to 10 ms */
	else
		row->cpu_percent = 100.0 * (double)(listed->cpu_ns - thread->cpu_ns) /
				   (double)(now - thread->cpu_time_ns);
	thread->cpu_ns = listed->cpu_ns;
	thread->cpu_time_ns = now;
}

static int by_tid(const void *left, const void *right)
{
	return ((const struct thread *)left)->tid - ((const struct thread *)right)->tid;
}

void threads_publish(struct monitor *monitor, struct tracked *tracked, struct sink *live,
		     uint64_t listed_ns)
{
	typeof(live->sampling.threads) rows = { 0 }, old;
	size_t described = 0, turns = tracked->threads.count / DESCRIBED_AGAIN + 1;
	struct seen_thread *thread;

	vec_reserve(&rows, tracked->threads.count);
	hash_each(thread, &tracked->threads) {
		bool its_turn = (thread->listed.tid + monitor->table.refreshes) % turns == 0;

		fill_row(thread, live, listed_ns);
		if (!thread->born_known)
			find_creator(monitor, tracked, thread);
		if (!thread->described || !thread->wait) {
			thread->row.wait.object[0] = '\0';
			thread->row.wait.id = 0;
		}
		if (thread->sampled && thread->wait && (its_turn || !thread->described) &&
		    described++ < DESCRIBED_AT_ONCE)
			describe_wait(tracked, thread);
		vec_push(&rows, thread->row);
	}
	if (rows.count)
		qsort(rows.at, rows.count, sizeof(*rows.at), by_tid);

	pthread_mutex_lock(&monitor->lock);
	old = live->sampling.threads;
	live->sampling.threads = rows;
	pthread_mutex_unlock(&monitor->lock);
	vec_free(&old);
}
