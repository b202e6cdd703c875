#include "stack/dotnet/metadata.h"

#include <string.h>

#include "util/macros.h"

enum {
	SIGNATURE = 0x424a5342, /* "BSJB" */
	MOST_STREAMS = 16,
	MOST_COLUMNS = 9,

	WIDE_STRINGS = 0x01,
	WIDE_GUIDS = 0x02,
	WIDE_BLOBS = 0x04,
	EXTRA_DATA = 0x40,
};

/* What a column holds. Those from FIELD on are indexes into one table, or into one of several. */
enum column {
	END,
	U16,
	U32,
	STRING,
	GUID,
	BLOB,

	FIELD,
	METHOD,
	PARAM,
	TYPE,
	EVENT,
	PROPERTY,
	MODULE_REF,
	ASSEMBLY_REF,
	DOCUMENT,
	TYPE_DEF_OR_REF,
	HAS_CONSTANT,
	HAS_ATTRIBUTE,
	HAS_MARSHAL,
	HAS_SECURITY,
	MEMBER_PARENT,
	HAS_SEMANTICS,
	METHOD_DEF_OR_REF,
	FORWARDED,
	IMPLEMENTATION,
	ATTRIBUTE_TYPE,
	SCOPE,
};

#define T(table) (UINT64_C(1) << (table))

static const struct {
	unsigned tag_bits;
	uint64_t tables;
} indexes[] = {
	[FIELD] = { 0, T(0x04) },
	[METHOD] = { 0, T(0x06) },
	[PARAM] = { 0, T(0x08) },
	[TYPE] = { 0, T(0x02) },
	[EVENT] = { 0, T(0x14) },
	[PROPERTY] = { 0, T(0x17) },
	[MODULE_REF] = { 0, T(0x1a) },
	[ASSEMBLY_REF] = { 0, T(0x23) },
	[DOCUMENT] = { 0, T(0x30) },
	[TYPE_DEF_OR_REF] = { 2, T(0x01) | T(0x02) | T(0x1b) },
	[HAS_CONSTANT] = { 2, T(0x04) | T(0x08) | T(0x17) },
	[HAS_ATTRIBUTE] = { 5, T(0x00) | T(0x01) | T(0x02) | T(0x04) | T(0x06) | T(0x08) | T(0x09) |
				       T(0x0a) | T(0x0e) | T(0x11) | T(0x14) | T(0x17) | T(0x1a) |
				       T(0x1b) | T(0x20) | T(0x23) | T(0x26) | T(0x27) | T(0x28) |
				       T(0x2a) | T(0x2b) | T(0x2c) },
	[HAS_MARSHAL] = { 1, T(0x04) | T(0x08) },
	[HAS_SECURITY] = { 2, T(0x02) | T(0x06) | T(0x20) },
	[MEMBER_PARENT] = { 3, T(0x01) | T(0x02) | T(0x06) | T(0x1a) | T(0x1b) },
	[HAS_SEMANTICS] = { 1, T(0x14) | T(0x17) },
	[METHOD_DEF_OR_REF] = { 1, T(0x06) | T(0x0a) },
	[FORWARDED] = { 1, T(0x04) | T(0x06) },
	[IMPLEMENTATION] = { 2, T(0x23) | T(0x26) | T(0x27) },
	[ATTRIBUTE_TYPE] = { 3, T(0x06) | T(0x0a) },
	[SCOPE] = { 2, T(0x00) | T(0x01) | T(0x1a) | T(0x23) },
};

/*
 * Tables lie end to end, so every one before the last that is read must be here. An assembly has
 * none from 0x30 on, and a PDB none below.
 */
