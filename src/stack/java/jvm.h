/* All that the module knows of one JVM that has started. module.c owns it. */
#pragma once

#include "stack/java/code.h"
#include "stack/java/interpreter.h"
#include "stack/java/wait.h"

/* The offsets of the fields that lead to a virtual thread's frames; 0 until one is met. */
struct java_virtual {
	uint32_t continuation, tail;
	uint32_t chunk_parent, chunk_sp, chunk_bottom, chunk_stack;
};

struct java_jvm {
	struct java_vm vm;
	struct java_code code;
	struct java_interpreter interpreter;
	struct java_heap heap;
	struct java_threads threads;
	struct java_waits waits;
	struct java_virtual virtual;

	uint64_t entry_fp; /* of the last call from C++ into Java that a walk came through */
};

/* The registers that say where a frame is. */
struct java_place {
	uint64_t pc, sp, fp;
};
