/*
 * Reads another process's memory without stopping it. What is read is untrusted, and may be torn.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct memory;

struct memory *memory_open(pid_t pid);
void memory_close(struct memory *memory);

/* All or nothing, straight from the process. */
bool memory_read_now(struct memory *memory, uint64_t address, void *out, size_t size);
/* The same, up to the first page that cannot be read. Returns the length. */
size_t memory_read_some(struct memory *memory, uint64_t address, void *out, size_t size);

struct memory_piece {
	uint64_t address;
	void *out;
	size_t size;
	bool read;
};

/* Each piece all or nothing, in order and straight from the process, with few system calls. */
void memory_read_pieces(struct memory *memory, struct memory_piece *pieces, size_t count);

/* All or nothing, from whole pages that are kept until memory_forget(). */
bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size);
/* Through the same pages; 0 where it cannot be read. */
uint64_t memory_u64(struct memory *memory, uint64_t address);
uint32_t memory_u32(struct memory *memory, uint64_t address);
/* False if unreadable. A string that does not fit is cut. */
bool memory_string(struct memory *memory, uint64_t address, char *out, size_t size);
void memory_forget(struct memory *memory);

/* For tests and fuzzers: memory that is whatever `read` says. */
typedef bool memory_read_fn(void *context, uint64_t address, void *out, size_t size);
struct memory *memory_open_custom(memory_read_fn *read, void *context);
