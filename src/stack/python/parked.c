#include "stack/python/parked.h"

#include "util/intern.h"
#include "util/text.h"

/* A hash of the waiter's calls, or 0 if it has none. */
static uint64_t read_waiter(const struct python_waiter *waiter, struct python_frames *frames)
{
	uint64_t sum = 0;

	python_frames_clear(frames);
	if (!waiter->read(waiter->reader, waiter->object, frames))
		return 0;
	vec_each(frame, &frames->list)
		sum = hash_mix(hash_mix(hash_mix(sum, frame->address), frame->position.code),
			       frame->position.instruction);
	return sum;
}

/* What the innermost call of a task or greenlet waits for. The first rule that fits decides. */
static const struct {
	const char *file, *function; /* the file's end; and NULL for any function */
	enum wait_kind kind;
	const char *reason;
} reasons[] = {
	{ "asyncio/tasks.py", "sleep", WAIT_SLEEP, "sleep" },
	{ "asyncio/tasks.py", NULL, WAIT_FUTURE, "await tasks" },
	{ "asyncio/taskgroups.py", NULL, WAIT_FUTURE, "await tasks" },
	{ "asyncio/queues.py", "get", WAIT_CHANNEL, "Queue.get" },
	{ "asyncio/queues.py", "put", WAIT_CHANNEL, "Queue.put" },
	{ "asyncio/locks.py", "Lock.acquire", WAIT_LOCK, "Lock.acquire" },
	{ "asyncio/locks.py", "Semaphore.acquire", WAIT_SEMAPHORE, "Semaphore.acquire" },
	/* Before 3.11 a frame does not name its class. */
	{ "asyncio/locks.py", "acquire", WAIT_OTHER, "acquire" },
	{ "asyncio/locks.py", NULL, WAIT_CONDITION, "wait" },
	{ "asyncio/streams.py", NULL, WAIT_OTHER, "stream" },
	{ "gevent/hub.py", "sleep", WAIT_SLEEP, "sleep" },
};

static void give_reason(struct parked *parked)
{
	const struct frame *frame = parked->at[0]->frames->at;

	parked->kind = WAIT_OTHER;
	for (size_t i = 0; frame->file && i < ARRAY_SIZE(reasons); i++) {
		if (text_ends_with(frame->file, reasons[i].file) &&
		    text_ends_with(frame->name, reasons[i].function ?: "")) {
			parked->kind = reasons[i].kind;
			parked->reason = intern(reasons[i].reason);
			return;
		}
	}
}

void python_parked_visit(python_waiter_vec *waiters, struct python_codes *codes,
			 struct python_heap *heap, parked_fn *visit, void *context)
{
	struct python_frames frames = { 0 };
	VEC(const struct location *) stack = { 0 };

	vec_each(waiter, waiters)
		waiter->first_reading = read_waiter(waiter, &frames);
	memory_forget(heap->memory);
	vec_each(waiter, waiters) {
		if (!waiter->first_reading ||
		    read_waiter(waiter, &frames) != waiter->first_reading ||
		    python_frames_name(&frames, codes, heap) < frames.list.count)
			continue;
		stack.count = 0;
		vec_each(frame, &frames.list)
			if (frame->location)
				vec_push(&stack, frame->location);
		if (frames.cut)
			vec_push(&stack, location_cut());
		if (!stack.count)
			continue;

		struct parked parked = {
			.name = waiter->name, .count = 1, .at = stack.at, .depth = stack.count
		};

		give_reason(&parked);
		visit(context, &parked);
	}
	vec_free(&frames.list);
	vec_free(&stack);
}
