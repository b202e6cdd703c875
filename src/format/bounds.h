/* The most that is read from one profile. threadtop-profile(5) states these: keep it in step. */
#pragma once

enum {
	BOUND_CONTENT_MIB = 4096, /* after decompression */
	BOUND_PPROF_MIB = 512,	  /* the same for pprof, which is held in memory while it is read */
	/* Beyond so much content, a file that has expanded so many times is taken for a bomb. */
	BOUND_ANY_RATIO_MIB = 64,
	BOUND_RATIO = 200,
	BOUND_RECORD_MIB = 4,	 /* a line of folded stacks, or one field of pprof */
	BOUND_TABLES_MIB = 1024, /* the decoded names and locations of pprof */
	BOUND_NAME = 16384,	 /* bytes; the rest of a longer string is left off */
	BOUND_DEPTH = 65536,	 /* frames of one stack, with the inlined ones */
	BOUND_FRAMES = 1 << 28,	 /* of all stacks */
	BOUND_RECORDS = 1 << 24, /* sample records, or lines */
	BOUND_RUNS = 1 << 26,	 /* of all samples */
	BOUND_DECIMALS = 6,	 /* of a count in folded stacks; more are rounded */
	BOUND_NOTES = 100,
};

#define MIB(count) ((size_t)(count) << 20)
/* Of the sum of all counts: exact as a double, and safe to add up over merged files. */
#define BOUND_TOTAL (UINT64_C(1) << 53)
