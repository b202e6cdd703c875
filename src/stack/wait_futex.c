/*
 * Waits in futex(). A futex word does not say what it is a part of, so a holder is believed only if
 * the call came from the C library's own locking code, and the memory around the word fits too.
 */
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>

#include "stack/state.h"
#include "stack/wait.h"

enum {
	MOST_TID = 1 << 22,
	LOCK_PI2 = 13,	 /* Linux 5.14 */
	CONTENDED = 2,	 /* the word of a glibc lock that has waiters */
	NEAR_FRAMES = 6, /* the lock's function is among so many of the innermost */
};

/* The start of glibc's pthread_mutex_t. */
struct glibc_mutex {
	uint32_t lock, count, owner, users, kind;
};

enum {
	MUTEX_TYPE = 3,
	MUTEX_RECURSIVE = 1,
	MUTEX_ROBUST = 16,
	MUTEX_PROTECTS = 64,
	MUTEX_FLAGS = 128 | 256 | 512, /* process-shared, and for or against elision */
	MUTEX_CEILING_SHIFT = 19,
};

struct glibc_rwlock {
	uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer;
};

enum {
	RWLOCK_WRITTEN = 3, /* in `readers`: the phase is the writers', and one has the lock */
	RWLOCK_AWAITED = 3, /* either futex, while a writer holds the lock and others wait */
};

struct futex {
	struct wait_probe *probe;
	uint64_t address;
	uint32_t expected;
	int command;
	bool private;
};

static bool read_memory(const struct futex *futex, uint64_t address, void *out, size_t size)
{
	return memory_read_now(futex->probe->target->memory, address, out, size);
}

static void set_kind(const struct futex *futex, enum wait_kind kind)
{
	futex->probe->reading.wait.kind = kind;
}

/* The threads that wait for one lock may sleep on different words of it. */
static void set_object(const struct futex *futex, uint64_t address)
{
	struct wait_reading *reading = &futex->probe->reading;
	struct wait *wait = &reading->wait;
	const struct mapping *mapping = maps_find(&futex->probe->target->maps, address);

	snprintf(reading->object, sizeof(reading->object), "0x%" PRIx64, address);
	wait->id = address;
	wait->shared = !futex->private && mapping && mapping->shared;
	if (wait->shared)
		wait->id = hash_mix(hash_mix(mapping->device, mapping->inode),
				    address - mapping->start + mapping->offset);
}

/* The owner of a lock in shared memory may be in any process. */
static void set_holder(const struct futex *futex, uint32_t own_tid)
{
	struct wait_probe *probe = futex->probe;

	if (own_tid >= MOST_TID)
		return;
	/* The memory may have been mapped since the mappings were read. */
	if (!futex->private && probe->reading.wait.kind != WAIT_JOIN &&
	    !maps_find(&probe->target->maps, futex->address) && target_look_again(probe->target))
		set_object(futex, probe->reading.wait.id);
	if (probe->reading.wait.shared)
		probe->shared_owner = (pid_t)own_tid;
	else
		probe->reading.holder_own_tid = (pid_t)own_tid;
}

static bool is_plausible(const struct glibc_mutex *mutex)
{
	bool counts = (mutex->kind & MUTEX_TYPE) == MUTEX_RECURSIVE ||
		      (mutex->kind & (MUTEX_ROBUST | MUTEX_PROTECTS));

	return mutex->users && mutex->users < MOST_TID && counts == (mutex->count > 0) &&
	       !(mutex->kind & ~(MUTEX_TYPE | MUTEX_ROBUST | MUTEX_PROTECTS | MUTEX_FLAGS));
}

static bool read_glibc_mutex(const struct futex *futex)
{
	struct glibc_mutex mutex;

	if (!read_memory(futex, futex->address, &mutex, sizeof(mutex)) || !is_plausible(&mutex))
		return false;

	uint32_t state = futex->expected;

	if (mutex.kind & MUTEX_PROTECTS)
		state &= (1U << MUTEX_CEILING_SHIFT) - 1;
	if (mutex.kind & MUTEX_ROBUST ? !(state & FUTEX_WAITERS) : state != CONTENDED)
		return false;
	set_kind(futex, WAIT_MUTEX);
	if (mutex.kind & MUTEX_ROBUST)
		set_holder(futex, mutex.lock & FUTEX_TID_MASK);
	else if (mutex.lock)
		set_holder(futex, mutex.owner);
	return true;
}

/* Readers leave no trace of who they are. */
static void read_glibc_rwlock(const struct futex *futex)
{
	uint64_t address =
		(futex->address & ~UINT64_C(7)) - offsetof(struct glibc_rwlock, phase_futex);
	struct glibc_rwlock lock;

	/* Readers that give way to a waiting writer sleep on their count, which is never so low. */
	if (futex->expected > RWLOCK_AWAITED)
		return;
	set_object(futex, address);
	if (read_memory(futex, address, &lock, sizeof(lock)) && !lock.padding[0] &&
	    !lock.padding[1] && (lock.readers & RWLOCK_WRITTEN) == RWLOCK_WRITTEN)
		set_holder(futex, lock.writer);
}

