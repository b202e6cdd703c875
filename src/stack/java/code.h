/*
 * HotSpot's code cache: which blob holds an address, and what frames the address stands for.
 * Blobs and sites belong to the struct java_code, and last until java_code_begin().
 */
#pragma once

#include "stack/java/scope.h"
#include "util/alloc.h"
#include "util/hash.h"

enum {
	JAVA_MOST_HEAPS = 8,
};

enum java_blob_kind {
	JAVA_BLOB_STUB,
	JAVA_BLOB_INTERPRETER,
	JAVA_BLOB_COMPILED,
	JAVA_BLOB_NATIVE_WRAPPER, /* compiled too, but has no scopes */
	JAVA_BLOB_ADAPTER,	  /* moves arguments between interpreted and compiled code */
	JAVA_BLOB_SAFEPOINT,	  /* is entered from a poll, not by a call */
	JAVA_BLOB_CONTINUATION,	  /* holds the return barrier of virtual threads */
};

/* Enough to tell a blob from any that takes its place. */
struct java_blob_identity {
	uint64_t name; /* the address of the text */
	uint32_t size, compile_id;
};

struct java_blob {
	uint64_t address, code, end;
	uint64_t frame_size; /* in bytes, with the return address; 0 if it has none or varies */
	enum java_blob_kind kind;
	/* A deoptimised frame returns to one of these, and keeps its true address in a slot. */
	uint64_t deopt[2], original_pc_offset;

	struct java_blob_identity identity;
	const struct location *location;
	uint64_t checked; /* the round in which it was last seen to be there */
	bool gone;
};

struct java_site {
	struct java_blob *blob;
	struct java_scope scope;
	const struct location *location;
};

/* Zeroed, then java_code_open(). */
struct java_code {
	const struct java_vm *vm;
	struct java_code_heap {
		uint64_t low, high, segments;
		unsigned shift;
	} heaps[JAVA_MOST_HEAPS];
	size_t heap_count;
	uint64_t call_return; /* where a Java method that was called from C++ returns to */

	struct hash blobs, sites; /* by address */
	struct arena storage;
	size_t stored;
	uint64_t round;
};

void java_code_open(struct java_code *code, const struct java_vm *vm);
void java_code_close(struct java_code *code);
/* From here on, each blob is checked again before it is used. */
void java_code_begin(struct java_code *code);

bool java_code_contains(const struct java_code *code, uint64_t address);
static inline bool java_blob_is_deopt(const struct java_blob *blob, uint64_t pc)
{
	return pc == blob->deopt[0] || pc == blob->deopt[1];
}

/* NULL if no blob's code is there. */
struct java_site *java_code_find(struct java_code *code, uint64_t address);
/* The frames at a site, inlined ones too; NULL if they cannot be read. */
const struct location *java_code_locate(struct java_code *code, struct java_site *site);
/* The same for a blob as a whole: a method without a line, or a stub. */
const struct location *java_code_locate_blob(struct java_code *code, struct java_blob *blob);
