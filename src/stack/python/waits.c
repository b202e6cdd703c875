#include "stack/python/waits.h"

#include <string.h>
#include <sys/syscall.h>

#include "stack/interp.h"
#include "stack/python/gil.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	CALLS = 3,	      /* the innermost Python frames, which tell the kind of wait */
	SEARCHED_WORDS = 128, /* of the C stack, down to the lock's own method */
	NEAR_BYTES = 1024,    /* what lies so near the stack pointer is on the stack */
	MOST_KNOWN = 1 << 14,
};

/* Finding these takes many reads, so they are kept while the thread waits in the same place. */
struct known {
	uint64_t place;
	uint64_t lock;	    /* or 0 */
	uint64_t condition; /* or 0 */
};

/* One wait that is being read. */
struct question {
	struct python_waits *waits;
	struct python_heap *heap;
	const struct waiter *waiter;
	const struct frame *calls[CALLS]; /* innermost first; NULL beyond the last */

	uint64_t semaphore; /* the futex */
	uint64_t parked_on; /* from 3.13, the address that the parking lot was given; or 0 */
	bool endless;
};

/* What Condition.wait() serves as, by its caller. The first rule that fits decides. */
static const struct {
	size_t call;
	const char *file, *function;
	enum wait_kind kind;
	const char *object;
} condition_rules[] = {
	{ 1, "_base.py", "result", WAIT_FUTURE, "concurrent.futures.Future" },
	{ 1, "_base.py", "exception", WAIT_FUTURE, "concurrent.futures.Future" },
	{ 2, "_base.py", "wait", WAIT_FUTURE, "concurrent.futures.Future" },
	{ 2, "_base.py", "as_completed", WAIT_FUTURE, "concurrent.futures.Future" },
	{ 1, "queue.py", "get", WAIT_CHANNEL, "queue.Queue.get" },
	{ 1, "queue.py", "put", WAIT_CHANNEL, "queue.Queue.put" },
	{ 1, "queue.py", "join", WAIT_CONDITION, "queue.Queue.join" },
	{ 1, "threading.py", "acquire", WAIT_SEMAPHORE, "threading.Semaphore" },
	{ 1, "threading.py", "wait", WAIT_CONDITION, "threading.Event" },
	{ 1, "threading.py", "_wait", WAIT_CONDITION, "threading.Barrier" },
	{ 2, "threading.py", "_wait", WAIT_CONDITION, "threading.Barrier" },
	{ 0, "threading.py", "wait", WAIT_CONDITION, "threading.Condition" },
};

void python_waits_free(struct python_waits *waits)
{
	python_holders_free(&waits->holders);
	hash_free(&waits->known, free);
	vec_free(&waits->frames.list);
}

/* Python 2 spells one of the files Queue.py. From 3.11 the name starts with the class. */
static bool is_call(const struct frame *frame, const char *file, const char *function)
{
	if (!frame || !frame->file || strcasecmp(text_basename(frame->file), file) != 0)
		return false;

	const char *dot = strrchr(frame->name, '.');

	return !strcmp(dot ? dot + 1 : frame->name, function);
}

static bool is_in_threading(const struct question *question, size_t call, const char *function)
{
	return is_call(question->calls[call], "threading.py", function);
}

/* The first argument of one of the innermost calls; 0 unless the frames are still the waiter's. */
static uint64_t read_self(const struct question *question, size_t call)
{
	struct python_waits *waits = question->waits;
	struct python_heap *heap = waits->threads->heap;
	struct python_frames *frames = &waits->frames;
	size_t named = 0;

	memory_forget(heap->memory);
	python_frames_clear(frames);

	uint64_t address = python_thread_top_frame(
		heap,
		python_thread_find(waits->threads, question->waiter->registers->thread_pointer));

	for (size_t i = 0; i < 2 * CALLS && python_frames_add_one(frames, heap, address); i++) {
		const struct python_frame *frame = &frames->list.at[i];
		const struct location *location;

		address = frame->previous;
		if (frame->is_shim)
			continue;
		if (python_code_locate(waits->codes, question->heap, &frame->position, &location) !=
			    PYTHON_NAMED ||
		    location->frames->at != question->calls[named])
			break;
		if (named++ == call)
			return python_reference(heap, frame->address, heap->at.frame_locals);
	}
	return 0;
}

