/* Looks into dicts, modules and instances. Each look-up gives the address of a value, or 0. */
#pragma once

#include "stack/python/object.h"

/*
 * The hashes of strings are salted, so a look-up by name compares every key. A hint, which the
 * caller keeps and zeroes at first, remembers where the key was, or that it is not worth seeking.
 */
struct python_hint {
	uint64_t index;
	uint64_t missed_keys, missed_count; /* the last table that lacked it */
};

uint64_t python_dict_get(struct python_heap *heap, uint64_t dict, const char *key,
			 struct python_hint *hint);
/* For an int key below 2**61, which is its own hash. */
uint64_t python_dict_get_number(struct python_heap *heap, uint64_t dict, uint64_t key);

/* An instance's own attribute; those of its class are not seen. */
uint64_t python_attribute(struct python_heap *heap, uint64_t object, const char *name,
			  struct python_hint *hint);

/* A variable of a module that the interpreter has imported. */
struct python_global {
	const char *module, *name;
	struct python_hint module_hint, name_hint;
};

uint64_t python_global_get(struct python_heap *heap, uint64_t interp, struct python_global *global);
