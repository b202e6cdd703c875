/*
 * waits PID
 *
 * Prints all that is read of each sleeping thread's wait, a line each, in fields between tabs.
 * /proc gives a sleeper's arguments, stack pointer and address, so this needs no BPF.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "proc/tasks.h"
#include "stack/target.h"
#include "util/file.h"

static bool read_registers(pid_t tid, struct abi_registers *registers)
{
	char text[256], *at = text;

	if (file_read(text, sizeof(text), "/proc/%d/syscall", tid) <= 0 || text[0] == 'r')
		return false;
	registers->syscall = strtoll(at, &at, 0);
	for (int i = 0; i < 6; i++)
		registers->arguments[i] = strtoull(at, &at, 0);
	registers->r[ABI_SP] = strtoull(at, &at, 0);
	registers->pc = strtoull(at, &at, 0);
	return true;
}

static void print_wait(pid_t tid, const struct wait_reading *reading)
{
	const struct wait *wait = &reading->wait;
	char name[32];

	file_read(name, sizeof(name), "/proc/%d/comm", tid);
	name[strcspn(name, "\n")] = '\0';
	printf("%s\t%d\t%s\t%" PRIu64 "\t%d\t%d\t%s\t%s\t%s\t", name, tid,
	       wait_kind_name(wait->kind), wait->id, wait->shared, wait->endless, reading->object,
	       reading->peer, reading->local);
	printf("%d\t%" PRIu64 "\t%d\t%d\t%d\t%d\t%d\t", reading->holder_own_tid,
	       reading->holder_thread_pointer, wait->holder_pid, wait->holder_tid, wait->probable,
	       wait->holder_gone, wait->all_peers);
	for (unsigned int i = 0; i < wait->peer_count; i++)
		printf("%d ", wait->peer_pids[i]);
	putchar('\n');
}

static void look_at(struct walker *walker, struct target *target, pid_t tid)
{
	struct raw_sample sample = { .kind = RAW_STILL, .tid = tid };
	struct wait_reading reading;
	struct walk_result result;
	struct task_ids ids;

	if (!read_registers(tid, &sample.registers) || !tasks_read_ids(tid, &ids))
		return;
	sample.own_tid = ids.own_tid;
	target_walk(target, &sample, &result);
	walker_settle(walker);

	struct waiter waiter = { .tid = tid,
				 .own_tid = ids.own_tid,
				 .registers = &sample.registers,
				 .at = result.at,
				 .depth = result.depth,
				 .call = result.wait };

	target_read_wait(target, &waiter, &reading);
	target_find_peers(target, &waiter, &reading);
	print_wait(tid, &reading);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: waits PID");

	struct walker *walker = walker_new(NULL, NULL);
	struct target *target = target_open(walker, (pid_t)strtol(argv[1], NULL, 10));
	pid_vec tids = { 0 };

	target_set_brief(target, true);
	target_begin(target);
	tasks_list_threads(target_pid(target), &tids);
	vec_each(tid, &tids)
		look_at(walker, target, *tid);
	vec_free(&tids);
	target_close(target);
	walker_free(walker);
	return 0;
}
