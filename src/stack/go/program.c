#include "stack/go/program.h"

#include <string.h>

#include "stack/go/references.h"
#include "stack/go/types.h"
#include "util/intern.h"

enum {
	MOST_REASON = 64,
	MOST_ROOM = 1 << 28,
};

static const char *const function_names[GO_FUNCTION_COUNT] = {
#define X(identifier, name) [identifier] = (name),
	GO_FUNCTIONS(X)
#undef X
};

/* An assembly function's wrapper for the other calling convention has its name, and comes later. */
static void note_function(void *context, const char *name, uint64_t start, uint64_t end)
{
	struct go_program *program = context;

	for (size_t i = GO_NO_FUNCTION + 1; i < GO_FUNCTION_COUNT; i++) {
		if (name[0] == function_names[i][0] && !program->functions[i].end &&
		    !strcmp(name, function_names[i])) {
			program->functions[i].start = start + program->bias;
			program->functions[i].end = end + program->bias;
		}
	}
}

void go_program_find_functions(struct go_program *program, struct go_table *table, int fd)
{
	go_table_each_function(table, fd, note_function, program);
}

typedef bool check_fn(struct go_program *program, uint64_t address, const address_vec *all);

/* The first address that a function uses and that passes the check; or 0. */
static uint64_t find_reference(struct go_program *program, enum go_function function,
			       check_fn *check)
{
	address_vec all = { 0 };
	uint64_t found = 0;

	go_references(program->memory, program->functions[function].start,
		      program->functions[function].end, &all);
	for (size_t i = 0; !found && i < all.count; i++)
		if (check(program, all.at[i], &all))
			found = all.at[i];
	vec_free(&all);
	return found;
}

static bool take_layout(struct go_program *program, uint64_t type, UNUSED const address_vec *all)
{
	struct go_layout g = { 0 };
	const struct {
		const char *name, *member;
		uint16_t *offset;
	} wanted[] = {
		{ "atomicstatus", NULL, &g.status },
		{ "m", NULL, &g.thread },
		{ "sched", "sp", &g.sp },
		{ "sched", "pc", &g.pc },
		{ "sched", "g", &g.self },
		{ "sched", "lr", &g.link },
		{ "goid", NULL, &g.id },
		{ "waitsince", NULL, &g.since },
		{ "waitreason", NULL, &g.reason },
		{ "trackingSeq", NULL, &g.switches },
		{ "gopc", NULL, &g.go_pc },
		{ "startpc", NULL, &g.start_pc },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		struct go_field field, member = { 0 };

		if (!go_type_field(program->memory, type, wanted[i].name, &field) ||
		    (wanted[i].member &&
		     !go_type_field(program->memory, field.type, wanted[i].member, &member)))
			return false;

		uint64_t offset = field.offset + member.offset;

		if (offset < 2 * sizeof(uint64_t) || offset > GO_MOST_G_BYTES - sizeof(uint64_t))
			return false;
		*wanted[i].offset = offset;
		g.size = MAX(g.size, offset + sizeof(uint64_t));
	}
	program->g = g;
	return true;
}

/* The list starts with the goroutine that runs main(), and a runtime.g points at itself. */
static bool is_goroutine_list(struct go_program *program, uint64_t address,
			      UNUSED const address_vec *all)
{
	struct memory *memory = program->memory;
	struct go_slice slice;

	if (!memory_read(memory, address, &slice, sizeof(slice)) || !slice.count ||
	    slice.count > slice.room || slice.room > MOST_ROOM)
		return false;

	uint64_t first = memory_u64(memory, slice.at);

	return first && memory_u64(memory, first + program->g.self) == first;
}

static bool read_reason(struct memory *memory, uint64_t strings, size_t number,
			char text[MOST_REASON + 1])
{
	uint64_t string[2];

	memset(text, 0, MOST_REASON + 1);
	return memory_read(memory, strings + number * sizeof(string), string, sizeof(string)) &&
	       string[1] <= MOST_REASON && memory_read(memory, string[0], text, string[1]);
}

/* The numbers differ between releases, but the first is always the empty reason. */
static bool is_reason_table(struct go_program *program, uint64_t address,
			    UNUSED const address_vec *all)
{
	char text[MOST_REASON + 1];

	if (!read_reason(program->memory, address, 0, text) || text[0])
		return false;
	for (size_t i = 1; i < GO_REASON_COUNT && read_reason(program->memory, address, i, text);
	     i++)
		if (!strcmp(text, "IO wait"))
			return true;
	return false;
}

/* checkmcount() compares mnext - nmfreed with maxmcount, which lies between the two. */
static bool is_thread_limit(UNUSED struct go_program *program, uint64_t address,
			    const address_vec *all)
{
	bool before = false, after = false;

	vec_each(other, all) {
		before |= *other == address - 8;
		after |= *other == address + 8;
	}
	return before && after;
}

void go_program_discover(struct go_program *program)
{
	if (!program->thread_limit)
		program->thread_limit = find_reference(program, GO_CHECKMCOUNT, is_thread_limit);
	if (!program->reason_strings)
		program->reason_strings =
			find_reference(program, GO_HEADER, is_reason_table)
				?: find_reference(program, GO_REASON_STRING, is_reason_table);
	if (!program->g.size)
		find_reference(program, GO_MALG, take_layout);
	if (program->g.size && !program->all_goroutines)
		program->all_goroutines = find_reference(program, GO_ALLGADD, is_goroutine_list);
}

const char *go_program_reason(struct go_program *program, uint8_t number)
{
	char text[MOST_REASON + 1];

	if (!program->reasons[number] && program->reason_strings &&
	    read_reason(program->memory, program->reason_strings, number, text) && text[0])
		program->reasons[number] = intern(text);
	return program->reasons[number];
}
