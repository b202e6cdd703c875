#include "stack/ruby/native.h"

#include <string.h>

enum {
	MOST_JIT_WORDS = 256, /* in the frames between compiled code and the interpreter */
	LONGEST_PUSH = 64,    /* bytes of code that set up a control frame */
};

static const struct location *location_once(const struct location **kept, const char *name)
{
	if (!*kept)
		*kept = location_of(0, &(struct frame){ .name = name, .kind = FRAME_NATIVE }, 1);
	return *kept;
}

static const struct location *jit_location(void)
{
	static const struct location *kept;

	return location_once(&kept, "[Ruby JIT code]");
}

/*
 * Compiled code has no unwind rules. But its calls to other Ruby methods leave nothing on the
 * machine's stack beyond saved registers, so the first return address above it is the
 * interpreter's.
 */
enum step ruby_native_step(struct walk *walk, struct ruby_range text)
{
	uint64_t fp = walk->r[ABI_FP], slot = walk->sp, word;

	for (int i = 0; i < MOST_JIT_WORDS && walk_read(walk, slot, &word, 8); i++, slot += 8) {
		/* Some compilers and options keep a chain of frame pointers. */
		if (slot == fp) {
			fp = word;
		} else if (word - text.start < text.size &&
			   walk_call_before(target_memory(walk->target), word) ==
				   ARCH_INDIRECT_CALL) {
			walk_push(walk, jit_location());
			walk_jump(walk, word, slot + 8, fp);
			return STEP_DONE;
		}
	}
	return STEP_NOT_MINE;
}

/* Whether `code` has the instructions `from`, with no `to` after them. */
static bool ends_between(const char *code, size_t size, const char *from, const char *to)
{
	const char *start = memmem(code, size, from, strlen(from));

	return start && !memmem(start, code + size - start, to, strlen(to));
}

bool ruby_native_is_pushing_frame(const struct walk *walk)
{
	char code[LONGEST_PUSH];

	if (walk->frames.count == 0 || walk->frames.at[0].location != jit_location() ||
	    !memory_read(target_memory(walk->target), walk->frames.at[0].pc - sizeof(code), code,
			 sizeof(code)))
		return false;
	/* For a Ruby method: from `r13 -= 64; ec->cfp = r13` to `r13->iseq = rax`. */
	return ends_between(code, sizeof(code), "\x49\x83\xed\x40\x4d\x89\x6c\x24\x10",
			    "\x49\x89\x45\x10") ||
	       /* For a C method: from `ec->cfp -= 64` to `rcx->ep = rax`. */
	       ends_between(code, sizeof(code), "\x49\x83\x6c\x24\x10\x40", "\x48\x89\x41\x20");
}

struct merge {
	struct walk *walk;
	uint64_t interpreter; /* the start of vm_exec_core() */
};

static uint64_t function_at(const struct merge *merge, size_t index)
{
	const struct walk *walk = merge->walk;

	if (index >= walk->frames.count || !walk->frames.at[index].pc)
		return 0;
	return target_function_start(walk->target, walk->frames.at[index].pc - (index > 0));
}

static bool is_interpreter(const struct merge *merge, size_t index)
{
	return merge->interpreter && function_at(merge, index) == merge->interpreter;
}

/*
 * Whether a native frame is where C code entered Ruby code, as each frame that is `from_c` has one.
 * Compiled code that the interpreter called, directly or through one helper, is no new entry.
 */
static bool is_entry(const struct merge *merge, size_t index)
{
	if (merge->walk->frames.at[index].location == jit_location())
		return !is_interpreter(merge, index + 1) && !is_interpreter(merge, index + 2);
	return is_interpreter(merge, index);
}

/* The next entry from `limit` inwards, or `limit` if there is none. */
static size_t next_entry(const struct merge *merge, size_t limit)
{
	for (size_t index = limit; index--;)
		if (is_entry(merge, index))
			return index;
	return limit;
}

/* Just outside a method's C function, if that is found before the next entry; or else `limit`. */
static size_t place_of_function(const struct merge *merge, size_t limit, uint64_t function)
{
	for (size_t index = limit; index-- && !is_entry(merge, index);)
		if (function_at(merge, index) == function)
			return index + 1;
	return limit;
}

/*
 * Pairs the entries of the two stacks from the innermost on, since either may have been cut.
 * Returns the index outside the outermost pair, and how many of Ruby's were left over.
 */
static size_t pair_entries(const struct merge *merge, const ruby_frame_vec *frames, size_t *left)
{
	*left = 0;
	for (size_t i = 0; i < frames->count; i++)
		*left += frames->at[i].from_c;
	for (size_t index = 0; index < merge->walk->frames.count; index++) {
		if (!is_entry(merge, index))
			continue;
		if (*left == 0)
			return index;
		--*left;
	}
	return merge->walk->frames.count;
}

void ruby_native_merge(struct walk *walk, const ruby_frame_vec *frames, uint64_t interpreter)
{
	struct merge merge = { walk, target_function_start(walk->target, interpreter) };
	size_t left;
	/* The frames below this index are native, and inside all that has been placed so far. */
	size_t place = pair_entries(&merge, frames, &left);
	/*
	 * In a whole walk, what is left over is an innermost frame that has not been entered yet.
	 */
	size_t lost = walk->cut ? left : 0;
	bool beyond = lost > 0;

	for (size_t i = frames->count; i--;) {
		const struct ruby_frame *frame = &frames->at[i];

		if (frame->from_c) {
			beyond = lost > 0;
			lost -= beyond;
		}
		if (frame->from_c && !beyond)
			place = next_entry(&merge, place);
		else if (frame->c_function && !beyond)
			place = place_of_function(&merge, place, frame->c_function);
		if (frame->location)
			walk_insert(walk, place, frame->location);
	}
}

void ruby_native_hide_cut(struct walk *walk)
{
	static const struct location *kept;

	if (!walk->cut)
		return;
	walk_insert(walk, walk->frames.count, location_once(&kept, "[native frames cut]"));
	walk->cut = false;
}
