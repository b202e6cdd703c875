#include "stack/dotnet/names.h"

#include <string.h>

#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_NESTING = 16,
	MOST_NAME = 1024, /* the compilers' limit for one identifier */
};

/* Columns. */
enum {
	MODULE_NAME = 1,
	MODULE_BUILD = 2,
	TYPE_NAME = 1,
	TYPE_NAMESPACE = 2,
	TYPE_FIRST_METHOD = 5,
	METHOD_NAME = 3,
	NESTED_INNER = 0,
	NESTED_OUTER = 1,
};

struct dotted_name {
	char text[4 * MOST_NAME];
	size_t length;
	bool failed;
};

static bool read_name(const struct metadata *metadata, enum metadata_table table, uint32_t row,
		      unsigned column, char out[MOST_NAME])
{
	return span_string(metadata->strings, metadata_cell(metadata, table, row, column), out,
			   MOST_NAME);
}

static void append(struct dotted_name *name, const char *part)
{
	if (name->length && *part && name->length + 1 < sizeof(name->text))
		name->text[name->length++] = '.';
	text_copy(name->text + name->length, sizeof(name->text) - name->length, part);
	name->length += strlen(name->text + name->length);
}

/* 0 for a type that is not nested. The table is sorted by the inner type. */
static uint32_t outer_type(const struct metadata *metadata, uint32_t type)
{
	uint32_t low = 0, high = metadata->rows[METADATA_NESTED_CLASS];

	while (low < high) {
		uint32_t row = low + (high - low) / 2 + 1;
		uint32_t inner = metadata_cell(metadata, METADATA_NESTED_CLASS, row, NESTED_INNER);

		if (inner == type)
			return metadata_cell(metadata, METADATA_NESTED_CLASS, row, NESTED_OUTER);
		if (inner < type)
			low = row;
		else
			high = row - 1;
	}
	return 0;
}

static void append_type(struct dotted_name *name, const struct metadata *metadata, uint32_t type)
{
	uint32_t chain[MOST_NESTING];
	size_t depth = 0;
	char part[MOST_NAME];

	for (; type && depth < MOST_NESTING; type = outer_type(metadata, type))
		chain[depth++] = type;
	while (depth--) {
		name->failed |=
			!read_name(metadata, METADATA_TYPE_DEF, chain[depth], TYPE_NAMESPACE, part);
		append(name, part);
		name->failed |=
			!read_name(metadata, METADATA_TYPE_DEF, chain[depth], TYPE_NAME, part);
		append(name, part);
	}
}

static bool type_has_method(const struct metadata *metadata, uint32_t type, uint32_t method)
{
	uint32_t first = metadata_cell(metadata, METADATA_TYPE_DEF, type, TYPE_FIRST_METHOD);
	uint32_t next = metadata_cell(metadata, METADATA_TYPE_DEF, type + 1, TYPE_FIRST_METHOD);

	return first && first <= method && method <= metadata->rows[METADATA_METHOD_DEF] &&
	       (!next || method < next);
}

/*
 * C# moves the body of an async method or iterator F into MoveNext of a nested type "<F>d__3", or
 * "<F>d" for a lambda. Gives F in `out` if `type` is such a one.
 */
static bool machine_source(const struct metadata *metadata, uint32_t type, char out[MOST_NAME])
{
	char name[MOST_NAME], *end;

	if (!read_name(metadata, METADATA_TYPE_DEF, type, TYPE_NAME, name) || name[0] != '<')
		return false;
	end = strrchr(name, '>');
	if (!end || end[1] != 'd')
		return false;
	*end = '\0';
	text_copy(out, MOST_NAME, name + 1);
	/* The dots of an explicit interface method cannot stand in a type's name. */
	for (char *dash = out; (dash = strchr(dash, '-'));)
		*dash = '.';
	return true;
}

const char *names_method(const struct metadata *metadata, uint32_t type, uint32_t method)
{
	struct dotted_name name = { 0 };
	char own[MOST_NAME];

	if (!type_has_method(metadata, type, method) ||
	    !read_name(metadata, METADATA_METHOD_DEF, method, METHOD_NAME, own))
		return NULL;
	if (!strcmp(own, "MoveNext") && machine_source(metadata, type, own))
		type = outer_type(metadata, type);
	append_type(&name, metadata, type);
	append(&name, own);
	return name.failed ? NULL : intern(name.text);
}

void names_type(const struct metadata *metadata, uint32_t type, char *out, size_t size)
{
	struct dotted_name name = { .failed = type > metadata->rows[METADATA_TYPE_DEF] };

	append_type(&name, metadata, type);
	text_copy(out, size, name.failed ? "" : name.text);
}

const char *names_module(const struct metadata *metadata)
{
	char name[MOST_NAME];

	return intern(read_name(metadata, METADATA_MODULE, 1, MODULE_NAME, name) ? name : "");
}

bool names_build(const struct metadata *metadata, uint8_t out[METADATA_GUID_SIZE])
{
	uint64_t index = metadata_cell(metadata, METADATA_MODULE, 1, MODULE_BUILD);

	return span_read(metadata->guids, (index - 1) * METADATA_GUID_SIZE, out,
			 METADATA_GUID_SIZE);
}
