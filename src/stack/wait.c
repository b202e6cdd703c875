#include "stack/wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "stack/state.h"
#include "util/file.h"
#include "util/intern.h"

enum {
	MOST_CALLS = 1024,
	LOWEST_POINTER = 4096,
};

/* How the arguments of a system call say what it waits for. */
enum form {
	FORM_UNKNOWN,
	FORM_PLAIN, /* they do not: the kind is all */
	FORM_READ,  /* the first is a descriptor */
	FORM_WRITE,
	FORM_PATH,
	FORM_PATH_AT, /* the second is a path */
	FORM_SENDFILE,
	FORM_SPLICE,
	FORM_ACCEPT,
	FORM_CONNECT,
	FORM_POLL,
	FORM_PPOLL,
	FORM_SELECT,
	FORM_FUTEX,
	FORM_FLOCK,
	FORM_FCNTL,
	FORM_RESTART,
};

struct call {
	const char *names; /* each between blanks; not every architecture has them all */
	enum form form;
	enum wait_kind kind;
	bool endless;
};

static const struct call calls[] = {
	{ " futex ", .form = FORM_FUTEX },
	{ " read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg getdents getdents64 ioctl "
	  "readahead fstat fstatfs fgetxattr lseek ",
	  .form = FORM_READ },
	{ " write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg fsync fdatasync syncfs "
	  "sync_file_range fallocate ftruncate fchmod fchown fsetxattr copy_file_range ",
	  .form = FORM_WRITE },
	{ " open creat stat lstat statfs access readlink unlink rename mkdir rmdir link chmod "
	  "chown "
	  "lchown chdir truncate execve getxattr lgetxattr listxattr llistxattr setxattr umount2 ",
	  .form = FORM_PATH },
	{ " openat openat2 newfstatat statx faccessat faccessat2 readlinkat unlinkat renameat "
	  "renameat2 mkdirat mknodat linkat fchmodat fchownat utimensat execveat mount ",
	  .form = FORM_PATH_AT },
	{ " sendfile ", .form = FORM_SENDFILE },
	{ " splice ", .form = FORM_SPLICE },
	{ " accept accept4 ", .form = FORM_ACCEPT },
	{ " connect ", .form = FORM_CONNECT },
	{ " poll ", .form = FORM_POLL },
	{ " ppoll ", .form = FORM_PPOLL },
	{ " select pselect6 ", .form = FORM_SELECT },
	{ " flock ", .form = FORM_FLOCK },
	{ " fcntl ", .form = FORM_FCNTL },
	{ " restart_syscall ", .form = FORM_RESTART },
	{ " epoll_wait epoll_pwait epoll_pwait2 io_uring_enter io_getevents io_pgetevents msgrcv "
	  "mq_timedreceive syslog ",
	  FORM_PLAIN, WAIT_EVENTS, false },
	{ " nanosleep clock_nanosleep ", FORM_PLAIN, WAIT_SLEEP, false },
	{ " pause rt_sigsuspend ", FORM_PLAIN, WAIT_SIGNAL, true },
	{ " rt_sigtimedwait ", FORM_PLAIN, WAIT_SIGNAL, false },
	{ " wait4 waitid vfork ", FORM_PLAIN, WAIT_CHILD, true },
	{ " semop ", FORM_PLAIN, WAIT_SEMAPHORE, true },
	{ " semtimedop ", FORM_PLAIN, WAIT_SEMAPHORE, false },
	{ " msgsnd mq_timedsend ", FORM_PLAIN, WAIT_SEND, false },
	{ " futex_waitv futex_wait ", FORM_PLAIN, WAIT_FUTEX, false },
	{ " sync msync io_submit ", FORM_PLAIN, WAIT_FILE, false },
	{ "", FORM_UNKNOWN, WAIT_OTHER, false },
};

const char *wait_call_name(int64_t number)
{
	static const char *const names[MOST_CALLS] = {
#define CALL(name) [SYS_##name] = #name,
#include "stack/calls.inc"
#undef CALL
	};
	static _Atomic(const char *) interned[MOST_CALLS];
	char text[32];

	if (number < 0 || number >= MOST_CALLS)
		return NULL;
	if (!interned[number]) {
		snprintf(text, sizeof(text), "syscall_%" PRId64, number);
		interned[number] = intern(names[number] ?: text);
	}
	return interned[number];
}

