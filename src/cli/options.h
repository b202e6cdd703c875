/*
 * The command line, read by the tables of cli/flags.h.
 * Strings point into argv; options_free() releases the rest.
 */
#pragma once

#include "format/report.h"
#include "model/settings.h"
#include "util/error.h"

enum command_id {
	COMMAND_TOP,
	COMMAND_BATCH,
	COMMAND_SNOOP,
	COMMAND_DUMP,
	COMMAND_RECORD,
	COMMAND_REPLAY,
	COMMAND_PROFILE,
	COMMAND_REPORT,
	COMMAND_VIEW,
	COMMAND_PROFILES,
	COMMAND_CHECK,
	COMMAND_COUNT,
};

/* SCOPE, as it was typed. */
struct scope_options {
	VEC(pid_t) pids;
	VEC(const char *) comms; /* interned and distinct; each may be of any length */
	const char *cgroup;
	bool children;
	char **command; /* what follows "--", ended by NULL; or NULL */
};

#define HISTORY_DEFAULT_DIR "/var/lib/threadtop"

struct history_options {
	const char *dir;
	uint64_t keep_ns, max_bytes;
	uint64_t at_ns, from_ns, to_ns; /* since 1970; 0 if not given */
};

struct options {
	enum command_id command;
	struct settings settings; /* with the config files and the flags applied */
	struct scope_options scope;
	const char *config; /* --config, or NULL */
	const char *output; /* -o; NULL if not given, "-" for standard output */
	bool help, version, verbose;
	bool batch, json, prometheus;
	uint64_t iterations;  /* -n; 0 for no end */
	uint64_t duration_ns; /* -D; 0 if not given */

	/* snoop */
	bool wall_clock, wide, only_failed;
	uint64_t min_latency_ns;

	/* dump. --parked is in `settings`, and `latency` there is off. */
	bool all, strict;

	/* record, replay, dump --at. For record, `settings.latency` is on only with --latency. */
	struct history_options history;

	/* profile. The rest is in `settings`, where -i has already turned the budget off. */
	VEC(char *) hosts; /* --host, split at commas; none is empty */
	bool push;

	/* report, view. The tree settings are in `settings`. */
	bool format_given;
	bool diff; /* then there are two files */
	enum report_format format;
	const char *value;	 /* --value, or NULL */
	VEC(const char *) files; /* at least one */
};

/*
 * Reads the flags and the config files. It has checked that each flag suits the command, and that
 * `profile` has a SCOPE. Returns 0, or the exit status with `err` set.
 */
int options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_free(struct options *options);

bool options_have_scope(const struct options *options);
