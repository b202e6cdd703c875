/*
 * A HotSpot Method's name, file and lines. Nothing is kept: once a class is unloaded, its addresses
 * go to the next one, and nothing in a Method says that this has happened.
 */
#pragma once

#include "model/location.h"
#include "stack/java/vm.h"

enum {
	JAVA_NO_BYTECODE = -2, /* HotSpot's own -1 is the entry of a synchronized method */
};

struct java_method {
	const char *name, *file; /* interned; the file may be NULL */
	uint64_t code;		 /* the address of the bytecodes */
	uint32_t code_size;	 /* 0 for a native method */
	bool has_lines;
};

/* False if there is no Method at that address. */
bool java_method_read(const struct java_vm *vm, uint64_t address, struct java_method *method);
/* The frame for the bytecode at that index. */
struct frame java_method_frame(const struct java_vm *vm, const struct java_method *method,
			       int32_t index);
/* Turns HotSpot's spelling of a class into ours, in place. */
void java_method_spell_class(char *name);
