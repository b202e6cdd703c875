/*
 * What every module of the collector is given to work with. These handles never change; each
 * module keeps its own state to itself. A test passes a fake probe, reader and clock.
 *
 * All modules run under the collector's one lock, and none makes a call that can block: whatever
 * might is posted as a job.
 */
#pragma once

#include "model/table.h"
#include "monitor/jobs.h"
#include "monitor/options.h"
#include "probe/probe.h"
#include "reader/reader.h"

struct parts {
	const struct monitor_options *options;
	uint64_t (*now)(void);
	struct probe *probe;
	const char *why_no_bpf;	 /* the cause and the cure, translated; NULL with BPF */
	struct planter *planter; /* NULL without BPF */
	const struct reader_ops *reader;

	struct table *table; /* the collector's own, of which snapshots are made */
	struct jobs *reads;  /* their context is a struct reader */
	struct jobs
		*lookups; /* of names, cgroups and files of /proc; their context is the mounts */
};
