#include "cli/privilege.h"

#include <errno.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probe/loader.h"
#include "proc/caller.h"

#define BIT(name) (UINT64_C(1) << CAP_##name)

/* These stay for the whole run, since the sampler is loaded at first use and processes come. */
static const uint64_t for_watching =
	BIT(BPF) | BIT(PERFMON) | /* counts and samples */
	BIT(SYS_PTRACE) |	  /* the mappings and memory of other users' processes */
	BIT(DAC_READ_SEARCH) |	  /* their libraries, in folders closed to others */
	BIT(CHECKPOINT_RESTORE) | /* files that have been deleted since they were mapped */
	BIT(SYSLOG);		  /* the addresses in /proc/kallsyms */

bool privilege_watches(const struct options *options)
{
	return options->command != COMMAND_REPORT && options->command != COMMAND_VIEW &&
	       options->command != COMMAND_PROFILES && options->command != COMMAND_REPLAY &&
	       !options->hosts.count && !options->history.at_ns;
}

/* On the screen a key turns latency on, and `check` tries it whatever the settings. */
static bool may_plant_probes(const struct options *options)
{
	return options->command == COMMAND_TOP || options->command == COMMAND_CHECK ||
	       (options->command != COMMAND_PROFILE && options->settings.latency);
}

/*
 * CAP_SYS_ADMIN does the work of three newer ones, which a container's runtime may not know. And
 * Debian's kernels want it for perf, which serves where BPF does not.
 */
static bool admin_stands_in(void)
{
	return !loader_has_capability(CAP_BPF) || !loader_has_capability(CAP_PERFMON) ||
	       !loader_has_capability(CAP_CHECKPOINT_RESTORE) || !loader_is_usable();
}

static uint64_t needed_by(const struct options *options)
{
	uint64_t needed = 0;

	if (privilege_watches(options))
		needed |= for_watching;
	if (privilege_watches(options) && (may_plant_probes(options) || admin_stands_in()))
		needed |= BIT(SYS_ADMIN);
	/* COMMAND may have become another user by the time it is asked to end. */
	if (options->scope.command)
		needed |= BIT(KILL);
	/* Files, ssh and sendmail are the caller's; root in person may write anywhere. */
	if (caller_get()->through_sudo)
		needed |= BIT(SETUID) | BIT(SETGID) | BIT(KILL);
	else if (!geteuid())
		needed |= BIT(DAC_OVERRIDE) | BIT(FOWNER);
	return needed;
}

/* As far as CAP_SYS_RESOURCE, or else the hard limit, allows. */
static void lift_limit(int resource, rlim_t wanted)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return;
	wanted = MAX(wanted, limit.rlim_max);
	if (setrlimit(resource, &(struct rlimit){ wanted, wanted }))
		setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool keep_only(uint64_t needed)
{
	cap_t held = cap_get_proc();

	if (!held)
		return false;
	for (cap_value_t capability = 0; capability < 64; capability++) {
		if (needed >> capability & 1)
			continue;
		cap_set_flag(held, CAP_EFFECTIVE, 1, &capability, CAP_CLEAR);
		cap_set_flag(held, CAP_PERMITTED, 1, &capability, CAP_CLEAR);
	}

	bool dropped = !cap_set_proc(held);

	cap_free(held);
	return dropped;
}

void privilege_drop(const struct options *options)
{
	if (privilege_watches(options)) {
		/* Before Linux 5.11, BPF maps count as locked memory. */
		lift_limit(RLIMIT_MEMLOCK, RLIM_INFINITY);
		lift_limit(RLIMIT_NOFILE, 0);
	}
	if (!keep_only(needed_by(options)))
		error_debug("cannot drop capabilities: %s", strerror(errno));
}
