/*
 * Turns functions and offsets into locations, with name, file and line. Each result is remembered
 * under the addresses of several objects that it came from, so a moved object makes a new entry.
 */
#pragma once

#include "model/location.h"
#include "stack/v8/code.h"

/* A zeroed one is empty. */
struct v8_places {
	struct hash locations;
	struct hash scripts; /* where their lines start */
	size_t line_count;
};

void v8_places_clear(struct v8_places *places);

/* A SharedFunctionInfo's Script; 0 for a function that is built into V8. */
uint64_t v8_script_of(const struct v8_heap *heap, uint64_t shared);

/* None returns NULL. The first is for a frame whose line is not known. */
const struct location *v8_place_function(const struct v8_heap *heap, struct v8_places *places,
					 uint64_t shared);
const struct location *v8_place_bytecode(const struct v8_heap *heap, struct v8_places *places,
					 uint64_t shared, uint64_t bytecodes, uint64_t offset);
/* With the calls that were inlined there. */
const struct location *v8_place_code(const struct v8_heap *heap, struct v8_places *places,
				     uint64_t shared, const struct v8_code *code, uint64_t address);
/* For a frame whose function cannot be read. */
const struct location *v8_place_unnamed(void);
