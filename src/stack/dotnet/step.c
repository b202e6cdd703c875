#include "stack/dotnet/step.h"

#include "util/text.h"

enum {
	MOST_STUB_PUSHES = 3,

	/* The words of an InlinedCallFrame, and how many words of locals are searched for it. */
	CALL_METHOD = 2,
	CALL_SP = 3,
	CALL_RETURN = 4,
	MOST_SEARCHED = 256,
};

static bool knows_fp(const struct walk *walk)
{
	return walk->known >> ABI_FP & 1;
}

static uint64_t return_slot(const struct walk *walk, const struct unwind_rule *rule)
{
	return (rule->from_fp ? walk->r[ABI_FP] : walk->sp) + rule->return_offset;
}

static enum step return_by(struct walk *walk, const struct unwind_rule *rule)
{
	uint64_t slot = return_slot(walk, rule);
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

static bool has_called_native(const struct walk *walk)
{
	const struct location *callee;

	if (walk->interrupted || !walk->frames.count)
		return false;
	callee = walk->frames.at[walk->frames.count - 1].location;
	return atomic_load(&callee->frames)->at[0].kind == FRAME_NATIVE;
}

/*
 * A P/Invoke has no code of its own. Its caller notes it among its locals, in an InlinedCallFrame,
 * beside the stack pointer and the return address of the call.
 */
static void push_import(struct place_cache *places, struct walk *walk, const struct place *caller)
{
	uint64_t top = return_slot(walk, &caller->rule), words[MOST_SEARCHED];
	size_t count = MIN((top - walk->sp) / 8, MOST_SEARCHED);

	if (!walk_read(walk, top - 8 * count, words, 8 * count))
		return;
	for (const uint64_t *call = words; call + CALL_RETURN < words + count; call++) {
		const struct location *import;

		if (call[CALL_SP] != walk->sp || call[CALL_RETURN] != walk->pc)
			continue;
		import = place_import(places, caller, call[CALL_METHOD]);
		/* Up to 8 it has one more word, and the method is in the first unless a stub is
		 * shared. */
		if (!import && places->clr->layout->major <= 8)
			import = place_import(places, caller, call[CALL_METHOD - 1]);
		if (import)
			walk_push(walk, import);
		return;
	}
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

/* The collector's write barriers are listed nowhere; nor, up to version 7, are most stubs. */
static bool is_unlisted_stub(const struct clr *clr, const struct walk *walk)
{
	const struct mapping *mapping = maps_find(target_maps(walk->target), walk->pc);

	return mapping && (clr_owns_mapping(mapping) ||
			   (clr->layout->has_range_list && walk->interrupted && !mapping->path[0]));
}

/* Stubs have no unwind records. They call nothing, and push at most a few words. */
static enum step leave_stub(struct place_cache *places, struct walk *walk)
{
	static const struct frame stub = { .name = "[stub]", .kind = FRAME_NATIVE };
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
		walk->freeable |= !place.lasting;
		if (has_called_native(walk))
			push_import(&stepper->places, walk, &place);
		push(&stepper->funclet, walk, &place);
		return return_by(walk, &place.rule);
	case PLACE_STUB:
		return leave_stub(&stepper->places, walk);
	case PLACE_FOREIGN:
		return is_unlisted_stub(stepper->places.clr, walk)
			       ? leave_stub(&stepper->places, walk)
			       : STEP_NOT_MINE;
	default:
		return STEP_LOST;
	}
}
