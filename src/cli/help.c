/* --help, made from the tables of commands and flags. */
#include <string.h>

#include "cli/flags.h"
#include "util/i18n.h"

enum {
	HELP_AT = 27,
	LINE_WIDTH = 79,
};

static const char *const headings[FLAG_GROUP_COUNT] = {
	[FLAGS_SCOPE] = N_("Scope (without one, every process):"),
	[FLAGS_TABLE] = N_("The table:"),
	[FLAGS_OUTPUT] = N_("Output:"),
	[FLAGS_SNOOP] = N_("Events:"),
	[FLAGS_DUMP] = N_("Dumps:"),
	[FLAGS_HISTORY] = N_("History:"),
	[FLAGS_SAMPLING] = N_("Sampling:"),
	[FLAGS_TREE] = N_("Tree settings:"),
	[FLAGS_GENERAL] = N_("Everywhere:"),
};

static void print_choices(FILE *out, const struct value_type *type)
{
	char *list = value_list_words(type);

	for (const char *rest = list; *rest; rest += strspn(rest, " ")) {
		int length = (int)strlen(rest);

		if (length > LINE_WIDTH - HELP_AT)
			for (length = LINE_WIDTH - HELP_AT; rest[length] != ' ';)
				length--;
		fprintf(out, "%*s%.*s\n", HELP_AT, "", length, rest);
		rest += length;
	}
	free(list);
}

static void print_flag(FILE *out, const struct flag *flag)
{
	int length = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "%6s", "");

	length += fprintf(out, "--%s %s", flag->name, flag->placeholder ? flag->placeholder : "");
	fprintf(out, "%*s%s\n", MAX(HELP_AT - length, 1), "", _(flag->help));
	if (flag->type->word)
		print_choices(out, flag->type);
}

static void print_group(FILE *out, enum flag_group group, unsigned int commands)
{
	bool headed = false;

	for (const struct flag *flag = flags_all; flag->name; flag++) {
		if (flag->group != group || !(flag->commands & commands))
			continue;
		if (!headed)
			fprintf(out, "\n%s\n", _(headings[group]));
		headed = true;
		print_flag(out, flag);
	}
	if (headed && group == FLAGS_SCOPE)
		fprintf(out, "%-*s%s\n", HELP_AT, "  -- COMMAND...",
			_("start COMMAND, and watch it and its descendants"));
}

void flags_print_help(FILE *out, enum command_id command)
{
	unsigned int commands = command == COMMAND_TOP ? ~0U : 1U << command;

	if (command == COMMAND_TOP)
		fprintf(out, "%s\n\n",
			_("Shows who creates threads, how slowly and why, and where they spend "
			  "time."));
	fprintf(out, "%s\n", _("Usage:"));
	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		const struct command *row = &flags_commands[id];

		if (commands & 1U << id)
			fprintf(out, "  %s%s%s\n      %s\n", row->title, *row->usage ? " " : "",
				row->usage, _(row->help));
	}
	for (enum flag_group group = 0; group < FLAG_GROUP_COUNT; group++)
		print_group(out, group, commands);
	fprintf(out, "\n%s\n", _("TIME is 30, 30s, 2m, 100ms or 1m30s. Defaults are in brackets."));
	if (commands & (1U << COMMAND_DUMP | 1U << COMMAND_REPLAY))
		fprintf(out, "%s\n",
			_("WHEN is 14:02, 14:02:11, '2026-01-31 14:02', RFC 3339, or '10m ago'."));
	fprintf(out, "%s\n", _("See threadtop(8) and threadtop.conf(5)."));
}
