#include "stack/dotnet/places.h"

#include "stack/dotnet/bounds.h"
#include "stack/dotnet/method.h"
#include "stack/dotnet/names.h"
#include "util/i18n.h"
#include "util/text.h"

enum {
	MOST_PLACES = 1 << 17,
	FAILURES_TO_REPORT = 8,
};

/* What the address in a key is. */
enum {
	KEY_RETURN,
	KEY_INSTRUCTION,
	KEY_IMPORT,
};

/* Returns the method's assembly, or NULL if the method cannot be named. */
static const struct assembly *name_declared(struct place_cache *cache, const struct method *method,
					    struct frame *frame)
{
	const struct assembly *assembly = assembly_get(&cache->assemblies, &method->image);

	if (!assembly)
		return NULL;
	frame->module = assembly->path;
	frame->name = names_method(&assembly->metadata, method->type_row, method->row);
	return frame->name ? assembly : NULL;
}

static bool name_frame(struct place_cache *cache, const struct code *code, uint64_t address,
		       struct frame *frame)
{
	const struct assembly *assembly;
	struct method method;
	uint32_t il_offset;

	if (!method_read(cache->clr, code->method, &method))
		return false;
	if (method.own_name) {
		frame->name = method.own_name;
		/*
		 * The runtime's glue is no part of a managed stack trace: show it as native code.
		 */
		if (text_starts_with(frame->name, "IL_STUB_"))
			frame->kind = FRAME_NATIVE;
		return true;
	}

	assembly = name_declared(cache, &method, frame);
	if (assembly && assembly->pdb && bounds_find(cache->clr, code, address, &il_offset))
		pdb_find_line(assembly->pdb, method.row, il_offset, frame);
	return assembly;
}

static void count_precompiled(struct place_cache *cache, bool named)
{
	cache->layout_proven |= named;
	if (!cache->layout_proven && ++cache->failures == FAILURES_TO_REPORT)
		target_add_note(cache->assemblies.target,
				N_("Managed frames are missing: this build of .NET lays out its "
				   "structures in a way that threadtop does not know."));
}

static enum place_result work_out(struct place_cache *cache, uint64_t pc, bool interrupted,
				  struct place *place)
{
	uint64_t address = interrupted ? pc : pc - 1;
	struct frame frame = { .kind = FRAME_DOTNET };
	struct code_range range;
	enum code_result result;
	struct code code;
	bool named;

	if (!code_find_range(cache->clr, address, &range))
		return PLACE_FOREIGN;
	result = code_find(cache->clr, &range, address, &code);
	named = result == CODE_METHOD && name_frame(cache, &code, address, &frame);
	if (range.module && result != CODE_STUB)
		count_precompiled(cache, named);
	if (result != CODE_METHOD)
		return result == CODE_STUB ? PLACE_STUB : PLACE_UNREADABLE;
	if (!unwind_rule_at(cache->clr, &code, pc, interrupted, &place->rule))
		return PLACE_UNREADABLE;

	if (!named)
		frame.name = "[unnamed]";
	place->location = location_of(0, &frame, 1);
	place->method_start = code.start;
	place->in_funclet = code.part != code.start;
	/* Code that a better version has replaced stays where it is. */
	place->lasting = named && !(range.flags & CODE_RANGE_COLLECTIBLE);
	return PLACE_FOUND;
}

static void keep(struct place_cache *cache, uint64_t key, const struct place *place)
{
	struct hash *table = place->lasting ? &cache->lasting : &cache->passing;
	struct place *copy = xmalloc(sizeof(*copy));

	if (table->count >= MOST_PLACES)
		hash_free(table, free);
	*copy = *place;
	hash_put(table, key, copy);
}

static const struct place *recall(const struct place_cache *cache, uint64_t key)
{
	const struct place *known = hash_get(&cache->lasting, key);

	return known ? known : hash_get(&cache->passing, key);
}

enum place_result place_find(struct place_cache *cache, uint64_t pc, bool interrupted,
			     struct place *place)
{
	uint64_t key = pc << 2 | (interrupted ? KEY_INSTRUCTION : KEY_RETURN);
	const struct place *known = recall(cache, key);
	enum place_result result;

	if (known) {
		*place = *known;
		return PLACE_FOUND;
	}
	result = work_out(cache, pc, interrupted, place);
	if (result == PLACE_FOUND)
		keep(cache, key, place);
	return result;
}

const struct location *place_import(struct place_cache *cache, const struct place *caller,
				    uint64_t descriptor)
{
	uint64_t key = descriptor << 2 | KEY_IMPORT;
	const struct place *known = recall(cache, key);
	struct frame frame = { .kind = FRAME_DOTNET };
	struct place place = { .lasting = caller->lasting };
	struct method method;

	if (known)
		return known->location;
	if (!method_read(cache->clr, descriptor, &method) || !method.imported ||
	    !name_declared(cache, &method, &frame))
		return NULL;
	place.location = location_of(0, &frame, 1);
	keep(cache, key, &place);
	return place.location;
}

void place_cache_age(struct place_cache *cache)
{
	hash_free(&cache->passing, free);
}

void place_cache_free(struct place_cache *cache)
{
	hash_free(&cache->lasting, free);
	hash_free(&cache->passing, free);
	assembly_set_free(&cache->assemblies);
}
