#include "stack/dotnet/pe.h"

#include <string.h>

#include "util/macros.h"
#include "util/text.h"

enum {
	PE_SIGNATURE = 0x4550,
	PE32_PLUS = 0x20b,
	OPTIONAL_HEADER = 24,
	SECTION_SIZE = 40,
	MOST_SECTIONS = 96,

	DIRECTORY_DEBUG = 6,
	DIRECTORY_CLI = 14,

	DEBUG_ENTRY_SIZE = 28,
	MOST_DEBUG_ENTRIES = 16,
	DEBUG_CODEVIEW = 2,
	DEBUG_EMBEDDED = 17,
	PORTABLE_VERSION = 0x504d,	 /* "PM" */
	CODEVIEW_SIGNATURE = 0x53445352, /* "RSDS" */
	EMBEDDED_SIGNATURE = 0x4244504d, /* "MPDB" */
};

/* From the PE signature on. */
static struct span headers_of(const struct pe_image *image)
{
	struct span headers = span_from(image->bytes, span_number(image->bytes, 0x3c, 4));

	return span_number(headers, 0, 4) == PE_SIGNATURE ? headers : (struct span){ 0 };
}

static struct span at_address(const struct pe_image *image, uint32_t address, uint32_t size)
{
	struct span headers = headers_of(image);
	uint64_t section = OPTIONAL_HEADER + span_number(headers, 20, 2);
	unsigned count = span_number(headers, 6, 2);

	if (image->mapped)
		return span_part(image->bytes, address, size);
	for (unsigned i = 0; i < MIN(count, MOST_SECTIONS); i++, section += SECTION_SIZE) {
		uint64_t within = address - span_number(headers, section + 12, 4);

		if (within < span_number(headers, section + 16, 4))
			return span_part(image->bytes,
					 span_number(headers, section + 20, 4) + within, size);
	}
	return (struct span){ 0 };
}

/* Follows an address and a size that stand side by side. */
static struct span follow(const struct pe_image *image, struct span holder, uint64_t offset)
{
	return at_address(image, span_number(holder, offset, 4),
			  span_number(holder, offset + 4, 4));
}

static struct span directory(const struct pe_image *image, unsigned index)
{
	struct span optional = span_from(headers_of(image), OPTIONAL_HEADER);
	unsigned first = span_number(optional, 0, 2) == PE32_PLUS ? 112 : 96;

	return follow(image, optional, first + 8 * index);
}

struct span pe_metadata(const struct pe_image *image)
{
	return follow(image, directory(image, DIRECTORY_CLI), 8);
}

static void read_codeview(struct span record, struct pe_symbols *symbols)
{
	char path[PATH_MAX];
	const char *name, *backslash;

	if (span_number(record, 0, 4) != CODEVIEW_SIGNATURE ||
	    !span_read(record, 4, symbols->id, sizeof(symbols->id)) ||
	    !span_string(record, 24, path, sizeof(path)))
		return;
	/* The path is that of the machine that built it, which may run Windows. */
	name = text_basename(path);
	backslash = strrchr(name, '\\');
	text_copy(symbols->file, sizeof(symbols->file), backslash ? backslash + 1 : name);
}

void pe_find_symbols(const struct pe_image *image, struct pe_symbols *symbols)
{
	struct span entries = directory(image, DIRECTORY_DEBUG);
	unsigned count = MIN(entries.size / DEBUG_ENTRY_SIZE, MOST_DEBUG_ENTRIES);

	*symbols = (struct pe_symbols){ 0 };
	for (unsigned i = 0; i < count; i++) {
		struct span entry = span_from(entries, i * DEBUG_ENTRY_SIZE);
		struct span record =
			at_address(image, span_number(entry, 20, 4), span_number(entry, 16, 4));
		uint32_t type = span_number(entry, 12, 4);

		/* A precompiled assembly also names a PDB for its machine code: "Shop.ni.pdb". */
		if (type == DEBUG_CODEVIEW && span_number(entry, 10, 2) == PORTABLE_VERSION) {
			read_codeview(record, symbols);
		} else if (type == DEBUG_EMBEDDED &&
			   span_number(record, 0, 4) == EMBEDDED_SIGNATURE) {
			symbols->inflated_size = span_number(record, 4, 4);
			symbols->embedded = span_from(record, 8);
		}
	}
}
