/* What a thread that is in a system call waits in. See also target_describe_wait(). */
#pragma once

#include <stdint.h>

/* Interned; NULL for a negative number. */
const char *wait_call_name(int64_t number);
