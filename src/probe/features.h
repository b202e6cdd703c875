/* What differs between kernels, each found by trying it: distributions backport too much to go by
 * version. */
#pragma once

#include <stdbool.h>

/* Whether tracing programs may add to hash maps that were not allocated in advance (6.1). */
bool features_maps_can_grow(void);

/* Whether BPF can read the current task's fields with no helper call (5.11). */
bool features_has_typed_current_task(void);

/* Whether BPF can look up a process's mappings (5.17). */
bool features_can_find_mappings(void);

/* False on the kernels where a return probe kills a process that has a seccomp filter. */
bool features_return_probes_are_safe(void);

/*
 * Whether a running thread's stack must be copied by the safe route, through a buffer that is not
 * from vmalloc. This one goes by version, since trying it could lock up the machine. Setting
 * THREADTOP_SAFE_COPY in the environment makes it true.
 */
bool features_must_avoid_vmalloc(void);
/* The same for the kernel that `uname -r` and `uname -v` describe. */
bool features_copy_can_deadlock(const char *release, const char *version);
