#include "object/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#undef ARRAY_SIZE /* libiberty's */

#include "util/intern.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	MOST_BYTES = 4096,
};

struct output {
	char text[MOST_BYTES];
	size_t length;
	jmp_buf full;
};

/* Back references let a short symbol stand for gigabytes, and libiberty cannot be told to stop. */
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;
	size_t fits = MIN(length, sizeof(output->text) - 1 - output->length);

	memcpy(output->text + output->length, text, fits);
	output->length += fits;
	output->text[output->length] = '\0';
	if (fits < length)
		longjmp(output->full, 1);
}

static bool expand(const char *symbol, struct output *output)
{
	if (setjmp(output->full))
		return true;
	/* Rust's older mangling is valid C++ too, so it goes first. */
	output->length = 0;
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output))
		return output->length;
	output->length = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append, output) && output->length;
}

static void drop_suffixes(char *symbol)
{
	static const char *const suffixes[] = {
		"@@",	       "@GLIBC",     ".cold",  ".part.",   ".isra.",
		".constprop.", ".lto_priv.", ".llvm.", ".__uniq.", ".localalias",
	};

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *found = strstr(symbol, suffixes[i]);

		/* In Rust's older mangling two dots stand for "::". */
		if (found && found > symbol && found[-1] != '.')
			*found = '\0';
	}
}

static void drop_abi_tags(char *name)
{
	for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
}

/* libiberty leaves them on the function that a thunk leads to. */
static void drop_parameters(char *name)
{
	int depth = 0;

	for (char *at = strrchr(name, ')'); at && at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			*at = '\0';
			return;
		}
	}
}

const char *demangle(const char *symbol)
{
	char bare[MOST_BYTES];
	struct output output;

	text_copy(bare, sizeof(bare), symbol);
	drop_suffixes(bare);

	bool stub = text_ends_with(bare, "@plt");

	if (stub)
		*strrchr(bare, '@') = '\0';
	if (bare[0] != '_' || !expand(bare, &output))
		text_copy(output.text, sizeof(output.text), bare);
	drop_abi_tags(output.text);
	if (text_starts_with(bare, "_ZT") && strstr(output.text, " thunk to "))
		drop_parameters(output.text);
	if (stub)
		strncat(output.text, "@plt", sizeof(output.text) - 1 - strlen(output.text));
	return intern(output.text);
}
