/* Reading small text files, such as those of /proc and cgroups. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/macros.h"

/* Reads what fits of the file at a formatted path and adds a NUL. Returns the length, or -1. */
ssize_t file_read(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* The decimal number that the file starts with, or -1. */
int64_t file_read_number(const char *format, ...) PRINTF_LIKE(1, 2);

/* Whether so few descriptors are free that opening a file may soon fail. It opens none. */
bool file_descriptors_are_short(void);
