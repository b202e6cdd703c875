/* Cgroups, v1 and v2: where they are mounted, which one a process is in, and how to find one. */
#pragma once

#include <sys/types.h>

#include "model/usage.h"
#include "util/error.h"
#include "util/vec.h"

/* Those that say most of a process come first. */
enum cgroup_hierarchy {
	CGROUP_PIDS,	/* v1, with the pids controller */
	CGROUP_UNIFIED, /* v2 */
	CGROUP_SYSTEMD, /* v1, name=systemd */
	CGROUP_OTHER,
	CGROUP_HIERARCHY_COUNT,
};

/* Strings are interned. */
struct cgroup_mount {
	enum cgroup_hierarchy hierarchy;
	const char *directory;
	const char *root; /* the cgroup that is mounted there, "" for the top */
	dev_t device;
	const char *options; /* they name the controllers of a v1 hierarchy */
};

/* Release with vec_free(). */
typedef VEC(struct cgroup_mount) cgroup_mounts;

void cgroup_read_mounts(cgroup_mounts *mounts);
/* One line of mountinfo, which it overwrites. False if it is no cgroup mount. */
bool cgroup_parse_mount(char *line, struct cgroup_mount *mount);

/* Strings are interned, or NULL. */
struct cgroup_place {
	const char *path; /* in the hierarchy that limits tasks */
	const char *unit; /* the systemd unit or container that it lies in */
};

struct cgroup_place cgroup_of(pid_t pid);
/* The text of /proc/PID/cgroup, which it overwrites. */
struct cgroup_place cgroup_parse_place(char *text);

/*
 * The interned path of the cgroup with this id in the hierarchy that limits tasks, or NULL. It is
 * quickly found if `below`, a path that may be NULL, lies in it.
 */
const char *cgroup_find(const cgroup_mounts *mounts, uint64_t id, const char *below);
/* Sets the members of `usage` that are about cgroups, from the files of `path` and those above. */
void cgroup_read_usage(const cgroup_mounts *mounts, const char *path, struct usage *usage);

/*
 * The directory of what a person calls a cgroup: its directory, its path in a hierarchy, a unit's
 * name, or the start of a container's id. The caller frees it. NULL if there is none, or several.
 */
char *cgroup_resolve(const char *typed, struct error *err);

/* What the kernel knows a cgroup by. */
struct cgroup_identity {
	uint64_t id;
	uint32_t hierarchy; /* its number in /proc/PID/cgroup: 0 for v2 */
};

bool cgroup_identify(const char *directory, struct cgroup_identity *identity, struct error *err);
