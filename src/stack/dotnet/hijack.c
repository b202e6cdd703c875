#include "stack/dotnet/hijack.h"

#include <string.h>

#include "util/clock.h"
#include "util/macros.h"

enum {
	CALL_SIZE = 16, /* after the prologue: two vector registers are saved, and a call is made */
	FRAME_SIZE = 104, /* at that call, up to the slot of the return address */
	TRAMPOLINE_SIZE = 66,
};

/* As a Thread keeps it: a return address, and where on the stack it was. */
struct record {
	uint64_t original, slot;
};

/* It has no symbol, so it is known by its prologue: that of versions up to 9, and that of 10. */
static const char *const prologues[] = {
	"\x50\x55\x53\x41\x57\x41\x56\x41\x55\x41\x54\x52\x50\x48\x89\xe7\x48\x8d\x64\x24\xd8",
	"\x50\x55\x53\x41\x57\x41\x56\x41\x55\x41\x54\x51\x52\x50\x48\x89\xe7\x48\x8d\x64\x24\xe0",
};

static bool starts_with(struct memory *memory, uint64_t address, const char *prologue)
{
	char bytes[32];

	return memory_read(memory, address, bytes, sizeof(bytes)) &&
	       !memcmp(bytes, prologue, strlen(prologue));
}

static void recognise(struct hijack *hijack, struct memory *memory, uint64_t pc)
{
	for (size_t i = 0; i < ARRAY_SIZE(prologues) && !hijack->trampoline; i++) {
		size_t to_return = strlen(prologues[i]) + CALL_SIZE;

		if (starts_with(memory, pc, prologues[i]))
			hijack->trampoline = pc;
		else if (starts_with(memory, pc - to_return, prologues[i]))
			hijack->trampoline = pc - to_return;
		hijack->after_call = hijack->trampoline + to_return;
	}
}

static bool is_managed(struct place_cache *places, uint64_t return_address)
{
	struct place place;

	return place_find(places, return_address, false, &place) == PLACE_FOUND;
}

/* Within the trampoline, what it calls soon writes the true address where it belongs. */
static bool find_on_stack(struct place_cache *places, struct walk *walk, struct record *record)
{
	record->slot = walk->sp + FRAME_SIZE;
	return walk_read(walk, record->slot, &record->original, sizeof(record->original)) &&
	       is_managed(places, record->original);
}

/* The slot has just been returned through, or lies at most `reach` bytes up the stack. */
static bool find_in_thread(struct place_cache *places, struct clr_threads *threads,
			   const struct walk *walk, int64_t reach, struct record *record)
{
	uint64_t os_id = clr_threads_find(threads, places->clr, walk->sample->own_tid, clock_now());

	return os_id &&
	       memory_read_now(places->clr->memory, os_id - places->clr->layout->hijack_to_os_id,
			       record, sizeof(*record)) &&
	       record->slot >= walk->sp - 8 && record->slot <= walk->sp + reach &&
	       is_managed(places, record->original);
}

enum step hijack_step(struct hijack *hijack, struct place_cache *places,
		      struct clr_threads *threads, struct walk *walk)
{
	static const struct frame frame = { .name = "OnHijackTripThread", .kind = FRAME_NATIVE };
	struct record record;
	bool entered, found;

	if (walk->pc < hijack->text_start || walk->pc >= hijack->text_end)
		return STEP_NOT_MINE;
	recognise(hijack, places->clr->memory, walk->pc);
	if (walk->pc - hijack->trampoline >= TRAMPOLINE_SIZE)
		return STEP_NOT_MINE;

	entered = walk->pc != hijack->trampoline;
	if (entered)
		walk_push(walk, location_of(0, &frame, 1));
	found = (walk->pc == hijack->after_call && find_on_stack(places, walk, &record)) ||
		find_in_thread(places, threads, walk, entered ? FRAME_SIZE : -8, &record);
	/* The trampoline leaves rbp as it is. */
	if (!found || !(walk->known >> ABI_FP & 1))
		return STEP_LOST;
	walk_jump(walk, record.original, record.slot + 8, walk->r[ABI_FP]);
	return STEP_DONE;
}
