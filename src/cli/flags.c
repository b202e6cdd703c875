#include "cli/flags.h"

#include <limits.h>
#include <string.h>

#include "cli/commands.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

/* clang-format off */
const struct command flags_commands[COMMAND_COUNT] = {
	[COMMAND_TOP] = { NULL, "threadtop", "[SCOPE] [-d SECS] [-s COLUMN]",
		N_("the live screen"), command_top },
	[COMMAND_BATCH] = { NULL, "threadtop -b", "[-n N] [-d SECS] [--json|--prometheus] [SCOPE]",
		N_("the same table, printed"), command_batch },
	[COMMAND_SNOOP] = { "snoop", "threadtop snoop",
		"[--json] [-T] [--wide] [--failed] [-D TIME] [SCOPE]",
		N_("one line for each thread created"), command_snoop },
	[COMMAND_DUMP] = { "dump", "threadtop dump",
		"[--json] [--all] [--strict] [-D TIME|--at WHEN] [SCOPE]",
		N_("the findings and every thread, once"), command_dump },
	[COMMAND_RECORD] = { "record", "threadtop record",
		"[--dir DIR] [--keep TIME] [--max-size SIZE] [SCOPE]",
		N_("keep history on disk, with no screen"), command_record },
	[COMMAND_REPLAY] = { "replay", "threadtop replay",
		"[--dir DIR] [--at WHEN | -b [--from WHEN] [--to WHEN]]",
		N_("that history, on the usual screens or printed"), command_replay },
	[COMMAND_PROFILE] = { "profile", "threadtop profile",
		"[-D TIME] [-i TIME] [--host H[,H...]] SCOPE",
		N_("a timed profile, saved"), command_profile },
	[COMMAND_REPORT] = { "report", "threadtop report",
		"[--format FORMAT] [--diff] [TREE SETTINGS] FILE...",
		N_("saved profiles as text, folded stacks, HTML, pprof or a trace"), command_report },
	[COMMAND_VIEW] = { "view", "threadtop view", "[--diff] [TREE SETTINGS] FILE...",
		N_("saved profiles on the tree screen"), command_view },
	[COMMAND_PROFILES] = { "profiles", "threadtop profiles", "[--json]",
		N_("the list of saved profiles"), command_profiles },
	[COMMAND_CHECK] = { "check", "threadtop check", "",
		N_("what works here, and the cure for what does not"), command_check },
};
/* clang-format on */

/* Calls `take` for each part between commas. A comma after a backslash is part of the text. */
static bool parse_list(const char *text, struct options *options, struct error *err,
		       bool (*take)(const char *part, struct options *options, struct error *err))
{
	char *part = xstrdup(text);
	bool valid;

	do {
		size_t length = 0;

		for (; *text && *text != ','; text++) {
			text += text_starts_with(text, "\\,");
			part[length++] = *text;
		}
		part[length] = '\0';
		valid = take(part, options, err);
	} while (valid && *text++);
	free(part);
	return valid;
}

/* Blanks separate them too, as in the output of pidof and pgrep. */
static bool take_pids(const char *part, struct options *options, struct error *err)
{
	const char *next = part;

	do {
		char *end;
		long pid = strtol(next, &end, 10);
		bool known = false;

		if (pid < 1 || pid > INT_MAX || (*end && !strchr(" \t\n", *end)))
			return error_set(err, _("'%s' is not a PID; -C takes a command's name"),
					 part);
		vec_each(other, &options->scope.pids)
			known |= *other == pid;
		if (!known)
			vec_push(&options->scope.pids, (pid_t)pid);
		next = end + strspn(end, " \t\n");
	} while (*next);
	return true;
}

/* A path stands for the program that it names. Other names may hold a slash: "kworker/0:1". */
static bool take_comm(const char *part, struct options *options, struct error *err)
{
	struct scope_options *scope = &options->scope;
	bool is_path = part[strspn(part, ".~")] == '/';
	const char *name = intern(is_path ? text_basename(part) : part);

	if (!*name)
		return error_set(err, _("a command's name is empty"));
	vec_each(other, &scope->comms)
		if (*other == name)
			return true;
	vec_push(&scope->comms, name);
	return true;
}

