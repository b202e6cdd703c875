/*
 * ECMA-335 metadata (partition II, chapters 22 and 24): the tables and heaps of an assembly or of a
 * portable PDB. Only where they lie is kept, so the span must outlast the struct. Rows count
 * from 1.
 */
#pragma once

#include "stack/dotnet/span.h"

enum metadata_table {
	METADATA_MODULE = 0x00,
	METADATA_TYPE_DEF = 0x02,
	METADATA_METHOD_DEF = 0x06,
	METADATA_NESTED_CLASS = 0x29,
	METADATA_DOCUMENT = 0x30,
	METADATA_METHOD_DEBUG = 0x31,
	METADATA_TABLES = 64,
};

enum {
	METADATA_GUID_SIZE = 16,
};

struct metadata {
	struct span tables, strings, guids, blobs, pdb;
	uint8_t heap_flags;
	uint32_t rows[METADATA_TABLES];
	uint8_t row_size[METADATA_TABLES];
	uint64_t offset[METADATA_TABLES]; /* within `tables` */
};

bool metadata_parse(struct metadata *metadata, struct span root);

/* 0 where there is no such row. */
uint32_t metadata_cell(const struct metadata *metadata, enum metadata_table table, uint32_t row,
		       unsigned column);
struct span metadata_blob(const struct metadata *metadata, uint32_t index);

/* The compressed integers of blobs. */
uint32_t metadata_take_unsigned(struct span_cursor *cursor);
int32_t metadata_take_signed(struct span_cursor *cursor);
