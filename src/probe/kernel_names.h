/*
 * Names kernel addresses one at a time through BPF, where the kernel would take a tenth of a
 * second to list them all in /proc/kallsyms. One thread at a time uses a handle.
 */
#pragma once

#include <stdint.h>

struct kernel_names;

/* NULL before Linux 5.13, and wherever else the program cannot be loaded. */
struct kernel_names *kernel_names_open(void);
void kernel_names_close(struct kernel_names *names);

/* The interned name of the function that holds the address, or NULL. */
const char *kernel_names_find(struct kernel_names *names, uint64_t address);
