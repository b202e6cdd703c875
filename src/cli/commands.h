/*
 * The commands, one file each. Each returns the exit status; main() prints `err` if it has been
 * set. SIGPIPE is ignored throughout, so a closed pipe shows as EPIPE.
 */
#pragma once

#include "cli/options.h"

enum {
	STATUS_OK = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
	STATUS_FINDING = 3, /* dump --strict */
};

int command_top(const struct options *options, struct error *err);
int command_batch(const struct options *options, struct error *err);
int command_snoop(const struct options *options, struct error *err);
int command_dump(const struct options *options, struct error *err);
int command_record(const struct options *options, struct error *err);
int command_replay(const struct options *options, struct error *err);
int command_check(const struct options *options, struct error *err);
int command_profile(const struct options *options, struct error *err);
int command_report(const struct options *options, struct error *err);
int command_view(const struct options *options, struct error *err);
int command_profiles(const struct options *options, struct error *err);
