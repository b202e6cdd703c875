#include "monitor/sampling.h"

#include <string.h>

#include "model/note.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	/* Beyond this many rows, threads are no longer told apart by id. */
	MOST_LABELLED_ROWS = 100000,
	/* Labels are interned for good, so beyond this many their numbers are folded. */
	MOST_EXACT_LABELS = 16384,
};

struct sampling_own {
	const struct parts *parts;
	struct processes *processes;
	struct details *details;
	int slot;
	uint64_t profile_serial;
	uint32_t next_interval; /* the first that no tick has been counted in */
	/* The oldest process, which for a service is its master, gives the command line. */
	struct image_key commander;
	bool has_command_line;
};

static uint64_t new_serial(void)
{
	static _Atomic uint64_t last;

	return ++last;
}

struct sampling *sampling_new(const struct parts *parts, struct processes *processes,
			      struct details *details, int slot, const struct focus *focus,
			      uint64_t duration_ns)
{
	struct sampling *sampling = xcalloc(1, sizeof(*sampling));
	const struct tracked *tracked = processes_by_id(processes, focus->process_id);

	*sampling = (struct sampling){
		.serial = new_serial(),
		.focus = *focus,
		.service = tracked && focus->service ? tracked->process.service : 0,
		.duration_ns = duration_ns,
		.interval_ns = parts->options->sample_interval_ns,
		.profile = profile_new(),
		.own = xmemdup(&(struct sampling_own){ .parts = parts,
						       .processes = processes,
						       .details = details,
						       .slot = slot,
						       .profile_serial = new_serial() },
			       sizeof(struct sampling_own)),
	};
	sampling->profile->host = parts->table->host;
	sampling->profile->collected_ns = clock_to_wall(parts->now());
	sampling->profile->interval_ns = sampling->interval_ns;
	sampling->profile->longest_interval_ns = sampling->interval_ns;
	sampling->profile->has_time = true;
	return sampling;
}

void sampling_free(struct sampling *sampling)
{
	if (!sampling)
		return;
	profile_free(sampling->profile);
	free(sampling->own);
	free(sampling);
}

bool sampling_is_open(const struct sampling *sampling)
{
	return sampling && !sampling->over;
}

static bool is_in_focus(const struct sampling *sampling, const struct process *process)
{
	if (!sampling->focus.process_id)
		return !process->own;
	return process->id == sampling->focus.process_id || process->service == sampling->service;
}

bool sampling_covers(const struct sampling *sampling, const struct tracked *tracked)
{
	return sampling_is_open(sampling) && is_in_focus(sampling, &tracked->process);
}

void sampling_start(struct sampling *sampling, uint64_t now_ns)
{
	sampling->started_ns = now_ns;
	sampling->profile->collected_ns = clock_to_wall(now_ns);
}

static bool focus_has_ended(const struct sampling *sampling)
{
	const struct sampling_own *own = sampling->own;
	const struct tracked *tracked = processes_by_id(own->processes, sampling->focus.process_id);

	if (!sampling->focus.process_id)
		return own->parts->table->ended;
	if (sampling->service)
		tracked = processes_by_id(own->processes, sampling->service);
	return !tracked || !tracked->process.alive;
}

static void measure(struct sampling *sampling)
{
	uint64_t now = sampling->own->parts->now();
	uint64_t elapsed = sampling->started_ns ? now - MIN(now, sampling->started_ns) : 0;

	sampling->profile->duration_ns = MIN(elapsed, sampling->duration_ns ?: NEVER);
}

void sampling_advance(struct sampling *sampling, uint64_t slot_ns)
{
	uint64_t end_ns = sampling->started_ns + sampling->duration_ns;

	measure(sampling);
	/* A tick that is late still belongs to it. */
	sampling->over =
		focus_has_ended(sampling) || (sampling->started_ns && sampling->duration_ns &&
					      MIN(sampling->own->parts->now(), slot_ns) >= end_ns);
}

void sampling_end(struct sampling *sampling)
{
	if (!sampling->over)
		measure(sampling);
	sampling->over = true;
}

static const char *label_of(const char *text, bool exact)
{
	static _Atomic size_t exact_labels;
	const char *known = text[0] ? intern_find(text) : NULL;
	char folded[256];

	if (!text[0] || (exact && known))
		return known;
	if (exact && exact_labels < MOST_EXACT_LABELS) {
		exact_labels++;
		return intern(text);
	}
	text_copy(folded, sizeof(folded), text);
	text_fold_digits(folded);
	return intern(folded);
}

static struct sample_labels labels_for(const struct profile *profile, const struct process *process,
				       const char *name, pid_t tid)
{
	bool exact = profile->samples.count < MOST_LABELLED_ROWS;

	return (struct sample_labels){
		.host = profile->host,
		.process = intern(process->comm),
		.thread = label_of(name, exact),
		.pid = exact ? process->pid : 0,
		.tid = exact ? tid : 0,
	};
}

/* The peer of an accepted connection has a new port each time, so it is no label. */
static const char *peer_of(const struct wait *wait)
{
	if (wait->kind == WAIT_CONNECT || wait->kind == WAIT_REPLY)
		return label_of(wait->peer, true);
	if (wait->kind == WAIT_FILE || wait->kind == WAIT_FILE_LOCK)
		return label_of(wait->object, true);
	return NULL;
}

static struct sample *row_of(struct sampling *sampling, const struct process *process,
			     struct thread_now *now)
{
	struct thread_slot *slot = &now->slots[sampling->own->slot];
	const struct thread *thread = &now->thread;

	if (slot->version == now->version && slot->profile == sampling->own->profile_serial)
		return slot->row;

