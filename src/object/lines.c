#include "object/lines.h"

#include <dwarf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "object/demangle.h"
#include "object/spans.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_SCOPES = 128,
	MOST_RANGES = 1 << 20,
	MOST_TEXT = 4095,
};

/* DIEs by the addresses that they cover. */
struct index {
	span_vec spans; /* each value is a place in `dies` */
	VEC(Dwarf_Die) dies;
};

struct debug_file {
	Elf *elf;
	Dwarf *dwarf;
};

struct lines {
	struct debug_file own, shared;
	bool has_units;
	struct index units;
	struct hash functions; /* an index for each unit, by its offset */
};

/* The machine may be short of memory already, and names are not worth making that worse. */
static uint64_t memory_to_spare(void)
{
	static const char key[] = "MemAvailable:";
	char text[256];

	file_read(text, sizeof(text), "/proc/meminfo");

	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) * 1024 / 3 : IMAGE_MOST_BYTES;
}

static void load(struct debug_file *file)
{
	static const char *const wanted[] = { "info",	  "abbrev",   "aranges",     "line",
					      "line_str", "str",      "str_offsets", "addr",
					      "ranges",	  "rnglists", NULL };

	file->dwarf = image_dwarf(file->elf, wanted, memory_to_spare());
	image_detach(file->elf);
}

/* Returns errno's value for lines_open(). */
static int load_both(struct lines *lines, const struct elf_source *source)
{
	int shared = debugfile_open_shared(source, lines->own.elf);

	load(&lines->own);

	int cause = errno;

	if (lines->own.dwarf && (lines->shared.elf = image_open(shared))) {
		load(&lines->shared);
		dwarf_setalt(lines->own.dwarf, lines->shared.dwarf);
	}
	if (shared >= 0)
		close(shared);
	return cause;
}

struct lines *lines_open(const struct elf_source *source)
{
	struct lines *lines = xcalloc(1, sizeof(*lines));
	int separate, cause = 0;

	lines->own.elf = debugfile_with_dwarf(source, "info", &separate);
	if (lines->own.elf)
		cause = load_both(lines, source);
	if (separate >= 0)
		close(separate);
	if (lines->own.dwarf)
		return lines;
	lines_close(lines);
	errno = cause;
	return NULL;
}

static void index_clear(struct index *index)
{
	vec_free(&index->spans);
	vec_free(&index->dies);
}

static void index_free(void *index)
{
	index_clear(index);
	free(index);
}

void lines_close(struct lines *lines)
{
	if (!lines)
		return;
	hash_free(&lines->functions, index_free);
	index_clear(&lines->units);
	dwarf_end(lines->own.dwarf);
	elf_end(lines->own.elf);
	dwarf_end(lines->shared.dwarf);
	elf_end(lines->shared.elf);
	free(lines);
}

static int index_add(Dwarf_Die *die, void *context)
{
	struct index *index = context;
	size_t before = index->spans.count;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	for (int i = 0; i < MOST_RANGES && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;
	     i++)
		if (end > start)
			spans_add(&index->spans, start, end - start, index->dies.count);
	if (index->spans.count > before)
		vec_push(&index->dies, *die);
	return DWARF_CB_OK;
}

static bool index_find(const struct index *index, uint64_t address, Dwarf_Die *die)
{
	const struct span *span = spans_find(&index->spans, address);

	if (span)
		*die = index->dies.at[span->value];
	return span;
}

static bool find_unit(struct lines *lines, uint64_t address, Dwarf_Die *unit)
{
	if (dwarf_addrdie(lines->own.dwarf, address, unit))
		return true;
	/* Clang writes no .debug_aranges. */
	if (!lines->has_units) {
		for (Dwarf_CU *at = NULL;
		     !dwarf_get_units(lines->own.dwarf, at, &at, NULL, NULL, unit, NULL);)
			index_add(unit, &lines->units);
		spans_sort(&lines->units.spans);
		lines->has_units = true;
	}
	return index_find(&lines->units, address, unit);
}

/* dwarf_getfuncs() would recurse, and follow imports, as far as a file cares to lead it. */
static void index_functions(struct index *index, Dwarf_Die *unit)
{
	Dwarf_Die path[MOST_SCOPES];
	size_t depth = !dwarf_child(unit, &path[0]);
	const void *last = unit->addr;

	/* DW_AT_sibling can lead back among the children, which doubles the work at each level. */
	while (depth && path[depth - 1].addr > last) {
		Dwarf_Die *die = &path[depth - 1];
		int tag = dwarf_tag(die);

		last = die->addr;
		if (tag == DW_TAG_subprogram)
			index_add(die, index);
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type &&
		    depth < MOST_SCOPES && !dwarf_child(die, &path[depth])) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]))
			depth--;
	}
	spans_sort(&index->spans);
}

