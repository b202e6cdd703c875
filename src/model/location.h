/*
 * A place in a program's code, and the frames that it stands for: one, or several where calls
 * were inlined. Locations and their strings last until the program ends, and any thread may use
 * them. A native location is made at once under a provisional name, and gets its true frames
 * when the slow look-up is done.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum frame_kind {
	FRAME_NATIVE, /* C, C++, Rust, Go */
	FRAME_KERNEL,
	FRAME_JIT,  /* named by a perf map */
	FRAME_MARK, /* no code, such as "[cut]" */
	FRAME_JAVA,
	FRAME_DOTNET,
	FRAME_PYTHON,
	FRAME_RUBY,
	FRAME_JAVASCRIPT,
};

/* In a stack that has such frames, native ones are shown only with --native. */
static inline bool frame_kind_is_managed(enum frame_kind kind)
{
	return kind >= FRAME_JAVA;
}

/*
 * Within a location the strings are interned. They come from the target, so are not safe to print.
 */
struct frame {
	const char *name;
	const char *file;   /* as the program records it, or NULL */
	const char *module; /* path of the binary or assembly, or NULL */
	uint32_t line;	    /* 0 where unknown */
	enum frame_kind kind;
};

struct frame_list {
	uint32_t count;	   /* at least 1 */
	struct frame at[]; /* innermost first */
};

struct location {
	uint64_t address; /* as in the module's ELF file; 0 for managed code */
	_Atomic(const struct frame_list *) frames;
	atomic_bool pending;
};

/* The one location with this address and these frames. Interns the strings. */
const struct location *location_of(uint64_t address, const struct frame *frames, size_t count);

/* The outermost frame of a stack that was not followed to its base. */
const struct location *location_cut(void);

/* A new location that awaits location_resolve(). The caller sees to it that each is made once. */
struct location *location_new_pending(uint64_t address, const struct frame *provisional);
/* Gives better frames for now, and leaves it pending. */
void location_rename(struct location *location, const struct frame *frames, size_t count);
/* May be called again when better names turn up. With `count` 0 the present frames stay. */
void location_resolve(struct location *location, const struct frame *frames, size_t count);

/* Rises whenever a location is resolved, which outdates what was derived from names. */
uint64_t location_generation(void);