static const struct call *call_of(int64_t number)
{
	static _Atomic(const struct call *) known[MOST_CALLS];
	const struct call *call = calls;
	char word[48];

	if (number >= MOST_CALLS)
		return &calls[ARRAY_SIZE(calls) - 1];
	if (known[number])
		return known[number];
	snprintf(word, sizeof(word), " %s ", wait_call_name(number));
	while (call->form != FORM_UNKNOWN && !strstr(call->names, word))
		call++;
	known[number] = call;
	return call;
}

bool wait_channel_has(const struct wait_probe *probe, const char *part)
{
	char name[128];

	file_read(name, sizeof(name), "/proc/%d/wchan", probe->waiter->tid);
	return strstr(name, part);
}

/*
 * A sleep, a poll() or a timed futex that goes on after a signal or a debugger. Its arguments are
 * still in the registers.
 */
static void wait_in_restart(struct wait_probe *probe)
{
	const __u64 *arguments = probe->arguments;

	if (wait_is_like_futex(probe))
		wait_in_futex(probe);
	else if (arguments[0] >= LOWEST_POINTER && arguments[1] && arguments[1] < LOWEST_POINTER)
		wait_in_poll(probe, (int)arguments[2] < 0);
	else
		probe->reading.wait.kind = WAIT_SLEEP;
}

static void wait_in_copy(struct wait_probe *probe, uint64_t from, uint64_t to, bool writing)
{
	wait_on_descriptor(probe, (int)(writing ? to : from),
			   writing ? DIRECTION_OUT : DIRECTION_IN);
}

static void wait_in_call(struct wait_probe *probe, const struct call *call)
{
	const __u64 *arguments = probe->arguments;

	switch (call->form) {
	case FORM_UNKNOWN:
	case FORM_PLAIN:
		probe->reading.wait.kind = call->kind;
		probe->reading.wait.endless = call->endless;
		break;
	case FORM_READ:
	case FORM_WRITE:
		wait_in_copy(probe, arguments[0], arguments[0], call->form == FORM_WRITE);
		break;
	case FORM_PATH:
	case FORM_PATH_AT:
		wait_on_path(probe, arguments[call->form == FORM_PATH_AT]);
		break;
	case FORM_SENDFILE:
		wait_in_copy(probe, arguments[1], arguments[0], !probe->waiter->uninterruptible);
		break;
	case FORM_SPLICE:
		wait_in_copy(probe, arguments[0], arguments[2], wait_channel_has(probe, "writ"));
		break;
	case FORM_ACCEPT:
		wait_in_accept(probe);
		break;
	case FORM_CONNECT:
		wait_in_connect(probe);
		break;
	case FORM_POLL:
		wait_in_poll(probe, (int)arguments[2] < 0);
		break;
	case FORM_PPOLL:
		wait_in_poll(probe, !arguments[2]);
		break;
	case FORM_SELECT:
		wait_in_select(probe);
		break;
	case FORM_FUTEX:
		wait_in_futex(probe);
		break;
	case FORM_FLOCK:
		wait_in_flock(probe);
		break;
	case FORM_FCNTL:
		wait_in_fcntl(probe);
		break;
	case FORM_RESTART:
		wait_in_restart(probe);
		break;
	}
}

void wait_read(struct wait_probe *probe)
{
	const struct waiter *waiter = probe->waiter;
	const struct abi_registers *registers = waiter->registers;
	struct wait *wait = &probe->reading.wait;

	probe->arguments = registers->arguments;
	*wait = (struct wait){ .kind = WAIT_OTHER, .call = waiter->call };
	if (walk_is_kernel_worker(registers))
		wait->kind = waiter->uninterruptible ? WAIT_FILE : WAIT_EVENTS;
	else if (registers->syscall >= 0)
		wait_in_call(probe, call_of(registers->syscall));
	else if (waiter->uninterruptible)
		wait_in_fault(probe);
}

void target_read_wait(struct target *target, const struct waiter *waiter,
		      struct wait_reading *reading)
{
	struct wait_probe probe = { .target = target, .waiter = waiter };

	wait_read(&probe);
	*reading = probe.reading;
	vec_each(runtime, &target->runtimes)
		if (runtime->ops->read_wait)
			runtime->ops->read_wait(runtime->state, waiter, reading);
}

struct wait wait_of_reading(const struct wait_reading *reading)
{
	struct wait wait = reading->wait;

	wait.object = reading->object;
	wait.holder_name = reading->holder_name;
	wait.peer = reading->peer;
	wait.local = reading->local;
	return wait;
}
