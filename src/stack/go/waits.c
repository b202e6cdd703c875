#include "stack/go/waits.h"

#include "util/text.h"

enum {
	/* Where the semaphores lie in a sync.Mutex and in a sync.RWMutex, which starts with one. */
	MUTEX_SEMAPHORE = 4,
	WRITER_SEMAPHORE = 8,
	READER_SEMAPHORE = 12,

	ANYWHERE = 0,
	SELECT_DEPTH = 3, /* gopark, selectgo, and the function with the select statement */
};

/* The first rule that fits decides. */
static const struct wait_rule {
	const char *reason; /* how it starts */
	enum go_function function;
	uint8_t within; /* how many frames from the innermost are searched for the function */
	struct go_wait wait;
} rules[] = {
#define REASON(reason, ...)                                                                        \
	{                                                                                          \
		reason, GO_NO_FUNCTION, ANYWHERE,                                                  \
		{                                                                                  \
			.kind = __VA_ARGS__                                                        \
		}                                                                                  \
	}
#define UNDER(reason, function, ...)                                                               \
	{                                                                                          \
		reason, function, ANYWHERE,                                                        \
		{                                                                                  \
			.kind = __VA_ARGS__                                                        \
		}                                                                                  \
	}
#define SELECT_IN(function, wait_kind)                                                             \
	{                                                                                          \
		"select", function, SELECT_DEPTH,                                                  \
		{                                                                                  \
			.kind = (wait_kind)                                                        \
		}                                                                                  \
	}
	UNDER("sync.Mutex.Lock", GO_RWMUTEX_LOCK, WAIT_RWLOCK, true, MUTEX_SEMAPHORE),
	REASON("sync.Mutex.Lock", WAIT_MUTEX, true, MUTEX_SEMAPHORE),
	REASON("sync.RWMutex.Lock", WAIT_RWLOCK, true, WRITER_SEMAPHORE),
	REASON("sync.RWMutex.RLock", WAIT_RWLOCK, true, READER_SEMAPHORE),
	REASON("sync.WaitGroup.Wait", WAIT_JOIN),
	REASON("sync.Cond.Wait", WAIT_CONDITION),

	/* Before Go 1.20 the locks had no reasons of their own, nor a WaitGroup before 1.24. */
	UNDER("semacquire", GO_MUTEX_LOCK, WAIT_MUTEX, true, MUTEX_SEMAPHORE),
	UNDER("semacquire", GO_RWMUTEX_LOCK, WAIT_RWLOCK, true, WRITER_SEMAPHORE),
	UNDER("semacquire", GO_SEMACQUIRE_MUTEX, WAIT_RWLOCK, true, READER_SEMAPHORE),
	UNDER("semacquire", GO_GROUP_WAIT, WAIT_JOIN),
	REASON("semacquire", WAIT_SEMAPHORE),

	REASON("chan receive (nil", WAIT_CHANNEL),
	REASON("chan send (nil", WAIT_CHANNEL),
	REASON("chan ", WAIT_CHANNEL, true),
	SELECT_IN(GO_SQL_BORROW, WAIT_POOL),
	SELECT_IN(GO_HTTP_ROUND_TRIP, WAIT_REPLY),
	SELECT_IN(GO_HTTP_READ_LOOP, WAIT_EVENTS),
	SELECT_IN(GO_HTTP_WRITE_LOOP, WAIT_EVENTS),
	REASON("select", WAIT_CHANNEL),
	REASON("sleep", WAIT_SLEEP),

	UNDER("IO wait", GO_ACCEPT, WAIT_ACCEPT),
	UNDER("IO wait", GO_CONNECT, WAIT_CONNECT),
	UNDER("IO wait", GO_WRITE, WAIT_SEND),
	UNDER("IO wait", GO_HTTP_READ, WAIT_REQUEST),
	UNDER("IO wait", GO_HTTP_WATCH, WAIT_REQUEST),
	UNDER("IO wait", GO_HTTP_READ_LOOP, WAIT_EVENTS),
	UNDER("IO wait", GO_SQL_DRIVER, WAIT_REPLY),

	/* The runtime's own goroutines. */
	REASON("GC worker (idle)", WAIT_EVENTS),
	REASON("GC sweep wait", WAIT_EVENTS),
	REASON("GC scavenge wait", WAIT_EVENTS),
	REASON("force gc (idle)", WAIT_EVENTS),
	REASON("finalizer wait", WAIT_EVENTS),
	REASON("cleanup wait", WAIT_EVENTS),
	REASON("GOMAXPROCS updater (idle)", WAIT_EVENTS),
	REASON("trace reader (blocked)", WAIT_EVENTS),
};

static bool fits(const struct go_program *program, const struct wait_rule *rule,
		 const uint64_t *addresses, size_t depth)
{
	if (rule->within != ANYWHERE)
		depth = MIN(depth, rule->within);
	for (size_t i = 0; i < depth; i++)
		if (go_is_in(program, rule->function, addresses[i]))
			return true;
	return rule->function == GO_NO_FUNCTION;
}

struct go_wait go_wait_of_goroutine(const struct go_program *program, const char *reason,
				    const uint64_t *addresses, size_t depth)
{
	for (size_t i = 0; reason && i < ARRAY_SIZE(rules); i++)
		if (text_starts_with(reason, rules[i].reason) &&
		    fits(program, &rules[i], addresses, depth))
			return rules[i].wait;
	return (struct go_wait){ .kind = WAIT_OTHER };
}

static bool passes_through(const struct go_program *program, const struct waiter *waiter,
			   enum go_function function)
{
	for (size_t i = 0; i < waiter->depth; i++)
		if (go_is_in(program, function, waiter->at[i]->address + program->bias))
			return true;
	return false;
}

/*
 * A goroutine that blocks gives its thread up, so only the scheduler sleeps in these two functions.
 * A system call of the program's own is left as the walker has read it.
 */
void go_wait_of_thread(const struct go_program *program, const struct waiter *waiter,
		       struct wait_reading *reading)
{
	uint64_t pc = waiter->registers->pc;
	enum wait_kind kind = WAIT_EVENTS;

	if (!go_is_in(program, GO_FUTEX, pc) && !go_is_in(program, GO_USLEEP, pc))
		return;
	if (passes_through(program, waiter, GO_RUNTIME_LOCK))
		kind = WAIT_FUTEX;
	else if (passes_through(program, waiter, GO_SIGNAL_RECEIVE))
		kind = WAIT_SIGNAL;
	*reading = (struct wait_reading){ .wait = { .kind = kind, .call = waiter->call } };
}