/* On x86-64 the first and third words of a thread's control block point at it. */
static bool is_control_block(const uint64_t words[3], uint64_t address)
{
	return words[0] == address && words[2] == address;
}

/* The kernel wakes a joiner through a word of the other's struct pthread, which holds its id. */
static bool read_glibc_join(const struct futex *futex)
{
	enum {
		TID_OFFSET = 0x2d0,
		SEARCHED = 256,
		LAST_JOIN_STATE = 3
	};
	uint64_t words[SEARCHED], start = (futex->address & ~UINT64_C(7)) - sizeof(words);
	uint32_t now;

	if (futex->private || futex->probe->reading.wait.shared || !futex->expected ||
	    !read_memory(futex, futex->address, &now, sizeof(now)) || now != futex->expected)
		return false;
	if (!ARCH_PTHREAD_IS_THREAD_POINTER) {
		set_kind(futex, WAIT_JOIN);
		if (now > LAST_JOIN_STATE)
			set_holder(futex, now);
		return true;
	}
	if (!read_memory(futex, start, words, sizeof(words)))
		return false;
	for (size_t i = SEARCHED - 2; i--;) {
		uint64_t block = start + i * sizeof(*words);

		if (!is_control_block(words + i, block))
			continue;
		set_kind(futex, WAIT_JOIN);
		if (futex->address - block == TID_OFFSET)
			set_holder(futex, now);
		else
			futex->probe->reading.holder_thread_pointer = block;
		return true;
	}
	return false;
}

/* The locks inside malloc keep no owner. That of a FILE has a count, and the holder's pthread_t. */
static void read_glibc_inner_lock(const struct futex *futex)
{
	struct {
		uint32_t lock, count;
		uint64_t owner;
	} stream;
	uint64_t words[3];

	set_kind(futex, WAIT_MUTEX);
	if (ARCH_PTHREAD_IS_THREAD_POINTER &&
	    read_memory(futex, futex->address, &stream, sizeof(stream)) && stream.lock &&
	    stream.count < 1024 && read_memory(futex, stream.owner, words, sizeof(words)) &&
	    is_control_block(words, stream.owner))
		futex->probe->reading.holder_thread_pointer = stream.owner;
}

/* A sem_t has its value, then the number of waiters, then whether it is shared. */
static bool is_glibc_semaphore(const struct futex *futex)
{
	uint32_t words[3];

	return !futex->expected && futex->command == FUTEX_WAIT_BITSET && !(futex->address % 8) &&
	       read_memory(futex, futex->address, words, sizeof(words)) && words[1] &&
	       words[1] < MOST_TID && words[2] == (futex->private ? 0 : FUTEX_PRIVATE_FLAG);
}

/*
 * A stripped glibc has no names for the functions that pthread_join() and sem_wait() jump to. And a
 * thread in pthread_cond_wait() may be taking its mutex back.
 */
static void read_glibc(const struct futex *futex, enum wait_kind named)
{
	if (named == WAIT_RWLOCK) {
		read_glibc_rwlock(futex);
		return;
	}
	if (named == WAIT_SEMAPHORE)
		return;
	if (named == WAIT_CONDITION) {
		if (futex->command == FUTEX_WAIT)
			read_glibc_mutex(futex);
		return;
	}
	if (read_glibc_mutex(futex) || named == WAIT_MUTEX || read_glibc_join(futex) ||
	    named == WAIT_JOIN)
		return;
	if (futex->command == FUTEX_WAIT && futex->expected == CONTENDED)
		read_glibc_inner_lock(futex);
	else if (is_glibc_semaphore(futex))
		set_kind(futex, WAIT_SEMAPHORE);
}

/* musl's plain mutex and its rwlock keep no owner. */
static void read_musl(const struct futex *futex, enum wait_kind named)
{
	enum {
		KEEPS_OWNER = 15,
		JOIN_WORD = ARCH_IS_X86_64 ? 56 : 40
	};
	uint32_t before[3]; /* and the word itself */
	uint64_t self;

	if (!read_memory(futex, futex->address - 8, before, sizeof(before)))
		return;
	if (named == WAIT_MUTEX) {
		set_object(futex, futex->address - 4);
		if (before[1] & KEEPS_OWNER)
			set_holder(futex, before[2] & FUTEX_TID_MASK);
	} else if (named == WAIT_JOIN &&
		   read_memory(futex, futex->address - JOIN_WORD, &self, sizeof(self)) &&
		   self == futex->address - JOIN_WORD) {
		set_holder(futex, before[0]);
	}
}

static bool has_shared_libc(const struct target *target)
{
	vec_each(mapping, &target->maps)
		if (mapping->executable && maps_is_c_library(mapping->path))
			return true;
	return false;
}