static bool take_host(const char *part, struct options *options, struct error *err)
{
	if (!*part)
		return error_set(err, _("a host's name is empty"));
	vec_push(&options->hosts, xstrdup(part));
	return true;
}

static bool parse_pids(UNUSED const struct value_type *type, const char *text, void *options,
		       struct error *err)
{
	return parse_list(text, options, err, take_pids);
}

static bool parse_comms(UNUSED const struct value_type *type, const char *text, void *options,
			struct error *err)
{
	return parse_list(text, options, err, take_comm);
}

static bool parse_hosts(UNUSED const struct value_type *type, const char *text, void *options,
			struct error *err)
{
	return parse_list(text, options, err, take_host);
}

/* Their field is the whole of the options. */
static const struct value_type pid_list = { .parse = parse_pids };
static const struct value_type comm_list = { .parse = parse_comms };
static const struct value_type host_list = { .parse = parse_hosts };

enum {
	TOP = 1 << COMMAND_TOP,
	BATCH = 1 << COMMAND_BATCH,
	SNOOP = 1 << COMMAND_SNOOP,
	DUMP = 1 << COMMAND_DUMP,
	RECORD = 1 << COMMAND_RECORD,
	REPLAY = 1 << COMMAND_REPLAY,
	PROFILE = 1 << COMMAND_PROFILE,
	REPORT = 1 << COMMAND_REPORT,
	VIEW = 1 << COMMAND_VIEW,
	PROFILES = 1 << COMMAND_PROFILES,
	CHECK = 1 << COMMAND_CHECK,
	ALL = (1 << COMMAND_COUNT) - 1,
	TABLES = TOP | BATCH,
	WATCHERS = TABLES | SNOOP | DUMP | RECORD | PROFILE,
	TREES = TOP | REPLAY | PROFILE | REPORT | VIEW,
};

#define AT(field) offsetof(struct options, field)

