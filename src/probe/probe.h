/*
 * What the collector asks of the kernel, whichever way that is answered: by BPF, by perf and /proc,
 * from /proc alone, or by a test's fake. No operation reads a target's memory or files. One thread
 * calls at a time.
 */
#pragma once

#include "model/limit.h"
#include "probe/spawns.h"

/* Running totals over the whole scope. */
struct probe_totals {
	uint64_t lost;	      /* creations and exits that a full map could not count */
	uint32_t events_lost; /* it wraps; compare it with abi_event.lost */
	uint64_t forked;
};

/* What a drain passes on is lent for the call. */
struct probe_listener {
	void (*on_record)(void *context, const struct abi_record *record, size_t size);
	void (*on_event)(void *context, const struct abi_event *event);
	void *context;
};

struct probe;

struct probe_ops {
	void (*close)(struct probe *probe);

	/* While `on`, a listing takes the process of that PID into scope for the rest of its life.
	 */
	void (*invite)(struct probe *probe, pid_t pid, bool on);
	/* False, with errno set, if the listing is not whole. */
	bool (*list_processes)(struct probe *probe, process_fn *visit, void *context);
	/* The counts of each process that has any, as of now or of the last listing. */
	void (*each_activity)(struct probe *probe, activity_fn *visit, void *context);
	/* For a process that has ended. */
	void (*forget_process)(struct probe *probe, const struct abi_process_key *key);
	/* The CPU time of all its threads; 0 if it has gone. */
	uint64_t (*cpu_time)(struct probe *probe, pid_t pid);
	/* `load` is the one-minute average; negative where unknown. */
	struct machine_limits (*read_machine)(struct probe *probe, double *load);

	/* These three are NULL unless the probe is `exact`. */

	struct probe_totals (*totals)(struct probe *probe);
	/*
	 * Events come first, so the stack of each is among the records. True asks for another drain
	 * soon, whether or not `fds` become readable.
	 */
	bool (*drain)(struct probe *probe, const struct probe_listener *listener);
	void (*want_forks)(struct probe *probe, bool on);

	/* The rest are NULL unless it is `with_bpf`. */

	void (*want_events)(struct probe *probe, bool on);
	void (*each_route)(struct probe *probe, route_fn *visit, void *context);
	void (*forget_route)(struct probe *probe, uint64_t id);
	bool (*birth)(struct probe *probe, uint32_t kernel_tid, struct abi_birth *birth);
	void (*set_plan)(struct probe *probe, const struct abi_process_key *key,
			 const struct abi_plan *plan);
};

/* Each kind of probe starts with this. */
struct probe {
	const struct probe_ops *ops;
	bool exact;    /* it sees every creation and exit; else only net changes */
	bool with_bpf; /* it sees limits, events and creators too */
	int fds[2];    /* readable when `drain` has work; -1 where there is none */
};

/* The callbacks of `options` are not used. */
struct probe *probe_open_bpf(const struct spawns_options *options, struct error *err);
/* The programs behind a probe of that kind, for samplers and the planter. */
struct spawns *probe_spawns(struct probe *probe);

/* `cgroup` is the directory that `scope` names, or NULL; it must outlive the probe. */
struct probe *probe_open_proc(const struct abi_scope *scope, const char *cgroup);
/*
 * The same, with exact counts. An ordinary user can have those only for a scope of `pids` of their
 * own. NULL if perf refuses.
 */
struct probe *probe_open_perf(const struct abi_scope *scope, const char *cgroup, const pid_t *pids,
			      size_t count);
/* For every kind. */
uint64_t probe_read_cpu_time(struct probe *probe, pid_t pid);
struct machine_limits probe_read_machine(struct probe *probe, double *load);
