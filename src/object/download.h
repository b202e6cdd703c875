/*
 * Fetches debug files from the servers of DEBUGINFOD_URLS. This is the only code that uses the
 * network: libdwfl, which would do so unasked, is not used.
 */
#pragma once

#include <stdatomic.h>

#include "object/debugfile.h"

/* Whether any server is set. */
bool download_is_wanted(void);
/*
 * Sets `fetched` and `fetched_shared`, interned. Blocks until that is done, fails, or `stop` is
 * set.
 */
void download_debug_files(struct elf_source *source, const atomic_bool *stop);