	struct sample_labels labels =
		labels_for(sampling->profile, process, thread->name, thread->tid);

	labels.state = activity_is_runnable(thread->activity) ? SAMPLE_RUNNING : SAMPLE_WAITING;
	labels.activity = thread->activity;
	labels.wait = thread->wait.call;
	labels.wait_kind = thread->wait.kind;
	labels.peer = peer_of(&thread->wait);
	*slot = (struct thread_slot){ profile_add(sampling->profile, &labels, thread->stack->at,
						  thread->stack->depth, 0),
				      now->version, sampling->own->profile_serial };
	return slot->row;
}

static void count_threads(struct sampling *sampling, const struct tracked *tracked, struct run run)
{
	struct thread_now *now;

	hash_each(now, threads_of(tracked)) {
		if (now->current)
			profile_add_run(sampling->profile, row_of(sampling, &tracked->process, now),
					run);
		else
			sampling->profile->dropped += run.length;
	}
}

/* They are read less often than threads, so each reading stands for the intervals since the last.
 */
static void count_parked(struct profile *profile, const struct process *process,
			 const struct tick_process *part, struct run tick, uint32_t weight)
{
	uint32_t end = tick.start + tick.length, length = MIN(weight, end);

	vec_each(group, &part->parked) {
		struct sample_labels labels = labels_for(profile, process, group->name ?: "", 0);

		labels.state = SAMPLE_PARKED;
		labels.activity = group->activity;
		labels.wait_kind = group->kind;
		profile_add_run(
			profile,
			profile_add(profile, &labels, group->stack->at, group->stack->depth, 0),
			(struct run){ end - length, length, MIN(group->count, UINT32_MAX) });
	}
}

static void find_command(struct sampling *sampling, struct tracked *oldest)
{
	struct sampling_own *own = sampling->own;

	if (!own->commander.process_id && oldest) {
		own->commander = tracked_image(oldest);
		sampling->profile->command = intern(oldest->process.comm);
		details_want(own->details, oldest);
	}

	const struct tracked *tracked = processes_by_id(own->processes, own->commander.process_id);

	if (!own->has_command_line && tracked && tracked->process.command_line) {
		sampling->profile->command = intern(tracked->process.command_line);
		own->has_command_line = true;
	}
}

void sampling_count(struct sampling *sampling, const struct tick *tick, struct tick_slot slot)
{
	struct sampling_own *own = sampling->own;
	uint64_t offset_ns = slot.start_ns - MIN(slot.start_ns, sampling->started_ns);
	struct run run = { MAX(offset_ns / sampling->profile->interval_ns, own->next_interval),
			   slot.weight, 1 };
	struct tracked *oldest = NULL;

	own->next_interval = run.start + run.length;
	sampling->profile->longest_interval_ns = MAX(sampling->profile->longest_interval_ns,
						     slot.weight * sampling->profile->interval_ns);
	vec_each(part, &tick->processes) {
		struct tracked *tracked = processes_by_id(own->processes, part->image.process_id);

		if (!tracked || !is_in_focus(sampling, &tracked->process) ||
		    tracked->execs != part->image.execs)
			continue;
		if (!part->listed) {
			if (!tracked->exit_seen)
				sampling->profile->dropped +=
					run.length * MAX(tracked->process.threads, 1);
			continue;
		}
		count_threads(sampling, tracked, run);
		count_parked(sampling->profile, &tracked->process, part, run, slot.parked_weight);
		if (!oldest || tracked->key.start_ns < oldest->key.start_ns)
			oldest = tracked;
	}
	find_command(sampling, oldest);
	sampling_take_notes(sampling, tick);
}

void sampling_note_pace(struct sampling *sampling, uint64_t interval_ns, uint64_t missed)
{
	sampling->profile->missed_ticks += missed;
	sampling->interval_ns = interval_ns;
}

void sampling_take_notes(struct sampling *sampling, const struct tick *tick)
{
	if (tick->failure)
		profile_note(sampling->profile, tick->failure);
	vec_each(part, &tick->processes) {
		const struct tracked *tracked =
			processes_by_id(sampling->own->processes, part->image.process_id);

		if (!tracked || !is_in_focus(sampling, &tracked->process))
			continue;
		if (tracked->process.unreadable)
			profile_note(
				sampling->profile,
				note_make(N_("%s could not be read for a while, so its samples of "
					     "that time were dropped."),
					  tracked->process.comm));
		vec_each(note, &part->notes)
			profile_note(sampling->profile, *note);
		vec_each(path, &part->stripped)
			profile_note_stripped(sampling->profile, *path);
	}
}

void sampling_keep_findings(struct sampling *sampling)
{
	vec_each(row, &sampling->own->parts->table->processes) {
		if (!(*row)->findings.count || !is_in_focus(sampling, *row))
			continue;
		vec_each(finding, &(*row)->findings) {
			struct finding kept = *finding;

			kept.since_ns -= MIN(kept.since_ns, sampling->started_ns);
			profile_add_finding(sampling->profile, (*row)->pid, intern((*row)->comm),
					    &kept);
		}
	}
}

struct profile *sampling_take(struct sampling *sampling)
{
	find_command(sampling, NULL);

	struct profile *taken = sampling->profile;

	sampling->profile = profile_new();
	sampling->own->profile_serial = new_serial();
	profile_describe_as(sampling->profile, taken);
	sampling->profile->has_time = true;
	vec_each(path, &taken->stripped)
		vec_push(&sampling->profile->stripped, *path);
	sampling->profile->stripped_note = taken->stripped_note;
	return taken;
}
