/* Systemd units and containers, as the names of cgroups show them. Results are interned. */
#pragma once

#include <stdbool.h>

/* The innermost container that a cgroup lies in, else the innermost unit, else NULL. */
const char *unit_in(const char *path);
/* "api.service" or "docker:3f4a9c01b2de" if the cgroup is itself such a thing, else its path. */
const char *unit_title(const char *path);
/* Whether the last name of a cgroup's path is the unit, or the container, that a person typed. */
bool unit_is_called(const char *name, const char *typed);