static const uint8_t schema[METADATA_TABLES][MOST_COLUMNS + 1] = {
	[0x00] = { U16, STRING, GUID, GUID, GUID },			  /* Module */
	[0x01] = { SCOPE, STRING, STRING },				  /* TypeRef */
	[0x02] = { U32, STRING, STRING, TYPE_DEF_OR_REF, FIELD, METHOD }, /* TypeDef */
	[0x03] = { FIELD },						  /* FieldPtr */
	[0x04] = { U16, STRING, BLOB },					  /* Field */
	[0x05] = { METHOD },						  /* MethodPtr */
	[0x06] = { U32, U16, U16, STRING, BLOB, PARAM },		  /* MethodDef */
	[0x07] = { PARAM },						  /* ParamPtr */
	[0x08] = { U16, U16, STRING },					  /* Param */
	[0x09] = { TYPE, TYPE_DEF_OR_REF },				  /* InterfaceImpl */
	[0x0a] = { MEMBER_PARENT, STRING, BLOB },			  /* MemberRef */
	[0x0b] = { U16, HAS_CONSTANT, BLOB },				  /* Constant */
	[0x0c] = { HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB },		  /* CustomAttribute */
	[0x0d] = { HAS_MARSHAL, BLOB },					  /* FieldMarshal */
	[0x0e] = { U16, HAS_SECURITY, BLOB },				  /* DeclSecurity */
	[0x0f] = { U16, U32, TYPE },					  /* ClassLayout */
	[0x10] = { U32, FIELD },					  /* FieldLayout */
	[0x11] = { BLOB },						  /* StandAloneSig */
	[0x12] = { TYPE, EVENT },					  /* EventMap */
	[0x13] = { EVENT },						  /* EventPtr */
	[0x14] = { U16, STRING, TYPE_DEF_OR_REF },			  /* Event */
	[0x15] = { TYPE, PROPERTY },					  /* PropertyMap */
	[0x16] = { PROPERTY },						  /* PropertyPtr */
	[0x17] = { U16, STRING, BLOB },					  /* Property */
	[0x18] = { U16, METHOD, HAS_SEMANTICS },			  /* MethodSemantics */
	[0x19] = { TYPE, METHOD_DEF_OR_REF, METHOD_DEF_OR_REF },	  /* MethodImpl */
	[0x1a] = { STRING },						  /* ModuleRef */
	[0x1b] = { BLOB },						  /* TypeSpec */
	[0x1c] = { U16, FORWARDED, STRING, MODULE_REF },		  /* ImplMap */
	[0x1d] = { U32, FIELD },					  /* FieldRVA */
	[0x1e] = { U32, U32 },						  /* EncLog */
	[0x1f] = { U32 },						  /* EncMap */
	[0x20] = { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING },  /* Assembly */
	[0x21] = { U32 },						  /* AssemblyProcessor */
	[0x22] = { U32, U32, U32 },					  /* AssemblyOS */
	[0x23] = { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB }, /* AssemblyRef */
	[0x24] = { U32, ASSEMBLY_REF },					  /* AssemblyRefProcessor */
	[0x25] = { U32, U32, U32, ASSEMBLY_REF },			  /* AssemblyRefOS */
	[0x26] = { U32, STRING, BLOB },					  /* File */
	[0x27] = { U32, U32, STRING, STRING, IMPLEMENTATION },		  /* ExportedType */
	[0x28] = { U32, U32, STRING, IMPLEMENTATION },			  /* ManifestResource */
	[0x29] = { TYPE, TYPE },					  /* NestedClass */
	[0x30] = { BLOB, GUID, BLOB, GUID },				  /* Document */
	[0x31] = { DOCUMENT, BLOB }, /* MethodDebugInformation */
};

static unsigned index_width(const struct metadata *metadata, enum column column)
{
	for (uint64_t tables = indexes[column].tables; tables; tables &= tables - 1)
		if (metadata->rows[__builtin_ctzll(tables)] >> (16 - indexes[column].tag_bits))
			return 4;
	return 2;
}

static unsigned column_width(const struct metadata *metadata, enum column column)
{
	switch (column) {
	case END:
		return 0;
	case U16:
		return 2;
	case U32:
		return 4;
	case STRING:
		return metadata->heap_flags & WIDE_STRINGS ? 4 : 2;
	case GUID:
		return metadata->heap_flags & WIDE_GUIDS ? 4 : 2;
	case BLOB:
		return metadata->heap_flags & WIDE_BLOBS ? 4 : 2;
	default:
		return index_width(metadata, column);
	}
}