/* Each of these types has its semaphore, or else what it parks on, as its first field. */
static bool is_awaited(const struct question *question, uint64_t object)
{
	struct python_heap *heap = question->heap;

	if (question->parked_on ? object + heap->at.object_size != question->parked_on
				: python_first_field(heap, object) != question->semaphore)
		return false;

	enum python_kind kind = python_kind_of(heap, object);

	return kind == PYTHON_LOCK || kind == PYTHON_RLOCK || kind == PYTHON_SIMPLE_QUEUE;
}

static uint64_t lock_behind(const struct question *question, uint64_t word)
{
	struct python_heap *heap = question->heap;

	if (word % 8 || word < 0x10000 || word >> 48 ||
	    word - question->waiter->registers->r[ABI_SP] < NEAR_BYTES)
		return 0;
	/* Python 2 keeps only the bound method while it waits. */
	if (heap->minor == PYTHON_2 && !is_awaited(question, word))
		word = python_word(heap, word, heap->at.builtin_self);
	return is_awaited(question, word) ? word : 0;
}

/* A semaphore does not point back at its lock, but the method that waits keeps the lock at hand. */
static uint64_t search_lock(const struct question *question)
{
	const struct abi_registers *registers = question->waiter->registers;
	uint64_t lock = 0;

	for (size_t i = 0; i < ABI_REGISTERS && !lock; i++)
		lock = lock_behind(question, registers->r[i]);
	for (int64_t i = 0; i < SEARCHED_WORDS && !lock; i++)
		lock = lock_behind(question,
				   python_word(question->heap, registers->r[ABI_SP], 8 * i));
	return lock;
}

static struct known find_objects(const struct question *question)
{
	struct python_heap *heap = question->heap;
	struct known found = { 0 };

	if (is_in_threading(question, 0, "wait")) {
		/* Once notified, it waits for the condition's own lock. */
		found.condition = read_self(question, 0);
		found.lock = python_attribute(heap, found.condition, "_lock",
					      &question->waits->lock_hint);
	} else if (question->parked_on) {
		found.lock = question->parked_on - heap->at.object_size;
	} else if (question->semaphore) {
		found.lock = search_lock(question);
	}
	if (!found.lock || !is_awaited(question, found.lock))
		found.lock = 0;
	return found;
}

static struct known recall_objects(const struct question *question)
{
	struct hash *table = &question->waits->known;
	const struct waiter *waiter = question->waiter;
	struct known *known = hash_get(table, waiter->tid);
	uint64_t place = hash_mix(hash_mix(question->semaphore, question->parked_on),
				  hash_bytes(question->calls, sizeof(question->calls)));

	if (known && known->place == place && (!known->lock || is_awaited(question, known->lock)))
		return *known;
	if (!known) {
		if (table->count >= MOST_KNOWN)
			hash_free(table, free);
		known = xmalloc(sizeof(*known));
		hash_put(table, waiter->tid, known);
	}
	*known = find_objects(question);
	known->place = place;
	return *known;
}

/* Python knows a thread by its pthread_t. */
static void set_holder(const struct python_waits *waits, struct wait_reading *reading, uint64_t id)
{
	reading->holder_thread_pointer = id ? id + waits->threads->pthread_offset : 0;
}

static bool read_gil(struct python_waits *waits, const struct waiter *waiter,
		     struct wait_reading *reading)
{
	uint64_t gil = python_gil_awaited(waits->threads, waiter->registers);

	if (!gil)
		return false;
	/* The futex has a time limit only so that the waiter can ask the holder to let go. */
	interp_rename_wait(reading, WAIT_GIL, "", gil, true);
	reading->wait.call = intern("GIL");
	set_holder(waits, reading,
		   python_thread_id(waits->threads, python_gil_holder(waits->threads, gil)));
	/* A thread that is handing it over sleeps on it too. */
	if (reading->holder_thread_pointer == waiter->registers->thread_pointer)
		reading->holder_thread_pointer = 0;
	return true;
}

static bool read_join(const struct question *question, struct wait_reading *reading)
{
	struct python_heap *heap = question->heap;
	bool is_2 = heap->minor == PYTHON_2;
	uint64_t thread = 0;

	if (is_2 ? is_in_threading(question, 1, "join")
		 : is_in_threading(question, 0, "join") ||
			    is_in_threading(question, 0, "_wait_for_tstate_lock"))
		thread = read_self(question, is_2);
	else if (!is_in_threading(question, 0, "_shutdown"))
		return false;
	interp_rename_wait(reading, WAIT_JOIN, "threading.Thread", thread, question->endless);
	set_holder(question->waits, reading,
		   python_number(heap,
				 python_attribute(heap, thread, is_2 ? "_Thread__ident" : "_ident",
						  &question->waits->ident_hint)));
	return true;
}

