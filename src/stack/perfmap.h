/* Names of compiled code, from the /tmp/perf-PID.map that a runtime writes for profilers. */
#pragma once

#include <sys/types.h>

#include "model/location.h"

struct perf_map;

/* Reads nothing yet. With a `pid` of 0 there is no file, only what perf_map_add() is given. */
struct perf_map *perf_map_open(pid_t pid);
void perf_map_close(struct perf_map *map);
/* Reads what has been added to the file, once for each `round`. NULL where it names nothing. */
const struct location *perf_map_find(struct perf_map *map, uint64_t round, uint64_t address);
/* Takes lines of "START SIZE NAME", and returns how many bytes were whole lines. */
size_t perf_map_add(struct perf_map *map, const char *text, size_t size);