/* clang-format off */
const struct flag flags_all[] = {
	{ "pid", 'p', "PID[,PID...]", &pid_list, 0, WATCHERS, FLAGS_SCOPE,
	  N_("these processes") },
	{ "comm", 'C', "CMD[,CMD...]", &comm_list, 0, WATCHERS, FLAGS_SCOPE,
	  N_("processes of these command names, now and later") },
	{ "cgroup", 0, "PATH", &value_string, AT(scope.cgroup), WATCHERS, FLAGS_SCOPE,
	  N_("a service or container: its cgroup, unit or id") },
	{ "children", 0, NULL, &value_on, AT(scope.children), WATCHERS, FLAGS_SCOPE,
	  N_("with -p or -C, their descendants too") },

	{ "batch", 'b', NULL, &value_on, AT(batch), BATCH | REPLAY, FLAGS_TABLE,
	  N_("print the table at each refresh") },
	{ "iterations", 'n', "N", &value_count, AT(iterations), BATCH | REPLAY, FLAGS_TABLE,
	  N_("stop after N refreshes") },
	{ "delay", 'd', "SECS", &value_refresh, AT(settings.refresh_ns), TABLES | RECORD, FLAGS_TABLE,
	  N_("time between refreshes (1)") },
	{ "sort", 's', "COLUMN", &value_column, AT(settings.sort), TABLES | REPLAY, FLAGS_TABLE,
	  N_("the column to sort by (rate)") },
	{ "window", 0, "TIME|all", &value_window, AT(settings.window_ns), TABLES, FLAGS_TABLE,
	  N_("what percentiles and findings cover (60s)") },

	{ "output", 'o', "FILE", &value_string, AT(output), ALL & ~(TOP | VIEW | RECORD),
	  FLAGS_OUTPUT, N_("write to FILE; - is standard output") },
	{ "json", 0, NULL, &value_on, AT(json), BATCH | SNOOP | DUMP | REPLAY | PROFILES,
	  FLAGS_OUTPUT, N_("print JSON") },
	{ "prometheus", 0, NULL, &value_on, AT(prometheus), BATCH, FLAGS_OUTPUT,
	  N_("print metrics; with -o, keep a textfile current") },
	{ "duration", 'D', "TIME", &value_duration, AT(duration_ns), WATCHERS & ~TOP, FLAGS_OUTPUT,
	  N_("stop after this long (profile 30s, dump 2s)") },
	{ "format", 0, "FORMAT", &value_format, AT(format), REPORT, FLAGS_OUTPUT,
	  N_("the form of a report (tree)") },
	{ "diff", 0, NULL, &value_on, AT(diff), REPORT | VIEW, FLAGS_OUTPUT,
	  N_("what grew and shrank between two files, OLD NEW") },
	{ "value", 0, "NAME", &value_string, AT(value), REPORT | VIEW, FLAGS_OUTPUT,
	  N_("which value of another tool's profile to show") },
	{ "full-command", 0, NULL, &value_on, AT(settings.full_command), ALL & ~(SNOOP | CHECK),
	  FLAGS_OUTPUT, N_("do not mask likely secrets in command lines") },

	{ "wall-clock", 'T', NULL, &value_on, AT(wall_clock), SNOOP, FLAGS_SNOOP,
	  N_("the time of day in the first column") },
	{ "wide", 0, NULL, &value_on, AT(wide), SNOOP, FLAGS_SNOOP,
	  N_("thread ids, stack size and file:line too") },
	{ "min-latency", 0, "US", &value_microseconds, AT(min_latency_ns), SNOOP, FLAGS_SNOOP,
	  N_("only creations that took so many microseconds") },
	{ "failed", 0, NULL, &value_on, AT(only_failed), SNOOP, FLAGS_SNOOP,
	  N_("only creations that failed") },

	{ "all", 0, NULL, &value_on, AT(all), DUMP, FLAGS_DUMP,
	  N_("idle processes and the stacks of idle threads too") },
	{ "strict", 0, NULL, &value_on, AT(strict), DUMP, FLAGS_DUMP,
	  N_("exit with 3 if there is a finding") },

	{ "dir", 0, "DIR", &value_string, AT(history.dir), DUMP | RECORD | REPLAY, FLAGS_HISTORY,
	  N_("where history is kept (/var/lib/threadtop)") },
	{ "keep", 0, "TIME", &value_keep, AT(history.keep_ns), RECORD, FLAGS_HISTORY,
	  N_("drop history that is older (7d)") },
	{ "max-size", 0, "SIZE", &value_size, AT(history.max_bytes), RECORD, FLAGS_HISTORY,
	  N_("drop the oldest history beyond this size (1G)") },
	{ "latency", 0, NULL, &value_on, AT(settings.latency), RECORD, FLAGS_HISTORY,
	  N_("plant the probes that time creations") },
	{ "at", 0, "WHEN", &value_when, AT(history.at_ns), DUMP | REPLAY, FLAGS_HISTORY,
	  N_("that moment of the recorded history") },
	{ "from", 0, "WHEN", &value_when, AT(history.from_ns), REPLAY, FLAGS_HISTORY,
	  N_("with -b, start at that moment") },
	{ "from", 0, "TIME", &value_offset, AT(settings.tree.from_ns), REPORT | VIEW, FLAGS_TREE,
	  N_("only samples from so long after the profile's start") },
	{ "to", 0, "WHEN", &value_when, AT(history.to_ns), REPLAY, FLAGS_HISTORY,
	  N_("with -b, end at that moment") },
	{ "to", 0, "TIME", &value_duration, AT(settings.tree.to_ns), REPORT | VIEW, FLAGS_TREE,
	  N_("only samples up to so long after its start") },
	{ "last", 0, "TIME", &value_duration, AT(settings.tree.last_ns), TREES, FLAGS_TREE,
	  N_("only the samples of the last TIME") },

	{ "interval", 'i', "TIME", &value_duration, AT(settings.sample_interval_ns), TOP | PROFILE,
	  FLAGS_SAMPLING, N_("time between samples (100ms); lifts the budget") },
	{ "budget", 0, "PCT|off", &value_budget, AT(settings.budget_percent), TOP | PROFILE,
	  FLAGS_SAMPLING, N_("the share of a core that sampling may use (5)") },
	{ "host", 0, "H[,H...]", &host_list, 0, DUMP | PROFILE, FLAGS_SAMPLING,
	  N_("on these hosts through ssh, and merge") },
	{ "push", 0, NULL, &value_on, AT(push), DUMP | PROFILE, FLAGS_SAMPLING,
	  N_("with --host, send threadtop-portable and run that") },

	{ "category", 0, "CATEGORY", &value_category, AT(settings.tree.category), TREES, FLAGS_TREE,
	  N_("only samples of this category") },
	{ "state", 0, "STATE", &value_state, AT(settings.tree.state), TREES, FLAGS_TREE,
	  N_("only threads in this state") },
	{ "activity", 0, "A[,A...]", &value_activities, AT(settings.tree.activities), TREES,
	  FLAGS_TREE, N_("only these activities; active is all but idle") },
	{ "thread", 0, "REGEX", &value_string, AT(settings.tree.thread), TREES, FLAGS_TREE,
	  N_("only threads whose name matches") },
	{ "lines", 0, NULL, &value_on, AT(settings.tree.lines), TREES, FLAGS_TREE,
	  N_("tell the lines of a function apart") },
	{ "invert", 0, NULL, &value_on, AT(settings.tree.invert), TREES, FLAGS_TREE,
	  N_("the hottest functions, and under them their callers") },
	{ "native", 0, NULL, &value_on, AT(settings.tree.native), TREES | DUMP, FLAGS_TREE,
	  N_("keep a runtime's own C frames") },
	{ "kernel", 0, NULL, &value_on, AT(settings.tree.kernel), TREES | DUMP, FLAGS_TREE,
	  N_("add kernel frames") },
	{ "parked", 0, NULL, &value_on, AT(settings.tree.parked), TREES | DUMP, FLAGS_TREE,
	  N_("add goroutines, virtual threads, greenlets and tasks") },
	{ "min-percent", 0, "P", &value_percent, AT(settings.tree.min_percent), TREES, FLAGS_TREE,
	  N_("omit nodes under this share of the samples (0.05)") },
	{ "group-by", 0, "KEY", &value_group, AT(settings.tree.group_by), TREES, FLAGS_TREE,
	  N_("a root for each value of KEY") },

	{ "no-latency", 0, NULL, &value_off, AT(settings.latency), ALL, FLAGS_GENERAL,
	  N_("plant no probe in any process") },
	{ "config", 0, "FILE", &value_string, AT(config), ALL, FLAGS_GENERAL,
	  N_("read settings from FILE, not from your own file") },
	{ "no-color", 0, NULL, &value_off, AT(settings.color), ALL, FLAGS_GENERAL,
	  N_("use no color, as with NO_COLOR") },
	{ "ascii", 0, NULL, &value_on, AT(settings.ascii), ALL, FLAGS_GENERAL,
	  N_("draw with ASCII only") },
	{ "verbose", 0, NULL, &value_on, AT(verbose), ALL, FLAGS_GENERAL,
	  N_("say what is being tried, on standard error") },
	{ "help", 'h', NULL, &value_on, AT(help), ALL, FLAGS_GENERAL,
	  N_("print this help") },
	{ "version", 'V', NULL, &value_on, AT(version), ALL, FLAGS_GENERAL,
	  N_("print the version") },
	{ 0 },
};
/* clang-format on */
