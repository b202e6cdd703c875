/* Runs one command on each of the hosts of --host through the user's ssh, side by side. */
#pragma once

#include "cli/options.h"
#include "cli/remote.h"

struct host {
	const char *name;     /* interned */
	pid_t ssh;	      /* 0 when it is not running */
	int stop;	      /* its standard input; these three are -1 until they are open */
	int output, messages; /* files in memory */
	size_t unsent;	      /* of a pushed program */
	struct error failure; /* empty unless it has failed */
};

/* The caller owns the struct. Set the first two members, and zero the rest. */
struct gathering {
	const struct remote *remote;
	uint64_t duration_ns; /* how long it should take; 0 where it has no end */

	VEC(struct host) hosts;
	bool terminated; /* by SIGTERM or SIGHUP */

	int signals;
	uint64_t started_ns;
	uint64_t deadline_ns; /* 0 for none */
	uint64_t stopped_ns;  /* when a signal came, or 0 */
};

/* Returns when all have ended. SIGINT, SIGTERM and SIGHUP ask each for what it has so far. */
bool gather_run(struct gathering *gathering, const struct options *options, struct error *err);
/* Sets the failure of a host that sent no answer: its last message, or else `otherwise`. */
void gather_explain_silence(struct host *host, const char *otherwise);
void gather_free(struct gathering *gathering);
