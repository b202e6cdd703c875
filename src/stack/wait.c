#include "stack/wait.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proc/sockets.h"
#include "stack/state.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_CALLS = 1024,
	MOST_TID = 1 << 22,
};

const char *wait_call_name(int64_t number)
{
	static const char *const names[MOST_CALLS] = {
#define CALL(name) [SYS_##name] = #name,
#include "stack/calls.inc"
#undef CALL
	};
	static const char *interned[MOST_CALLS];
	char text[32];

	if (number < 0 || number >= MOST_CALLS)
		return NULL;
	if (!interned[number]) {
		snprintf(text, sizeof(text), "syscall_%" PRId64, number);
		interned[number] = intern(names[number] ?: text);
	}
	return interned[number];
}

static bool takes_descriptor(const char *call)
{
	static const char *const prefixes[] = {
		"read",
		"write",
		"pread",
		"pwrite",
		"recv",
		"send",
		"accept",
		"connect",
		"ioctl",
		"flock",
		"fcntl",
		"fsync",
		"fdatasync",
		"splice",
		"epoll_wait",
		"epoll_pwait",
		"getdents",
		"fallocate",
		"ftruncate",
		"io_uring_enter",
		"sync_file_range",
		"copy_file_range",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(call, prefixes[i]))
			return !text_starts_with(call, "readlink");
	return false;
}

static const char *describe_socket(struct target *target, pid_t tid, int fd, const char *name)
{
	static const char prefix[] = "socket:[";

	if (!text_starts_with(name, prefix))
		return NULL;
	if (!target->sockets)
		target->sockets = sockets_new();
	return sockets_describe(target->sockets, tid, fd,
				strtoull(name + strlen(prefix), NULL, 10));
}

static void describe_descriptor(struct target *target, pid_t tid, int fd, char *out, size_t size)
{
	char link[64], name[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, fd);

	ssize_t length = readlink(link, name, sizeof(name) - 1);

	if (length <= 0)
		return;
	name[length] = '\0';
	if (text_starts_with(name, "anon_inode:"))
		text_copy(out, size, strchr(name, ':') + 1);
	else
		text_copy(out, size, describe_socket(target, tid, fd, name) ?: name);
}

/*
 * A mutex does not say that it is one, so only one that is locked, has waiters, and looks the part
 * is believed. Both libraries wait on a word that holds the owner for robust and priority mutexes.
 */
static pid_t mutex_owner(struct target *target, uint64_t address, int command, uint32_t expected)
{
	struct {
		uint32_t lock, count, owner, users, kind;
	} glibc;

	if (!memory_read_now(target->memory, address, &glibc, sizeof(glibc)))
		return 0;

	uint32_t in_word = glibc.lock & FUTEX_TID_MASK;

	if (command == FUTEX_LOCK_PI || ((expected & FUTEX_WAITERS) && expected == glibc.lock))
		return in_word < MOST_TID ? in_word : 0;
	if (expected == 2 && glibc.lock == 2 && glibc.users && glibc.kind < 1024 &&
	    glibc.owner < MOST_TID)
		return glibc.owner;
	return 0;
}

static pid_t describe_futex(struct target *target, const __u64 *arguments, char *out, size_t size)
{
	snprintf(out, size, "0x%" PRIx64, (uint64_t)arguments[0]);
	return mutex_owner(target, arguments[0], arguments[1] & FUTEX_CMD_MASK, arguments[2]);
}

pid_t target_describe_wait(struct target *target, pid_t tid, const struct abi_registers *registers,
			   char *out, size_t size)
{
	const char *call = wait_call_name(registers->syscall);
	const __u64 *arguments = registers->arguments;
	struct pollfd only;

	out[0] = '\0';
	if (!call)
		return 0;
	if (registers->syscall == SYS_futex)
		return describe_futex(target, arguments, out, size);
	if (takes_descriptor(call))
		describe_descriptor(target, tid, arguments[0], out, size);
	else if ((!strcmp(call, "poll") || !strcmp(call, "ppoll")) && arguments[1] == 1 &&
		 memory_read_now(target->memory, arguments[0], &only, sizeof(only)))
		describe_descriptor(target, tid, only.fd, out, size);
	return 0;
}

void target_read_wait(struct target *target, const struct waiter *waiter,
		      struct wait_reading *reading)
{
	struct wait *wait = &reading->wait;

	*reading = (struct wait_reading){ .wait = { .kind = WAIT_OTHER, .call = waiter->call } };
	reading->holder_own_tid = target_describe_wait(target, waiter->tid, waiter->registers,
						       wait->object, sizeof(wait->object));
	if (waiter->registers->syscall == SYS_futex) {
		wait->kind = reading->holder_own_tid ? WAIT_MUTEX : WAIT_FUTEX;
		wait->id = waiter->registers->arguments[0];
	}
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->read_wait)
			runtime->ops->read_wait(runtime->state, waiter, reading);
}

void target_find_peers(UNUSED struct target *target, UNUSED const struct waiter *waiter,
		       UNUSED struct wait *wait)
{
}