static enum wait_kind kind_by_function(const struct waiter *waiter, const struct binary *binary)
{
	size_t seen = 0;

	for (size_t i = 0; i < waiter->depth && seen < NEAR_FRAMES; i++) {
		const struct frame *frame = atomic_load(&waiter->at[i]->frames)->at;

		if (frame->kind != FRAME_NATIVE)
			continue;
		if (frame->module != binary->path)
			break;
		seen++;

		enum wait_kind kind = waiting_find(binary->waiting, waiter->at[i]->address);

		if (kind != WAIT_NONE)
			return kind;
	}
	return WAIT_NONE;
}

/* False unless it is the C library that waits, on its own behalf. */
static bool read_libc(const struct futex *futex)
{
	struct wait_probe *probe = futex->probe;
	struct target *target = probe->target;
	uint64_t pc = probe->waiter->registers->pc;
	const struct mapping *mapping = maps_find(&target->maps, pc);
	struct mapped mapped;
	const struct region *region = mapping ? regions_bind(target, mapping, &mapped) : NULL;

	if (!region || (!region->binary->is_c_library && has_shared_libc(target)))
		return false;

	const struct waiting_functions *functions = binary_waiting_functions(&mapped);

	if (!functions || !functions->flavour)
		return false;
	if (!functions->spans.count) {
		probe->reading.wait.probable = read_glibc_mutex(futex);
		return true;
	}

	enum wait_kind named = waiting_find(functions, pc - region->bias)
				       ?: kind_by_function(probe->waiter, region->binary);

	if (named == WAIT_FUTEX)
		return false;
	set_kind(futex, named ?: WAIT_FUTEX);
	if (functions->flavour == LIBC_FLAVOUR_MUSL)
		read_musl(futex, named);
	else if (named || region->binary->is_c_library)
		read_glibc(futex, named);
	else if (!read_glibc_mutex(futex))
		read_glibc_join(futex);
	return true;
}

/* Libraries with locks of their own, none of which keeps an owner that can be read. */
static enum wait_kind kind_by_name(const struct waiter *waiter)
{
	static const struct {
		const char *part;
		enum wait_kind kind;
	} known[] = {
		{ "Mutex::lock_contended", WAIT_MUTEX },
		{ "Mutex>::lock_contended", WAIT_MUTEX },
		{ "RawMutex::lock_slow", WAIT_MUTEX },
		{ "Mutex::LockSlow", WAIT_MUTEX },
		{ "::read_contended", WAIT_RWLOCK },
		{ "::write_contended", WAIT_RWLOCK },
		{ "RawRwLock::lock_", WAIT_RWLOCK },
		{ "Condvar::wait", WAIT_CONDITION },
		{ "CondVar::Wait", WAIT_CONDITION },
		{ "__atomic_futex_unsigned_base", WAIT_FUTURE },
	};
	size_t seen = 0;

	for (size_t i = 0; i < waiter->depth && seen < NEAR_FRAMES; i++) {
		const struct frame_list *frames = waiter->at[i]->frames;
		const struct frame *frame = &frames->at[frames->count - 1];

		if (frame->kind != FRAME_NATIVE)
			continue;
		seen++;
		for (size_t j = 0; j < ARRAY_SIZE(known); j++)
			if (strstr(frame->name, known[j].part))
				return known[j].kind;
	}
	return WAIT_FUTEX;
}

static struct futex futex_of(struct wait_probe *probe)
{
	return (struct futex){
		.probe = probe,
		.address = probe->arguments[0],
		.expected = probe->arguments[2],
		.command = (int)probe->arguments[1] & FUTEX_CMD_MASK,
		.private = probe->arguments[1] & FUTEX_PRIVATE_FLAG,
	};
}

bool wait_is_like_futex(struct wait_probe *probe)
{
	struct futex futex = futex_of(probe);
	uint32_t word;

	return (futex.command == FUTEX_WAIT || futex.command == FUTEX_WAIT_BITSET) &&
	       probe->arguments[3] && read_memory(&futex, futex.address, &word, sizeof(word)) &&
	       (futex.private || word == futex.expected);
}

void wait_in_futex(struct wait_probe *probe)
{
	struct futex futex = futex_of(probe);
	uint32_t word;

	probe->reading.wait.endless = !probe->arguments[3];
	set_kind(&futex, WAIT_FUTEX);
	set_object(&futex, futex.address);
	if (futex.command == FUTEX_LOCK_PI || futex.command == LOCK_PI2) {
		/* Here the kernel itself lays down that the word holds the owner. */
		set_kind(&futex, WAIT_MUTEX);
		if (read_memory(&futex, futex.address, &word, sizeof(word)))
			set_holder(&futex, word & FUTEX_TID_MASK);
	} else if (!read_libc(&futex)) {
		set_kind(&futex, kind_by_name(probe->waiter));
	}
}
