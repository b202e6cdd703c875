#include "probe/proc_thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "probe/procfs.h"
#include "proc/tasks.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum {
	MOST_STATUS_BYTES = 1 << 16, /* the list of groups comes before the counts */
	ROBUST_LIST_REACH = 1024,
};

/* The registers that hold a system call's arguments, by DWARF number. */
#ifdef __x86_64__
static const uint8_t argument_registers[] = { 5, 4, 1, 10, 8, 9 };
#else
static const uint8_t argument_registers[] = { 0, 1, 2, 3, 4, 5 };
#endif

static const char *value_of(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? line + strlen(label) : NULL;
}

/* A name's backslashes and newlines are escaped there. */
static void copy_name(const char *text, char *name, size_t size)
{
	memset(name, 0, size);
	for (size_t i = 0; i + 1 < size && *text && *text != '\n'; i++) {
		bool escaped = text[0] == '\\' && (text[1] == '\\' || text[1] == 'n');

		name[i] = (char)(escaped && text[1] == 'n' ? '\n' : text[0]);
		text += 1 + escaped;
	}
}

static enum abi_status status_of(char letter)
{
	switch (letter) {
	case 'R':
		return ABI_QUEUED;
	case 'D':
		return ABI_UNINTERRUPTIBLE;
	case 'T':
		return ABI_STOPPED;
	case 't':
		return ABI_TRACED;
	default:
		return ABI_ASLEEP;
	}
}

bool proc_thread_parse_status(const char *text, struct abi_thread *thread)
{
	const char *name = value_of(text, "Name:\t"), *state = value_of(text, "\nState:\t");
	const char *sleeps = value_of(text, "\nvoluntary_ctxt_switches:");
	const char *preemptions = value_of(text, "\nnonvoluntary_ctxt_switches:");

	if (!name || !state || !sleeps || !preemptions || *state == 'Z' || *state == 'X')
		return false;
	copy_name(name, thread->comm, sizeof(thread->comm));
	thread->status = status_of(*state);
	thread->state = *state != 'R';
	thread->cpu = -1;
	thread->sleeps = strtoull(sleeps, NULL, 10);
	thread->switches = thread->sleeps + strtoull(preemptions, NULL, 10);
	return true;
}

static bool read_stat(pid_t pid, pid_t tid, struct procfs_stat *stat)
{
	char text[1024];

	return file_read(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) > 0 &&
	       procfs_parse_stat(text, stat);
}

/* A thread that has come onto a CPU more often than it has left one is on one now. */
static void read_times(struct abi_thread *thread)
{
	char text[96], *rest;
	struct procfs_stat stat;

	file_read(text, sizeof(text), "/proc/%u/task/%u/schedstat", thread->pid, thread->tid);
	thread->cpu_ns = strtoull(text, &rest, 10);
	thread->queued_ns = strtoull(rest, &rest, 10);

	uint64_t arrivals = strtoull(rest, NULL, 10);

	/* Some kernels keep none of those. */
	if (!arrivals && read_stat((pid_t)thread->pid, (pid_t)thread->tid, &stat))
		thread->cpu_ns = stat.cpu_ns;
	if (thread->status == ABI_QUEUED && arrivals != thread->switches) {
		thread->status = ABI_ON_CPU;
		thread->cpu = 0;
	}
}

/* The freezer of cgroup v1 leaves its threads in state D. */
static bool is_frozen(const struct abi_thread *thread)
{
	char function[64];

	file_read(function, sizeof(function), "/proc/%u/task/%u/wchan", thread->pid, thread->tid);
	return strstr(function, "refrigerator");
}

bool proc_thread_update(struct abi_thread *thread, pid_t *own_tid)
{
	char text[MOST_STATUS_BYTES];
	struct abi_thread before = *thread;
	struct task_ids ids;

	file_read(text, sizeof(text), "/proc/%u/task/%u/status", thread->pid, thread->tid);
	if (!proc_thread_parse_status(text, thread))
		return false;
	if (own_tid) {
		tasks_parse_ids(text, &ids);
		*own_tid = ids.own_tid;
	}
	if (thread->status == ABI_UNINTERRUPTIBLE && is_frozen(thread))
		thread->status = ABI_FROZEN;
	if (thread->state && before.state && thread->switches == before.switches)
		return true;
	read_times(thread);
	/* /proc cannot date a sleep that began before the first look. */
	if (before.comm[0] || !thread->state)
		thread->ran_ns = clock_now();
	return true;
}

uint64_t proc_thread_start(pid_t pid, pid_t tid)
{
	struct procfs_stat stat;

	return read_stat(pid, tid, &stat) ? stat.facts.key.start_ns : 0;
}

/* The text is the call's number, its six arguments unless that is -1, and then sp and pc. */
bool proc_thread_parse_syscall(const char *text, struct raw_sample *sample)
{
	struct abi_registers *registers = &sample->registers;
	char *rest;

	*registers = (struct abi_registers){ .syscall = strtoll(text, &rest, 10) };
	if (rest == text)
		return false;
	sample->unknown_registers = UINT32_MAX;
	/* A zero there would pass for the child's side of clone(). */
	registers->r[0] = -ENOSYS;
	for (size_t i = 0; registers->syscall >= 0 && i < ARRAY_SIZE(argument_registers); i++) {
		registers->arguments[i] = strtoull(rest, &rest, 16);
		registers->r[argument_registers[i]] = registers->arguments[i];
		sample->unknown_registers &= ~(UINT32_C(1) << argument_registers[i]);
	}
	registers->r[ABI_SP] = strtoull(rest, &rest, 16);
	registers->pc = strtoull(rest, &rest, 16);
	return *rest == '\n';
}

bool proc_thread_registers(pid_t pid, struct raw_sample *sample)
{
	char text[256];

	if (file_read(text, sizeof(text), "/proc/%d/task/%d/syscall", pid, sample->tid) < 0)
		return false;
	errno = EAGAIN;
	return proc_thread_parse_syscall(text, sample);
}

/*
 * glibc tells the kernel where each thread's list of robust mutexes is. That lies in the thread's
 * control block, which on x86-64 has its own address in its first and third words.
 */
uint64_t proc_thread_pointer(pid_t tid)
{
	uint64_t words[ROBUST_LIST_REACH / 8], list = 0;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &list, &size) || list < sizeof(words))
		return 0;

	uint64_t start = list - sizeof(words);
	struct iovec here = { words, sizeof(words) }, there = { (void *)start, sizeof(words) };

	if (process_vm_readv(tid, &here, 1, &there, 1, 0) != sizeof(words))
		return 0;
	for (size_t i = 0; i + 2 < ARRAY_SIZE(words); i++)
		if (words[i] == start + 8 * i && words[i + 2] == words[i])
			return words[i];
	return 0;
}
