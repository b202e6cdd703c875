/*
 * Adds snapshots to an archive, and keeps that within its bounds.
 *
 * Every frame has the table, the findings and the sites. Threads are stored only for processes that
 * have a finding or are named in one, and for a while afterwards. A trigger that started recording
 * would be too late, so the threads at work are remembered, and written out when a finding begins.
 */
#pragma once

#include "history/archive.h"

struct recorder_options {
	uint64_t keep_ns, max_bytes;
	uint64_t period_ns; /* between snapshots; a much longer time between two is a gap */
	bool shared;	    /* it outlives this run: mask secrets, and set its process ids apart */
};

struct recorder;

/* The archive stays the caller's. */
struct recorder *recorder_new(struct archive *archive, const struct recorder_options *options);
void recorder_free(struct recorder *recorder);

/* The threads of the process `watched`, unless that is 0, are stored too. */
bool recorder_add(struct recorder *recorder, const struct table *snapshot, uint64_t watched,
		  struct error *err);
