/* The commands and flags that there are. Parsing and --help both come from these static tables. */
#pragma once

#include <stdio.h>

#include "cli/options.h"
#include "cli/value.h"

struct command {
	const char *name;  /* NULL for the two that have none */
	const char *title; /* in messages */
	const char *usage, *help;
	int (*run)(const struct options *options, struct error *err);
};

/* The headings of --help. */
enum flag_group {
	FLAGS_SCOPE,
	FLAGS_TABLE,
	FLAGS_OUTPUT,
	FLAGS_SNOOP,
	FLAGS_DUMP,
	FLAGS_HISTORY,
	FLAGS_SAMPLING,
	FLAGS_TREE,
	FLAGS_GENERAL,
	FLAG_GROUP_COUNT,
};

struct flag {
	const char *name;
	char letter;		 /* or 0 */
	const char *placeholder; /* NULL where it takes no value */
	const struct value_type *type;
	size_t offset;	       /* of its field in struct options */
	unsigned int commands; /* a bit for each command_id that takes it */
	enum flag_group group;
	const char *help;
};

extern const struct command flags_commands[COMMAND_COUNT];
/* Ended by a row with no name. A flag with two meanings has two rows, one after the other. */
extern const struct flag flags_all[];

/* For COMMAND_TOP, the help of the whole program. */
void flags_print_help(FILE *out, enum command_id command);
