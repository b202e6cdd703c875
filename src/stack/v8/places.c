#include "stack/v8/places.h"

#include <string.h>

#include "stack/v8/deopt.h"
#include "stack/v8/positions.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_FIRST_LINE = 24,
	SCRIPT_ID = 64,
	DEBUG_INFO_SCRIPT = 24,

	SCOPE_SLOTS = 8,
	SCOPE_LOCAL_COUNT = 24,
	MOST_LISTED_LOCALS = 75, /* the names of more are in a hash table, which takes one slot */

	MOST_NAME = 512,
	MOST_SOURCE = 1 << 25,
	MOST_LINES = 1 << 22,
	MOST_SCRIPTS = 1 << 14,
	MOST_LOCATIONS = 1 << 16,
};

struct script {
	bool readable;
	VEC(uint32_t) starts; /* of each line but the first */
};

/* An entry of the deoptimisation data's list of inlined calls. */
struct inlining {
	uint64_t position; /* of the call */
	int32_t literal;   /* the callee; -1 if the function was inlined into itself */
	uint32_t padding;
};

static void free_script(void *item)
{
	struct script *script = item;

	vec_free(&script->starts);
	free(script);
}

static void clear_scripts(struct v8_places *places)
{
	hash_free(&places->scripts, free_script);
	places->line_count = 0;
}

void v8_places_clear(struct v8_places *places)
{
	hash_free(&places->locations, NULL);
	clear_scripts(places);
}

uint64_t v8_script_of(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t script = v8_field(heap, shared, heap->layout.shared_script);

	/* Before V8 12, a debugger or a measure of coverage puts a DebugInfo in its place. */
	if (heap->layout.release->major < 12 && v8_type(heap, script) != heap->layout.script_type)
		script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
	return v8_type(heap, script) == heap->layout.script_type ? script : 0;
}

/* "" for an empty string, and for what is no string. */
static void read_name(const struct v8_heap *heap, uint64_t string, char name[3 * MOST_NAME + 1])
{
	v8_text text = { 0 };

	name[0] = '\0';
	if (v8_string_length(heap, string) && v8_read_text(heap, string, MOST_NAME, &text))
		text_from_utf16(text.at, text.count, name);
	vec_free(&text);
}

/*
 * A compiled function's name is in its ScopeInfo, after the names and flags of its variables. Two
 * slots on is the name that V8 inferred from where a function without one was assigned.
 */
static const char *name_of(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t holder = v8_field(heap, shared, heap->layout.shared_name);
	char name[3 * MOST_NAME + 1];

	if (v8_type(heap, holder) == heap->layout.scope_type) {
		uint64_t locals = (uint32_t)v8_smi(v8_field(heap, holder, SCOPE_LOCAL_COUNT));
		uint64_t slot = heap->layout.scope_variables + locals +
				(locals < MOST_LISTED_LOCALS ? locals : 1);

		read_name(heap, v8_field(heap, holder, SCOPE_SLOTS + V8_WORD * slot), name);
		if (!name[0])
			read_name(heap, v8_field(heap, holder, SCOPE_SLOTS + V8_WORD * (slot + 2)),
				  name);
	} else {
		read_name(heap, holder, name);
	}
	return intern(name[0] ? name : "(anonymous)");
}

/* A module is named by a URL, whose query often holds a serial number to have it loaded anew. */
static const char *file_of(const struct v8_heap *heap, uint64_t script)
{
	static const char scheme[] = "file://";
	char name[3 * MOST_NAME + 1];

	read_name(heap, v8_field(heap, script, SCRIPT_NAME), name);
	if (text_starts_with(name, scheme))
		return intern_n(name + strlen(scheme), strcspn(name + strlen(scheme), "?#"));
	return name[0] && !text_starts_with(name, "data:") ? intern(name) : NULL;
}

static bool ends_line(const v8_text *text, size_t at)
{
	uint16_t unit = text->at[at];

	if (unit == '\r')
		return at + 1 == text->count || text->at[at + 1] != '\n';
	return unit == '\n' || unit == 0x2028 || unit == 0x2029;
}

