/*
 * One running HotSpot, and the small things that every part of the module reads from it: numbers,
 * symbols and flags. The module owns it, and it does not change once the JVM has started.
 */
#pragma once

#include "stack/java/layout.h"

enum {
	JAVA_TEXT_SIZE = 1024, /* a longer name is cut */
};

struct java_vm {
	struct memory *memory;
	struct java_layout layout;
	unsigned version;    /* 8, 11, ... */
	const char *library; /* the path of libjvm */
};

/* 0 where it cannot be read. */
uint16_t java_vm_u16(const struct java_vm *vm, uint64_t address);
/* The text of a Symbol. */
bool java_vm_symbol(const struct java_vm *vm, uint64_t symbol, char out[JAVA_TEXT_SIZE]);
/* The text of the Symbol at an index of a ConstantPool. */
bool java_vm_constant(const struct java_vm *vm, uint64_t pool, uint32_t index,
		      char out[JAVA_TEXT_SIZE]);
/* A boolean -XX flag, or `otherwise` where this JVM has none of that name. */
bool java_vm_flag(const struct java_vm *vm, const char *name, bool otherwise);

/* Bytes and packed numbers, read in order. After a failure every read gives 0. */
struct java_stream {
	const struct java_vm *vm;
	uint64_t address;
	bool failed;
};

uint8_t java_stream_byte(struct java_stream *stream);
uint32_t java_stream_unsigned(struct java_stream *stream);
int32_t java_stream_signed(struct java_stream *stream);