static bool find_function(struct lines *lines, Dwarf_Die *unit, uint64_t address,
			  Dwarf_Die *function)
{
	struct index *index = hash_get(&lines->functions, dwarf_dieoffset(unit));

	if (!index) {
		index = xcalloc(1, sizeof(*index));
		index_functions(index, unit);
		hash_put(&lines->functions, dwarf_dieoffset(unit), index);
	}
	return index_find(index, address, function);
}

/* Moves to the block or inlined call within `scope` that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	return false;
}

/* What is interned is never freed, and one string may be as long as its section. */
static const char *keep(const char *text)
{
	return text ? intern_n(text, MOST_TEXT) : NULL;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;

	for (int i = 0; i < 8 && (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
				  dwarf_attr(&die, DW_AT_specification, &link));
	     i++)
		if (!dwarf_formref_die(&link, &die))
			break;
	return die;
}

/*
 * GCC splits a function, and may inline the part back. That looks like recursion, but for a call
 * that is made where the function's name stands.
 */
static bool is_split_part(Dwarf_Die *call, Dwarf_Die *caller)
{
	int line, column = 0;

	dwarf_decl_column(call, &column);
	return declaration_of(*call).addr == declaration_of(*caller).addr &&
	       !dwarf_decl_line(call, &line) &&
	       number_of(call, DW_AT_call_line, 0) == (Dwarf_Word)line &&
	       number_of(call, DW_AT_call_column, 0) == (Dwarf_Word)column;
}

/* The function, then each call that was inlined into the one before. */
static size_t find_calls(Dwarf_Die scope, uint64_t address, Dwarf_Die *calls, size_t most)
{
	size_t count = 0;

	calls[count++] = scope;
	for (int i = 0; i < MOST_SCOPES && count < most && enter_scope(&scope, address); i++)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine &&
		    !is_split_part(&scope, &calls[count - 1]))
			calls[count++] = scope;
	return count;
}

/* Moves to the child of `scope` that is, or holds, the DIE at an offset. */
static bool enter_toward(Dwarf_Die *scope, Dwarf_Off offset)
{
	Dwarf_Die next;

	if (dwarf_child(scope, scope))
		return false;
	while (!dwarf_siblingof(scope, &next) && dwarf_dieoffset(&next) <= offset)
		*scope = next;
	return true;
}

/* GCC gives no mangled name to a function that is not visible outside its unit. */
static const char *qualify(Dwarf_Die *function, const char *name)
{
	Dwarf_Die declaration = declaration_of(*function), scope;
	Dwarf_Off offset = dwarf_dieoffset(&declaration);
	char text[MOST_TEXT + 1] = "";
	size_t length = 0;

	if (!dwarf_diecu(&declaration, &scope, NULL, NULL))
		return keep(name);
	for (int i = 0; i < MOST_SCOPES && length < sizeof(text) && enter_toward(&scope, offset) &&
			dwarf_dieoffset(&scope) < offset;
	     i++) {
		const char *part = dwarf_diename(&scope);

		if (!part && dwarf_tag(&scope) == DW_TAG_namespace)
			part = "(anonymous namespace)";
		if (part)
			length += snprintf(text + length, sizeof(text) - length, "%s::", part);
	}
	if (length < sizeof(text))
		text_copy(text + length, sizeof(text) - length, name);
	return intern(text);
}

static bool has_namespaces(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == DW_LANG_Rust;
}

static const char *name_of(Dwarf_Die *unit, Dwarf_Die *function)
{
	const char *mangled =
		text_of(function, DW_AT_linkage_name) ?: text_of(function, DW_AT_MIPS_linkage_name);
	const char *name = text_of(function, DW_AT_name);

	if (mangled && (text_starts_with(mangled, "_Z") || text_starts_with(mangled, "_R")))
		return demangle(mangled);
	return name && has_namespaces(unit) ? qualify(function, name) : keep(name);
}

static void place_at_address(struct frame *frame, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number;

	if (line && !dwarf_lineno(line, &number)) {
		frame->file = keep(dwarf_linesrc(line, NULL, NULL));
		frame->line = number;
	}
}

static void place_at_call(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;

	if (!dwarf_getsrcfiles(unit, &files, NULL)) {
		frame->file = keep(
			dwarf_filesrc(files, number_of(call, DW_AT_call_file, -1), NULL, NULL));
		frame->line = number_of(call, DW_AT_call_line, 0);
	}
}

size_t lines_find(struct lines *lines, uint64_t address, struct frame *frames, size_t most)
{
	Dwarf_Die unit, function, calls[MOST_SCOPES];

	if (!most || !find_unit(lines, address, &unit))
		return 0;
	frames[0] = (struct frame){ 0 };
	place_at_address(&frames[0], &unit, address);
	if (!find_function(lines, &unit, address, &function))
		return frames[0].file != NULL;

	size_t count = find_calls(function, address, calls, MIN(most, MOST_SCOPES));

	for (size_t i = 0; i < count; i++) {
		if (i) {
			frames[i] = (struct frame){ 0 };
			place_at_call(&frames[i], &unit, &calls[count - i]);
		}
		frames[i].name = name_of(&unit, &calls[count - 1 - i]);
	}
	return count;
}