/* In Python 2 an RLock is written in Python, around a plain lock. */
static bool read_old_rlock(const struct question *question, struct wait_reading *reading)
{
	struct python_heap *heap = question->heap;

	if (heap->minor != PYTHON_2 || !(is_in_threading(question, 0, "acquire") ||
					 is_in_threading(question, 0, "_acquire_restore")))
		return false;

	uint64_t lock = read_self(question, 0);
	uint64_t owner =
		python_attribute(heap, lock, "_RLock__owner", &question->waits->owner_hint);

	if (!owner)
		return false;
	interp_rename_wait(reading, WAIT_LOCK, "threading.RLock", lock, question->endless);
	set_holder(question->waits, reading, python_number(heap, owner));
	return true;
}

static void read_lock(const struct question *question, uint64_t lock, struct wait_reading *reading)
{
	struct python_waits *waits = question->waits;
	struct python_heap *heap = question->heap;
	enum python_kind kind = python_kind_of(heap, lock);
	uint64_t owner;

	if (kind == PYTHON_SIMPLE_QUEUE) {
		interp_rename_wait(reading, WAIT_CHANNEL, "queue.SimpleQueue.get", lock,
				   question->endless);
	} else if (kind == PYTHON_RLOCK) {
		interp_rename_wait(reading, WAIT_LOCK, "threading.RLock", lock, question->endless);
		/* The owner follows the semaphore, or the mutex. */
		if (memory_read_now(heap->memory, lock + heap->at.object_size + sizeof(uint64_t),
				    &owner, sizeof(owner)))
			set_holder(waits, reading, owner);
	} else {
		interp_rename_wait(reading, WAIT_LOCK, "threading.Lock", lock, question->endless);
		owner = python_holder_find(&waits->holders, lock, waits->codes->rounds.round);
		set_holder(waits, reading, python_thread_id(waits->threads, owner));
		reading->wait.probable = reading->holder_thread_pointer;
	}
}

static void read_condition(const struct question *question, uint64_t condition,
			   struct wait_reading *reading)
{
	for (size_t i = 0; i < ARRAY_SIZE(condition_rules); i++) {
		if (is_call(question->calls[condition_rules[i].call], condition_rules[i].file,
			    condition_rules[i].function)) {
			interp_rename_wait(reading, condition_rules[i].kind,
					   condition_rules[i].object, condition, question->endless);
			return;
		}
	}
}

static void read_futex(struct question *question)
{
	const struct abi_registers *registers = question->waiter->registers;
	struct python_heap *heap = question->heap;

	question->semaphore = registers->arguments[0];
	question->endless = !registers->arguments[3];
	/* The parking lot's entry is on the stack: the address waited for, then a semaphore. */
	if (heap->minor >= 13 && question->semaphore - registers->r[ABI_SP] < NEAR_BYTES &&
	    !memory_read_now(heap->memory, question->semaphore - sizeof(uint64_t),
			     &question->parked_on, sizeof(question->parked_on)))
		question->parked_on = 0;
}

void python_waits_read(struct python_waits *waits, const struct waiter *waiter,
		       struct wait_reading *reading)
{
	struct question question = { .waits = waits,
				     .heap = waits->threads->lasting,
				     .waiter = waiter };
	enum wait_kind kind = reading->wait.kind;

	if (read_gil(waits, waiter, reading) || kind == WAIT_MUTEX || kind == WAIT_RWLOCK ||
	    !interp_innermost(waiter->at, waiter->depth, FRAME_PYTHON, question.calls, CALLS))
		return;
	/* Python 2 has no timed locks: its conditions poll, and sleep in between. */
	if (waiter->registers->syscall == SYS_futex)
		read_futex(&question);
	else if (question.heap->minor != PYTHON_2 || !is_in_threading(&question, 0, "wait"))
		return;
	if (read_join(&question, reading) || read_old_rlock(&question, reading))
		return;

	struct known known = recall_objects(&question);

	if (known.lock)
		read_lock(&question, known.lock, reading);
	else if (is_in_threading(&question, 0, "wait"))
		read_condition(&question, known.condition, reading);
}
