#include "stack/dotnet/step.h"

#include "util/text.h"

enum {
	MOST_STUB_PUSHES = 3,
};

static bool knows_fp(const struct walk *walk)
{
	return walk->known >> ABI_FP & 1;
}

static enum step return_by(struct walk *walk, const struct unwind_rule *rule)
{
	uint64_t slot = (rule->from_fp ? walk->r[ABI_FP] : walk->sp) + rule->return_offset;
	uint64_t pc, fp = walk->r[ABI_FP];
	bool fp_is_known = rule->fp_depth || knows_fp(walk);

	if ((rule->from_fp && !knows_fp(walk)) || slot < walk->sp ||
	    !walk_read(walk, slot, &pc, sizeof(pc)) || !pc ||
	    (rule->fp_depth && !walk_read(walk, slot - rule->fp_depth, &fp, sizeof(fp))))
		return STEP_LOST;
	walk_jump(walk, pc, slot + 8, fp);
	if (!fp_is_known)
		walk->known &= ~(1U << ABI_FP);
	return STEP_DONE;
}

/* What is remembered may be from an earlier walk. */
static bool is_open(const struct open_funclet *funclet, const struct walk *walk)
{
	return funclet->depth && funclet->depth <= walk->frames.count &&
	       walk->frames.at[funclet->depth - 1].pc == funclet->pc &&
	       walk->frames.at[funclet->depth - 1].sp == funclet->sp;
}

/*
 * A catch or finally block runs as a function of its own, on top of the code that threw and with
 * its method's rbp. Like the runtime, show it as that method, and drop all that lies between.
 */
static void push(struct open_funclet *funclet, struct walk *walk, const struct place *place)
{
	bool open = is_open(funclet, walk);

	if (open && funclet->method_start == place->method_start &&
	    funclet->fp == walk->r[ABI_FP]) {
		walk->frames.count = funclet->depth;
		if (!place->in_funclet)
			funclet->depth = 0;
		return;
	}
	walk_push(walk, place->location);
	if (!open)
		*funclet =
			(struct open_funclet){ place->in_funclet ? walk->frames.count : 0, walk->pc,
					       walk->sp, walk->r[ABI_FP], place->method_start };
}

/* The collector's write barriers are copied to the runtime's own memory, and listed nowhere. */
static bool is_barrier(const struct walk *walk)
{
	const struct mapping *mapping = maps_find(target_maps(walk->target), walk->pc);

	return mapping && text_starts_with(mapping->path, "/memfd:doublemapper");
}

/* Stubs have no unwind records. They call nothing, and push at most a few words. */
static enum step leave_stub(struct place_cache *places, struct walk *walk)
{
	static const struct frame stub = { .name = "[stub]", .kind = FRAME_JIT };
	struct unwind_rule rule = { 0 };
	struct place caller;
	uint64_t word;

	if (!walk->interrupted)
		return STEP_LOST;
	walk_push(walk, location_of(0, &stub, 1));
	for (unsigned pushed = 0; pushed <= MOST_STUB_PUSHES; pushed++, rule.return_offset += 8) {
		const struct mapping *mapping;

		if (!walk_read(walk, walk->sp + rule.return_offset, &word, sizeof(word)))
			break;
		if (place_find(places, word, false, &caller) == PLACE_FOUND)
			return return_by(walk, &rule);
		/* The runtime calls managed code through stubs too. */
		mapping = maps_find(target_maps(walk->target), word);
		if (mapping && mapping->executable && text_ends_with(mapping->path, ".so"))
			return return_by(walk, &rule);
	}
	return STEP_LOST;
}

enum step clr_step(struct clr_stepper *stepper, struct walk *walk)
{
	struct place place;

	switch (place_find(&stepper->places, walk->pc, walk->interrupted, &place)) {
	case PLACE_FOUND:
		push(&stepper->funclet, walk, &place);
		return return_by(walk, &place.rule);
	case PLACE_STUB:
		return leave_stub(&stepper->places, walk);
	case PLACE_FOREIGN:
		return is_barrier(walk) ? leave_stub(&stepper->places, walk) : STEP_NOT_MINE;
	default:
		return STEP_LOST;
	}
}
