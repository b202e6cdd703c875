/*
 * Objects on the Java heap: references, fields and strings. A collector may move them at any time,
 * so no address is worth keeping, and what is read must be checked. Plain data.
 */
#pragma once

#include "stack/java/zgc.h"

enum {
	JAVA_MOST_SUPERCLASSES = 16,
};

struct java_heap {
	const struct java_vm *vm;
	bool narrow_references, narrow_classes, compact_headers;
	bool shenandoah;
	struct java_zgc zgc;
	uint64_t reference_base, class_base;
	unsigned reference_shift, class_shift;

	uint64_t string_class;
	uint32_t string_value, string_coder; /* 8 has no coder */
};

void java_heap_open(struct java_heap *heap, const struct java_vm *vm);

/* The object that a field at this address refers to, or 0. */
uint64_t java_heap_follow(const struct java_heap *heap, uint64_t field);
/* The same for a reference outside the heap, which is never compressed. */
uint64_t java_heap_follow_root(const struct java_heap *heap, uint64_t root);
/* The object in a named field of another, or 0. It searches the class each time, so is slow. */
uint64_t java_heap_get(const struct java_heap *heap, uint64_t object, const char *field);
uint64_t java_heap_class_of(const struct java_heap *heap, uint64_t object);
/* The superclass, or 0. */
uint64_t java_heap_super(const struct java_vm *vm, uint64_t class);
/* As Java spells it. False if that is no class. */
bool java_heap_class_name(const struct java_vm *vm, uint64_t class, char out[JAVA_TEXT_SIZE]);
bool java_heap_is_instance(const struct java_heap *heap, uint64_t object, uint64_t class);
/* The offset of a field that the class declares or inherits, or 0. */
uint32_t java_heap_field(const struct java_vm *vm, uint64_t class, const char *name);
/* From 21: that of the last field that the JVM has added to the class for its own use, or 0. */
uint32_t java_heap_injected_field(const struct java_vm *vm, uint64_t class);
/* From 11: the address of a static field, or 0. */
uint64_t java_heap_static(const struct java_heap *heap, uint64_t class, const char *name);

struct java_array {
	uint64_t start, length;
	unsigned shift; /* an element takes 1 << shift bytes */
	bool of_primitives;
};

/* Empty if the object is no array. */
struct java_array java_heap_array(const struct java_heap *heap, uint64_t object);
/* A String as UTF-8. False if the object is none. */
bool java_heap_string(const struct java_heap *heap, uint64_t string, char out[JAVA_TEXT_SIZE]);
