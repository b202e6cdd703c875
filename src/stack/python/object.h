/*
 * Reads objects of a live interpreter. Any address may be given: what is not the object expected
 * gives 0, false or NULL. The caller owns the struct and its `memory`.
 */
#pragma once

#include "bpf/python_abi.h"
#include "stack/prefetch.h"
#include "stack/python/layout.h"
#include "util/hash.h"

enum {
	PYTHON_TEXT_BYTES = 1024, /* longer names and paths are cut */
	PYTHON_MOST_BASES = 32,
};

struct python_heap {
	struct memory *memory;
	struct prefetch *prefetch; /* tried first; or NULL */
	int minor;
	struct python_offsets at;
	struct hash kinds; /* by the address of a type */
};

/* An object's type, or the type that it derives from. */
enum python_kind {
	PYTHON_OTHER = 1,
	PYTHON_BUILTIN, /* a function or bound method that is written in C */
	PYTHON_BYTES,
	PYTHON_CODE,
	PYTHON_DICT,
	PYTHON_FRAME,
	PYTHON_GENERATOR, /* or a coroutine, or an asynchronous generator */
	PYTHON_GREENLET,
	PYTHON_INT,
	PYTHON_LOCK,
	PYTHON_METHOD_DESCRIPTOR,
	PYTHON_MODULE,
	PYTHON_RESUMER, /* awaitable, and resumes the generator that is its first field */
	PYTHON_RLOCK,
	PYTHON_SET,
	PYTHON_SIMPLE_QUEUE,
	PYTHON_STRING,
	PYTHON_TASK, /* of _asyncio */
	PYTHON_WEAKREF,
};

void python_heap_free(struct python_heap *heap);

static inline bool python_read(struct python_heap *heap, uint64_t address, void *out, size_t size)
{
	return (heap->prefetch && prefetch_read(heap->prefetch, address, out, size)) ||
	       memory_read(heap->memory, address, out, size);
}

static inline uint64_t python_word(struct python_heap *heap, uint64_t address, int64_t offset)
{
	uint64_t word;

	return address && python_read(heap, address + offset, &word, sizeof(word)) ? word : 0;
}

/* A local variable or a value of a frame, which from 3.14 has tags in its lowest bits. */
static inline uint64_t python_reference(struct python_heap *heap, uint64_t address, int64_t offset)
{
	return python_word(heap, address, offset) & ~(uint64_t)ABI_PYTHON_TAG_BITS;
}

/* The first field after the header: a module's dict, a weak reference's object, a length. */
static inline uint64_t python_first_field(struct python_heap *heap, uint64_t object)
{
	return python_word(heap, object, heap->at.object_size);
}

/* Notices, within a few turns, that a chain of pointers leads in a circle. Zero it first. */
struct python_loop_guard {
	uint64_t steps, landmark;
};

static inline bool python_loops(struct python_loop_guard *guard, uint64_t address)
{
	if (address == guard->landmark)
		return true;
	guard->steps++;
	if (!(guard->steps & (guard->steps - 1)))
		guard->landmark = address;
	return false;
}

enum python_kind python_kind_of(struct python_heap *heap, uint64_t object);

/* An int from 0 to 2**60. */
uint64_t python_number(struct python_heap *heap, uint64_t object);
/* A str as UTF-8. */
bool python_text(struct python_heap *heap, uint64_t object, char out[PYTHON_TEXT_BYTES]);