/* V8 keeps a table of lines only once it has needed one itself, so the source is read. */
static const struct script *lines_of(const struct v8_heap *heap, struct v8_places *places,
				     uint64_t object)
{
	uint64_t source = v8_field(heap, object, SCRIPT_SOURCE);
	uint64_t length = v8_string_length(heap, source);
	uint64_t key =
		hash_mix(hash_mix(hash_mix(0, source), length), v8_field(heap, object, SCRIPT_ID));
	struct script *script = hash_get(&places->scripts, key);
	v8_text text = { 0 };

	if (script)
		return script;
	if (places->line_count > MOST_LINES || places->scripts.count >= MOST_SCRIPTS)
		clear_scripts(places);
	script = xcalloc(1, sizeof(*script));
	script->readable = length <= MOST_SOURCE && v8_read_text(heap, source, length, &text);
	for (size_t at = 0; script->readable && at < text.count; at++) {
		if (ends_line(&text, at))
			vec_push(&script->starts, at + 1);
		script->readable = script->starts.count < MOST_LINES;
	}
	vec_free(&text);
	places->line_count += script->starts.count;
	hash_put(&places->scripts, key, script);
	return script;
}

static uint32_t line_at(const struct v8_heap *heap, struct v8_places *places, uint64_t object,
			int32_t offset)
{
	const struct script *script = offset >= 0 ? lines_of(heap, places, object) : NULL;

	if (!script || !script->readable)
		return 0;

	size_t low = 0, high = script->starts.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (script->starts.at[middle] <= (uint32_t)offset)
			low = middle + 1;
		else
			high = middle;
	}
	return MAX((int64_t)low + 1 + v8_smi(v8_field(heap, object, SCRIPT_FIRST_LINE)), 0);
}

static struct frame frame_at(const struct v8_heap *heap, struct v8_places *places, uint64_t shared,
			     int32_t offset)
{
	uint64_t script = v8_script_of(heap, shared);
	const char *file = file_of(heap, script);

	return (struct frame){ .name = name_of(heap, shared),
			       .file = file,
			       .line = file ? line_at(heap, places, script, offset) : 0,
			       .kind = FRAME_JAVASCRIPT };
}

static uint64_t key_of(const struct v8_heap *heap, uint64_t shared, uint64_t table, uint64_t offset)
{
	uint64_t parts[] = { shared, v8_field(heap, shared, heap->layout.shared_name),
			     v8_field(heap, shared, heap->layout.shared_script), table, offset };

	return hash_bytes(parts, sizeof(parts));
}

static const struct location *remember(struct v8_places *places, uint64_t key,
				       const struct frame *frames, size_t count)
{
	const struct location *location = location_of(0, frames, count);

	if (places->locations.count >= MOST_LOCATIONS)
		hash_free(&places->locations, NULL);
	hash_put(&places->locations, key, (void *)location);
	return location;
}

const struct location *v8_place_function(const struct v8_heap *heap, struct v8_places *places,
					 uint64_t shared)
{
	return v8_place_bytecode(heap, places, shared, 0, 0);
}

static struct frame bytecode_frame(const struct v8_heap *heap, struct v8_places *places,
				   uint64_t shared, uint64_t bytecodes, uint64_t offset)
{
	v8_bytes table = { 0 };

	v8_read_byte_array(
		heap, v8_field(heap, bytecodes, heap->layout.release->bytecode_positions), &table);

	struct v8_position position = v8_position_at(&heap->layout, &table, offset);

	vec_free(&table);
	return frame_at(heap, places, shared, position.offset);
}

const struct location *v8_place_bytecode(const struct v8_heap *heap, struct v8_places *places,
					 uint64_t shared, uint64_t bytecodes, uint64_t offset)
{
	uint64_t table = v8_field(heap, bytecodes, heap->layout.release->bytecode_positions);
	uint64_t key = key_of(heap, shared, table, offset);
	const struct location *known = hash_get(&places->locations, key);

	if (known)
		return known;

	struct frame frame = bytecode_frame(heap, places, shared, bytecodes, offset);

	return remember(places, key, &frame, 1);
}