static unsigned column_offset(const struct metadata *metadata, unsigned table, unsigned column)
{
	unsigned offset = 0;

	for (unsigned i = 0; i < column; i++)
		offset += column_width(metadata, schema[table][i]);
	return offset;
}

static void keep_stream(struct metadata *metadata, const char *name, struct span stream)
{
	if (!strcmp(name, "#~") || !strcmp(name, "#-"))
		metadata->tables = stream;
	else if (!strcmp(name, "#Strings"))
		metadata->strings = stream;
	else if (!strcmp(name, "#GUID"))
		metadata->guids = stream;
	else if (!strcmp(name, "#Blob"))
		metadata->blobs = stream;
	else if (!strcmp(name, "#Pdb"))
		metadata->pdb = stream;
}

static bool find_streams(struct metadata *metadata, struct span root)
{
	/* The count follows a version string and two bytes of flags. */
	struct span_cursor cursor = { root, 16 + span_number(root, 12, 4) + 2, false };
	unsigned count = span_take(&cursor, 2);

	if (span_number(root, 0, 4) != SIGNATURE || count > MOST_STREAMS)
		return false;
	while (count--) {
		uint32_t offset = span_take(&cursor, 4);
		uint32_t size = span_take(&cursor, 4);
		char name[33];

		if ((uint64_t)offset + size > root.size ||
		    !span_string(root, cursor.at, name, sizeof(name)))
			return false;
		cursor.at += roundup(strlen(name) + 1, 4);
		keep_stream(metadata, name, span_part(root, offset, size));
	}
	return !cursor.failed;
}

static bool find_tables(struct metadata *metadata)
{
	struct span_cursor cursor = { metadata->tables, 24, false };
	uint64_t present = span_number(metadata->tables, 8, 8);

	metadata->heap_flags = span_number(metadata->tables, 6, 1);
	for (unsigned table = 0; table < METADATA_TABLES; table++)
		if (present & T(table))
			metadata->rows[table] = span_take(&cursor, 4);
	if (metadata->heap_flags & EXTRA_DATA)
		cursor.at += 4;

	for (unsigned table = 0; table < METADATA_TABLES; table++) {
		metadata->offset[table] = cursor.at;
		metadata->row_size[table] = column_offset(metadata, table, MOST_COLUMNS);
		cursor.at += (uint64_t)metadata->rows[table] * metadata->row_size[table];
	}
	return !cursor.failed && cursor.at <= metadata->tables.size;
}

bool metadata_parse(struct metadata *metadata, struct span root)
{
	*metadata = (struct metadata){ 0 };
	return find_streams(metadata, root) && find_tables(metadata);
}

uint32_t metadata_cell(const struct metadata *metadata, enum metadata_table table, uint32_t row,
		       unsigned column)
{
	uint64_t offset = metadata->offset[table] + (uint64_t)(row - 1) * metadata->row_size[table];

	if (!row || row > metadata->rows[table])
		return 0;
	return span_number(metadata->tables, offset + column_offset(metadata, table, column),
			   column_width(metadata, schema[table][column]));
}

struct span metadata_blob(const struct metadata *metadata, uint32_t index)
{
	struct span_cursor cursor = { metadata->blobs, index, false };
	uint32_t size = metadata_take_unsigned(&cursor);

	return span_part(metadata->blobs, cursor.at, size);
}

/* Big-endian, in 1, 2 or 4 bytes as the top bits of the first say. */
static uint32_t take_compressed(struct span_cursor *cursor, unsigned *bits)
{
	uint32_t value = span_take(cursor, 1);

	*bits = value < 0x80 ? 7 : value < 0xc0 ? 14 : 29;
	for (unsigned more = *bits / 8; more; more--)
		value = value << 8 | span_take(cursor, 1);
	return value & ((1U << *bits) - 1);
}

uint32_t metadata_take_unsigned(struct span_cursor *cursor)
{
	unsigned bits;

	return take_compressed(cursor, &bits);
}

int32_t metadata_take_signed(struct span_cursor *cursor)
{
	unsigned bits;
	uint32_t value = take_compressed(cursor, &bits);

	/* Two's complement, rotated so that the sign is the lowest bit. */
	return (int32_t)(value >> 1) - (int32_t)((value & 1) << (bits - 1));
}
