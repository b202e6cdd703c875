#include "reader/quota.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "proc/unit.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

static bool names_cpu(const char *list)
{
	char padded[256];

	snprintf(padded, sizeof(padded), ",%s,", list);
	return strstr(padded, ",cpu,");
}

/* Where the cpu controller is in a v1 hierarchy, the unified one does not have it. */
static const struct cgroup_mount *find_mount(const cgroup_mounts *mounts)
{
	const struct cgroup_mount *unified = NULL;

	vec_each(mount, mounts) {
		if (mount->hierarchy != CGROUP_UNIFIED && names_cpu(mount->options))
			return mount;
		if (mount->hierarchy == CGROUP_UNIFIED && !unified)
			unified = mount;
	}
	return unified;
}

/* In the text of /proc/PID/cgroup, which it overwrites. */
static char *find_path(char *text, bool unified)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (line && (unified ? !*controllers : names_cpu(controllers)))
			return line;
	}
	return NULL;
}

static uint64_t field_of(const char *text, const char *name)
{
	const char *at = strstr(text, name);

	return at ? strtoull(at + strlen(name), NULL, 10) : 0;
}

/* False if the cgroup has no quota of its own. */
static bool read_one(const char *directory, bool unified, struct quota *quota)
{
	char text[1024], *period = text;
	int64_t quota_us, period_us;

	if (unified) {
		quota_us = file_read(text, sizeof(text), "%s/cpu.max", directory) > 0
				   ? strtoll(text, &period, 10)
				   : 0;
		period_us = quota_us ? strtoll(period, NULL, 10) : 0;
	} else {
		quota_us = file_read_number("%s/cpu.cfs_quota_us", directory);
		period_us = quota_us > 0 ? file_read_number("%s/cpu.cfs_period_us", directory) : 0;
	}
	if (period_us <= 0 || file_read(text, sizeof(text), "%s/cpu.stat", directory) <= 0)
		return false;
	*quota = (struct quota){
		.quota_ns = quota_us * NS_PER_US,
		.period_ns = period_us * NS_PER_US,
		.periods = field_of(text, "nr_periods "),
		.throttled_periods = field_of(text, "nr_throttled "),
		.throttled_ns = unified ? field_of(text, "throttled_usec ") * NS_PER_US
					: field_of(text, "throttled_time "),
	};
	return true;
}

struct quota quota_read(const cgroup_mounts *mounts, pid_t pid)
{
	const struct cgroup_mount *mount = find_mount(mounts);
	bool unified = mount && mount->hierarchy == CGROUP_UNIFIED;
	char text[8192], directory[PATH_MAX];
	char *path = mount && file_read(text, sizeof(text), "/proc/%d/cgroup", pid) > 0
			     ? find_path(text, unified)
			     : NULL;
	struct quota worst = { 0 }, one;

	/* The top counts too: in a container it is the container's own cgroup. */
	while (path && text_starts_with(path, mount->root)) {
		char *slash = strrchr(path, '/');

		snprintf(directory, sizeof(directory), "%s%s", mount->directory,
			 path + strlen(mount->root));
		if (read_one(directory, unified, &one) &&
		    (!worst.owner || one.throttled_periods > worst.throttled_periods)) {
			worst = one;
			worst.owner = unit_title(*path ? path : "/");
		}
		if (!slash)
			break;
		*slash = '\0';
	}
	worst.read_ns = clock_now();
	return worst;
}
