/*
 * The BPF programs that count creations, their maps and their rings. No call takes a lock of a
 * target's or touches its files, so none can be blocked by one. One thread at a time may drain a
 * ring or call spawns_each_*(); any thread may make the other calls at any time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/abi.h"
#include "util/error.h"

/* What a callback is given is lent for the call. */
struct spawns_options {
	struct abi_scope scope;
	bool counting; /* false follows processes alone */
	bool probing;  /* the calls of uprobes.h may be made; only with `counting` */
	bool stacks;
	size_t event_ring_bytes; /* a power of two; 0 if events will not be read */
	void (*on_record)(void *context, const struct abi_record *record, size_t size);
	void (*on_event)(void *context, const struct abi_event *event);
	void *context;
};

/* Adds the first 15 bytes of a name, which is all that the kernel keeps. False if it is full. */
bool spawns_scope_add_name(struct abi_scope *scope, const char *name);

struct spawns;

/* Loads and attaches the tracepoints. The probes of uprobes.h come separately. */
struct spawns *spawns_open(const struct spawns_options *options, struct error *err);
/* Stops counting, and leaves what planter_close() needs. */
void spawns_detach(struct spawns *spawns);
void spawns_close(struct spawns *spawns);

/* Descriptors that become readable when a ring wants draining. */
int spawns_records_fd(const struct spawns *spawns);
int spawns_events_fd(const struct spawns *spawns);
/* Each returns whether there was anything. Neither runs for long, however fast more comes. */
bool spawns_drain_records(struct spawns *spawns);
bool spawns_drain_events(struct spawns *spawns);
/* While the next drain is promised soon, only a ring that is filling up becomes readable. */
void spawns_promise_return(struct spawns *spawns, bool soon);

void spawns_want_events(struct spawns *spawns, bool on);
void spawns_want_forks(struct spawns *spawns, bool on);
uint64_t spawns_lost(const struct spawns *spawns);
/* Records of forks, execs and exits that found the ring full. A listing shows what they held. */
uint64_t spawns_lives_lost(const struct spawns *spawns);
/* The processes forked by all that are or were in scope. */
uint64_t spawns_forked(const struct spawns *spawns);
/* It wraps; compare it with abi_event.lost. */
uint32_t spawns_events_lost(const struct spawns *spawns);

/* While `on`, a listing takes the process of that PID into scope for the rest of its life. */
bool spawns_invite(struct spawns *spawns, pid_t pid, bool on);

typedef void process_fn(void *context, const struct abi_facts *facts);
bool spawns_list_processes(struct spawns *spawns, process_fn *visit, void *context);

typedef void activity_fn(void *context, const struct abi_process_key *key,
			 const struct abi_activity *activity);
void spawns_each_activity(struct spawns *spawns, activity_fn *visit, void *context);
typedef void route_fn(void *context, uint64_t id, const struct abi_route *route);
void spawns_each_route(struct spawns *spawns, route_fn *visit, void *context);

/* For a process that has ended. */
void spawns_forget_process(struct spawns *spawns, const struct abi_process_key *key);
void spawns_forget_route(struct spawns *spawns, uint64_t id);

bool spawns_birth(struct spawns *spawns, uint32_t kernel_tid, struct abi_birth *birth);
void spawns_set_plan(struct spawns *spawns, const struct abi_process_key *key,
		     const struct abi_plan *plan);

/* Whether it was opened with `probing`. */
bool spawns_can_probe(const struct spawns *spawns);
/* Whether pthread_create's return can be probed without harm to any target. */
bool spawns_can_probe_returns(const struct spawns *spawns);
/* Whether the mappings of a process are sent with its stacks. */
bool spawns_sends_mappings(const struct spawns *spawns);

/* For the rest of this folder. */
struct spawn_bpf *spawns_skeleton(struct spawns *spawns);
/*
 * The programs for pthread_create, which take a third of the verifier's time. The first call loads
 * them, so that the table need not wait for it. NULL, with errno set, on failure.
 */
struct spawn_bpf *spawns_uprobes(struct spawns *spawns);
/* The kernel's types, as types.h trims them for these programs and the sampler's. */
int spawns_types_fd(const struct spawns *spawns);
