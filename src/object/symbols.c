#include "object/symbols.h"

#include <string.h>
#include <unistd.h>

#include "object/code.h"
#include "object/demangle.h"
#include "object/functions.h"
#include "object/plt.h"
#include "util/text.h"

enum {
	MOST_NAME = 4095,
	MOST_TEXT = 1 << 29,
	MOST_KERNEL_FUNCTION = 1 << 18,
};

struct symbols {
	span_vec spans; /* each value is an offset in `text` */
	VEC(char) text; /* for each symbol, whether it is local, then its name */
	bool stripped;

	bool has_functions;
	span_vec functions;
	struct code code; /* read for a function that .eh_frame lacks too */
};

static void add(struct symbols *symbols, uint64_t start, uint64_t size, const char *name,
		bool local)
{
	size_t length = strnlen(name, MOST_NAME), at = symbols->text.count;

	if (!length || at > MOST_TEXT)
		return;
	vec_reserve(&symbols->text, at + length + 2);
	symbols->text.at[at] = local;
	memcpy(symbols->text.at + at + 1, name, length);
	symbols->text.at[at + 1 + length] = '\0';
	symbols->text.count += length + 2;
	spans_add(&symbols->spans, start, size, at + 1);
}

static bool is_code(const Elf64_Sym *symbol, const char *name)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	/* Assembly often leaves the type out. On aarch64, "$x" and "$d" only mark code and data. */
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && name[0] != '$' && name[0] != '.');
}

static bool add_table(struct symbols *symbols, Elf *elf, uint32_t type)
{
	struct symbol_table table = image_symbols(elf, type);

	for (size_t i = 0; i < table.count; i++) {
		const Elf64_Sym *symbol = &table.at[i];
		const char *name = image_symbol_name(&table, symbol);

		if (is_code(symbol, name))
			add(symbols, symbol->st_value, symbol->st_size, name,
			    ELF64_ST_BIND(symbol->st_info) == STB_LOCAL);
	}
	return table.count;
}

static void add_stub(void *symbols, uint64_t start, uint64_t size, const char *callee)
{
	char name[MOST_NAME];

	snprintf(name, sizeof(name), "%s@plt", callee);
	add(symbols, start, size, callee[0] ? name : "[plt]", true);
}

/* Closes `fd`, which may be -1. */
static bool add_file(struct symbols *symbols, int fd)
{
	if (fd < 0)
		return false;

	Elf *elf = image_open(fd);
	bool added = elf && add_table(symbols, elf, SHT_SYMTAB);

	elf_end(elf);
	close(fd);
	return added;
}

/* Of aliases the lowest wins: "read" over "__read", and that over "__GI___libc_read". */
static uint64_t rank(const char *name)
{
	uint64_t local = name[-1] != 0, underscores = strspn(name, "_");

	return underscores << 32 | local << 16 | strcspn(name, "@");
}

static void keep_best_aliases(struct symbols *symbols)
{
	const char *text = symbols->text.at;
	struct span *kept = NULL;

	spans_sort(&symbols->spans);
	vec_each(span, &symbols->spans) {
		if (!kept || kept->start != span->start) {
			kept = kept ? kept + 1 : symbols->spans.at;
			*kept = *span;
		} else if (kept->size < span->size ||
			   rank(text + span->value) < rank(text + kept->value)) {
			*kept = *span;
		}
	}
	symbols->spans.count = kept ? kept + 1 - symbols->spans.at : 0;
}

struct symbols *symbols_open(const struct elf_source *source)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));
	Elf *elf = image_open(source->fd);

	if (!elf)
		return symbols;
	add_table(symbols, elf, SHT_DYNSYM);
	plt_each(elf, add_stub, symbols);
	symbols->stripped = !add_table(symbols, elf, SHT_SYMTAB) &&
			    !add_file(symbols, debugfile_open(source, elf)) &&
			    !add_file(symbols, debugfile_open_mini(elf));
	elf_end(elf);
	keep_best_aliases(symbols);
	return symbols;
}

/* A line is "ffffffff81000000 T name", and perhaps a tab and a module. */
static void add_kernel_line(struct symbols *symbols, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);

	if (strnlen(rest, 3) < 3 || !strchr("tTwW", rest[1]) ||
	    text_starts_with(rest + 3, "__pfx_"))
		return;
	rest[3 + strcspn(rest + 3, "\t\n")] = '\0';
	add(symbols, address, 0, rest + 3, rest[1] == 't');
}

struct symbols *symbols_open_kernel(FILE *file)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));
	char line[1024];

	while (file && fgets(line, sizeof(line), file))
		add_kernel_line(symbols, line);
	keep_best_aliases(symbols);

	/* The kernel gives no sizes, but lists every function. */
	for (size_t i = 0; i < symbols->spans.count; i++) {
		struct span *span = &symbols->spans.at[i];
		uint64_t next = i + 1 < symbols->spans.count ? span[1].start : UINT64_MAX;

		span->size = MIN(next - span->start, MOST_KERNEL_FUNCTION);
	}
	symbols->has_functions = true;
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	vec_free(&symbols->spans);
	vec_free(&symbols->text);
	vec_free(&symbols->functions);
	code_free(&symbols->code);
	free(symbols);
}

static uint64_t function_start(struct symbols *symbols, int fd, uint64_t address)
{
	if (!symbols->has_functions) {
		Elf *elf = image_open(fd);

		if (elf)
			functions_read(elf, &symbols->functions);
		elf_end(elf);
		symbols->has_functions = true;
	}

	const struct span *function = spans_find(&symbols->functions, address);

	if (!function && !symbols->code.bytes)
		code_read(&symbols->code, fd);
	if (!function)
		function = spans_find(&symbols->code.functions, address);
	return function ? function->start : address;
}

const char *symbols_find(struct symbols *symbols, int fd, uint64_t address, uint64_t *start)
{
	const struct span *span = spans_find(&symbols->spans, address);

	*start = span ? span->start : function_start(symbols, fd, address);
	/* A symbol without a size reaches as far as the unwind rules that start with it. */
	if (!span && (span = spans_find(&symbols->spans, *start)) && span->size)
		return NULL;
	return span ? demangle(symbols->text.at + span->value) : NULL;
}

bool symbols_are_stripped(const struct symbols *symbols)
{
	return symbols->stripped;
}
