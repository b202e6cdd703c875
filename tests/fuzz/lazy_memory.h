/*
 * Memory in which a word gets its value from the next bytes of the input when it
 * is first read. So every pointer leads somewhere, and each byte of the input decides something.
 *
 * After so many reads all fail, as when a process ends, since a reader that is led in a circle
 * would otherwise spend the run on its own limit. One input in a few thousand may read on, which
 * shows that such a limit is there.
 */
#pragma once

#include <string.h>

#include "proc/memory.h"
#include "util/hash.h"
#include "util/macros.h"

/* Its cache of whole pages would use up the input at once, so these four are defined anew below. */
#define memory_read paged_read
#define memory_u64 paged_u64
#define memory_u32 paged_u32
#define memory_string paged_string
#include "proc/memory.c" /* NOLINT(bugprone-suspicious-include) */
#undef memory_read
#undef memory_u64
#undef memory_u32
#undef memory_string

/* The fuzzer has nothing to learn from this code, and tracing it would take most of the time. */
#ifdef __clang__
#define UNTRACED __attribute__((no_sanitize("coverage", "address", "undefined")))
#else
#define UNTRACED
#endif

enum {
	LAZY_SLOTS = 4096,
	LAZY_READS = 600,
	LAZY_UNLIMITED_ONE_IN = 4096,
};

static struct {
	const uint8_t *input;
	size_t input_left;
	uint64_t reads_left, run;
	/* A word that has lost its slot gets a new value, as if the process had changed it. */
	struct lazy_word {
		uint64_t run, number, value;
	} words[LAZY_SLOTS];
} lazy;

/* The input's next word, for the fuzzer's own choices; 0 at its end. */
static inline UNTRACED uint64_t lazy_take(void)
{
	uint64_t value = 0;

	if (lazy.input_left >= sizeof(value)) {
		memcpy(&value, lazy.input, sizeof(value));
		lazy.input += sizeof(value);
		lazy.input_left -= sizeof(value);
	}
	return value;
}

static inline UNTRACED struct lazy_word *lazy_slot(uint64_t number)
{
	return &lazy.words[(number ^ number >> 12 ^ number >> 29) % LAZY_SLOTS];
}

/* Gives an aligned word its value beforehand. */
static inline UNTRACED void lazy_put(uint64_t address, uint64_t value)
{
	*lazy_slot(address / 8) = (struct lazy_word){ lazy.run, address / 8, value };
}

static inline UNTRACED bool lazy_read(uint64_t address, uint8_t *out, size_t size)
{
	if (!lazy.reads_left || address + size < address)
		return false;
	lazy.reads_left--;
	for (size_t done = 0; done < size;) {
		uint64_t number = (address + done) / 8;
		struct lazy_word *word = lazy_slot(number);

		if (word->run != lazy.run || word->number != number) {
			if (lazy.input_left < 8)
				return false;
			*word = (struct lazy_word){ lazy.run, number, lazy_take() };
		}
		for (unsigned byte = (address + done) % 8; byte < 8 && done < size; byte++)
			out[done++] = word->value >> 8 * byte;
	}
	return true;
}

static bool lazy_read_checked(UNUSED void *context, uint64_t address, void *out, size_t size)
{
	/* This is checked, so a reader that gives too small a buffer is caught. */
	memset(out, 0, size);
	return lazy_read(address, out, size);
}

bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size)
{
	return lazy_read_checked(memory, address, out, size);
}

UNTRACED uint64_t memory_u64(UNUSED struct memory *memory, uint64_t address)
{
	uint64_t value;

	return lazy_read(address, (uint8_t *)&value, sizeof(value)) ? value : 0;
}

UNTRACED uint32_t memory_u32(UNUSED struct memory *memory, uint64_t address)
{
	uint32_t value;

	return lazy_read(address, (uint8_t *)&value, sizeof(value)) ? value : 0;
}

bool memory_string(UNUSED struct memory *memory, uint64_t address, char *out, size_t size)
{
	memset(out, 0, size);
	for (size_t done = 0, part; done + 1 < size; done += part) {
		part = MIN(8 - (address + done) % 8, size - 1 - done);
		if (!lazy_read(address + done, (uint8_t *)out + done, part)) {
			out[0] = '\0';
			return false;
		}
		if (memchr(out + done, '\0', part))
			break;
	}
	return size;
}

static inline struct memory *lazy_memory_open(const uint8_t *data, size_t size)
{
	static struct memory *memory;

	if (!memory)
		memory = memory_open_custom(lazy_read_checked, NULL);
	lazy.input = data;
	lazy.input_left = size;
	lazy.reads_left = hash_bytes(data, size) % LAZY_UNLIMITED_ONE_IN ? LAZY_READS : UINT64_MAX;
	lazy.run++;
	return memory;
}