static struct frame baseline_frame(const struct v8_heap *heap, struct v8_places *places,
				   uint64_t shared, const struct v8_code *code,
				   const v8_bytes *table, uint64_t offset)
{
	v8_bytes bytecodes = { 0 };

	v8_read_bytes(heap, code->data, heap->layout.bytecode_data, &bytecodes);

	int64_t bytecode = v8_baseline_bytecode(&heap->layout, table, &bytecodes, offset);

	vec_free(&bytecodes);
	return bytecode < 0 ? frame_at(heap, places, shared, -1)
			    : bytecode_frame(heap, places, shared, code->data, bytecode);
}

static size_t optimised_frames(const struct v8_heap *heap, struct v8_places *places,
			       const struct v8_code *code, struct v8_position position,
			       struct frame frames[V8_MOST_INLINED + 1])
{
	const struct v8_release *release = heap->layout.release;
	uint64_t literals = v8_element(heap, code->data, release->literals);
	v8_bytes inlinings = { 0 };
	size_t count = 0;

	if (position.inlining >= 0)
		v8_read_byte_array(heap, v8_element(heap, code->data, release->inlinings),
				   &inlinings);
	while (count < V8_MOST_INLINED && inlinings.at &&
	       (size_t)position.inlining < inlinings.count / sizeof(struct inlining)) {
		struct inlining call;

		memcpy(&call, inlinings.at + position.inlining * sizeof(call), sizeof(call));

		uint64_t callee =
			call.literal < 0 ? code->shared : v8_element(heap, literals, call.literal);

		if (v8_type(heap, callee) != heap->layout.shared_type)
			frames[count++] = v8_place_unnamed()->frames->at[0];
		else if (v8_script_of(heap, callee))
			frames[count++] = frame_at(heap, places, callee, position.offset);
		position = v8_position_unpack(call.position);
	}
	vec_free(&inlinings);
	frames[count] =
		frame_at(heap, places, code->shared, position.inlining < 0 ? position.offset : -1);
	return count + 1;
}

/* Before V8 14, Maglev's code has no table of positions. */
static size_t resumed_frames(const struct v8_heap *heap, struct v8_places *places,
			     const struct v8_code *code, uint64_t address,
			     struct frame frames[V8_MOST_INLINED + 1])
{
	struct v8_resume calls[V8_MOST_INLINED];
	size_t count = v8_deopt_frames(heap, code, address, calls);

	for (size_t i = 0; i < count; i++) {
		uint64_t shared = calls[i].shared;
		uint64_t bytecodes =
			calls[i].offset == V8_NO_OFFSET ? 0 : v8_bytecodes_of(heap, shared);

		frames[count - 1 - i] =
			bytecode_frame(heap, places, shared, bytecodes, calls[i].offset);
	}
	if (!count)
		frames[count++] = frame_at(heap, places, code->shared, -1);
	return count;
}

const struct location *v8_place_code(const struct v8_heap *heap, struct v8_places *places,
				     uint64_t shared, const struct v8_code *code, uint64_t address)
{
	uint64_t key = key_of(heap, shared, hash_mix(code->positions, code->data), address);
	const struct location *known = hash_get(&places->locations, key);
	uint64_t offset = address - code->start;
	struct frame frames[V8_MOST_INLINED + 1];
	v8_bytes table = { 0 };
	size_t count = 1;

	if (known)
		return known;
	v8_read_byte_array(heap, code->positions, &table);
	if (code->tier == V8_BASELINE)
		frames[0] = baseline_frame(heap, places, shared, code, &table, offset);
	else if (!table.count)
		count = resumed_frames(heap, places, code, address, frames);
	else
		count = optimised_frames(heap, places, code,
					 v8_position_at(&heap->layout, &table, offset), frames);
	vec_free(&table);
	return remember(places, key, frames, count);
}

const struct location *v8_place_unnamed(void)
{
	return location_of(0, &(struct frame){ .name = "[unnamed]", .kind = FRAME_JAVASCRIPT }, 1);
}
