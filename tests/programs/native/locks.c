/*
 * Thread "owner" takes a lock of every kind, and a thread that is named for each waits for it.
 * Prints the owner's id, then the ids of two children that wait for what a fork left them.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "park.h"

enum {
	PRIVATE_WAIT = 128
}; /* musl has no linux/futex.h */
enum {
	NORMAL,
	RECURSIVE,
	CHECKED,
	ROBUST,
	INHERITING,
	MARKED_SHARED,
	KINDS
};

static pthread_mutex_t mutexes[KINDS], *shared, *abandoned, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, perused = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t empty, taken;
static pthread_t owner;
static pid_t owner_id;

static void prepare(pthread_mutex_t *mutex, int kind)
{
	pthread_mutexattr_t how;

	pthread_mutexattr_init(&how);
	if (kind == RECURSIVE || kind == CHECKED)
		pthread_mutexattr_settype(&how, kind == CHECKED ? PTHREAD_MUTEX_ERRORCHECK
								: PTHREAD_MUTEX_RECURSIVE);
	if (kind == ROBUST)
		pthread_mutexattr_setrobust(&how, PTHREAD_MUTEX_ROBUST);
	if (kind == INHERITING)
		pthread_mutexattr_setprotocol(&how, PTHREAD_PRIO_INHERIT);
	if (kind == MARKED_SHARED)
		pthread_mutexattr_setpshared(&how, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(mutex, &how);
}

static void *own(void *unused)
{
	owner_id = syscall(SYS_gettid);
	for (int kind = 0; kind < KINDS; kind++)
		pthread_mutex_lock(&mutexes[kind]);
	pthread_mutex_lock(&mutexes[RECURSIVE]);
	pthread_mutex_lock(shared);
	pthread_rwlock_wrlock(&written);
	pthread_rwlock_rdlock(&perused);
	flockfile(stderr);
	sem_post(&taken);
	park();
	return unused;
}

static void *lock(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

static void *lock_for_a_day(void *mutex)
{
	pthread_mutex_timedlock(mutex, &(struct timespec){ .tv_sec = time(NULL) + 86400 });
	return NULL;
}

static void *lock_to_read(void *rwlock)
{
	pthread_rwlock_rdlock(rwlock);
	return NULL;
}

static void *lock_to_write(void *rwlock)
{
	pthread_rwlock_wrlock(rwlock);
	return NULL;
}

static void *lock_stream(void *stream)
{
	flockfile(stream);
	return NULL;
}

static void *join(void *unused)
{
	pthread_join(owner, NULL);
	return unused;
}

static void *await(void *unused)
{
	pthread_mutex_lock(&guard);
	for (;;)
		pthread_cond_wait(&never, &guard);
	return unused;
}

static void *take(void *semaphore)
{
	while (sem_wait(semaphore))
		continue;
	return NULL;
}

static void *meet(void *unused)
{
	pthread_barrier_wait(&barrier);
	return unused;
}

/* Another library's lock, whose memory happens to read as a mutex with an owner. */
static void *imitate(void *unused)
{
	uint32_t words[10] = { 2, 0, owner_id, 1 };

	for (;;)
		syscall(SYS_futex, words, PRIVATE_WAIT, 2, NULL);
	return unused;
}

static pthread_t start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;

	prctl(PR_SET_NAME, name); /* the new thread inherits it */
	pthread_create(&thread, NULL, run, argument);
	prctl(PR_SET_NAME, "main");
	return thread;
}

static pid_t fork_to_lock(pthread_mutex_t *mutex)
{
	pid_t child = fork();

	if (!child) {
		lock(mutex);
		_exit(0);
	}
	return child;
}

int main(void)
{
	static const char *const names[KINDS] = { "normal", "recursive",  "checked",
						  "robust", "inheriting", "marked" };

	shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	abandoned = shared + 1;
	prepare(shared, MARKED_SHARED);
	prepare(abandoned, MARKED_SHARED);
	for (int kind = 0; kind < KINDS; kind++)
		prepare(&mutexes[kind], kind);
	sem_init(&empty, 0, 0);
	sem_init(&taken, 0, 0);
	pthread_barrier_init(&barrier, NULL, 2);
	owner = start("owner", own, NULL);
	take(&taken);

	pid_t left = fork_to_lock(&mutexes[NORMAL]), sharing = fork_to_lock(shared);

	pthread_join(start("quitter", lock, abandoned), NULL);
	start("abandoned", lock, abandoned);
	start("shared", lock, shared);
	for (int kind = 0; kind < KINDS; kind++)
		start(names[kind], lock, &mutexes[kind]);
	start("timed", lock_for_a_day, &mutexes[NORMAL]);
	start("reader", lock_to_read, &written);
	start("writer", lock_to_write, &written);
	start("after_reader", lock_to_write, &perused);
	start("stream", lock_stream, stderr);
	start("join", join, NULL);
	start("condition", await, NULL);
	start("semaphore", take, &empty);
	start("barrier", meet, NULL);
	start("imitation", imitate, NULL);
	printf("%d %d %d\n", owner_id, left, sharing);
	fflush(stdout);
	park();
}
