/* Finds where to plant the latency probes in an ELF file. The descriptor stays the caller's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct entry_point {
	uint64_t file_offset; /* of pthread_create's first instruction */
	bool musl;	      /* its pthread_attr_t is musl's, not glibc's */
};

/* False unless the file is for this machine and defines pthread_create itself. */
bool entry_find(int fd, struct entry_point *entry);
/* The path of the program's loader; false if it has none. */
bool entry_interpreter(int fd, char *out, size_t size);
