/*
 * The table of functions that Go 1.18 and later keep for their own tracebacks, and that stripping
 * leaves in place. It takes megabytes, so each call reads the few pages that it needs from the
 * descriptor that it is given. One thread at a time may use a table.
 */
#pragma once

#include "model/location.h"
#include "object/image.h"
#include "object/rule.h"

#define GO_INFO_SECTION ".go.buildinfo"

enum {
	GO_INFO_BYTES = 48,
};

struct go_table;

/* "Go 1.19", interned, from the start of that section; "Go" for a release before 1.18. */
const char *go_version_in(const uint8_t info[GO_INFO_BYTES]);

/* NULL where there is none. */
struct go_table *go_table_open(int fd);
void go_table_close(struct go_table *table);

/* Where GO_INFO_SECTION lies among the file's addresses. */
uint64_t go_table_info_address(const struct go_table *table);
/* In the order of their addresses. The name is lent. */
typedef void go_function_fn(void *context, const char *name, uint64_t start, uint64_t end);
void go_table_each_function(struct go_table *table, int fd, go_function_fn *visit, void *context);

/* False for an address outside Go's functions. */
bool go_table_rule(struct go_table *table, int fd, uint64_t address, struct rule *rule);
/*
 * Writes the frames at an address, innermost first, and returns how many. Their strings last until
 * the next call.
 */
size_t go_table_frames(struct go_table *table, int fd, uint64_t address, struct frame *frames,
		       size_t most);
