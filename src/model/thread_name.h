/* Which threads count as alike by their names, such as the numbered members of a pool. */
#pragma once

#include <stdint.h>

/*
 * The same for names that differ only in serial numbers. A port is none ("http-8080-exec-1"), nor
 * is the digit of a word such as "C2".
 */
uint64_t thread_name_key(const char *name);

/* Turns those numbers of `label` into '#' in which `name`, of the same key, differs from it. */
void thread_name_merge(char *label, const char *name);

/* An extended regular expression for the names that such a label stands for. The caller frees it.
 */
char *thread_name_pattern(const char *label);
