#include "model/profile.h"

#include <string.h>

#include "model/note.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_STRIPPED = 32,
	MOST_FINDINGS = 200,
	LONGEST_LIST = 1000, /* bytes of the hosts, or the commands, of merged profiles */
};

struct profile *profile_new(void)
{
	return xcalloc(1, sizeof(struct profile));
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	vec_free(&profile->notes);
	vec_free(&profile->stripped);
	vec_each(sample, &profile->samples)
		vec_free(&(*sample)->runs);
	vec_each(entry, &profile->findings)
		finding_free(&entry->finding);
	vec_free(&profile->findings);
	vec_free(&profile->samples);
	stack_pool_free(&profile->stacks);
	hash_free(&profile->index, NULL);
	arena_free(&profile->storage);
	free(profile);
}

static uint64_t key_of(const struct sample *sample)
{
	const struct sample_labels *labels = &sample->labels;
	uint64_t key = hash_mix(sample->stack->id, (uintptr_t)labels->thread);

	key = hash_mix(key, (uintptr_t)labels->host);
	key = hash_mix(key, (uintptr_t)labels->process);
	key = hash_mix(key, (uintptr_t)labels->wait);
	key = hash_mix(key, (uint64_t)labels->pid << 32 | (uint32_t)labels->tid);
	key = hash_mix(key, (uintptr_t)labels->peer);
	return hash_mix(key, labels->wait_kind << 24 | labels->activity << 16 | labels->state << 8 |
				     labels->category);
}

static bool is_same(const void *item, const void *wanted)
{
	const struct sample *mine = item, *theirs = wanted;
	const struct sample_labels *a = &mine->labels, *b = &theirs->labels;

	return mine->stack == theirs->stack && a->host == b->host && a->process == b->process &&
	       a->thread == b->thread && a->wait == b->wait && a->pid == b->pid &&
	       a->tid == b->tid && a->state == b->state && a->category == b->category &&
	       a->peer == b->peer && a->activity == b->activity && a->wait_kind == b->wait_kind;
}

struct sample *profile_add(struct profile *profile, const struct sample_labels *labels,
			   const struct location *const *at, size_t depth, uint64_t count)
{
	struct sample wanted = { .stack = stack_pool_add(&profile->stacks, at, depth),
				 .labels = *labels };
	uint64_t key = key_of(&wanted);
	struct sample *sample = hash_find(&profile->index, key, is_same, &wanted);

	if (!sample) {
		sample = arena_alloc(&profile->storage, sizeof(*sample));
		*sample = wanted;
		hash_add(&profile->index, key, sample);
		vec_push(&profile->samples, sample);
	}
	profile_add_again(profile, sample, count);
	return sample;
}

void profile_add_again(struct profile *profile, struct sample *sample, uint64_t count)
{
	sample->count += count;
	if (sample->labels.state == SAMPLE_PARKED)
		return;
	profile->total += count;
	if (stack_is_cut(sample->stack))
		profile->cut += count;
}

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		typeof(a) kept_ = (a);                                                             \
		(a) = (b);                                                                         \
		(b) = kept_;                                                                       \
	} while (0)

void profile_swap_samples(struct profile *profile, struct profile *other)
{
	SWAP(profile->samples, other->samples);
	SWAP(profile->stacks, other->stacks);
	SWAP(profile->index, other->index);
	SWAP(profile->storage, other->storage);
	SWAP(profile->total, other->total);
	SWAP(profile->cut, other->cut);
}

void profile_raise_decimals(struct profile *profile, unsigned int decimals)
{
	for (; profile->decimals < decimals; profile->decimals++)
		vec_each(sample, &profile->samples)
			profile_add_again(profile, *sample, 9 * (*sample)->count);
}

void profile_keep_finding(struct profile *profile, const struct profile_finding *entry)
{
	struct profile_finding copy = *entry;
	size_t at = 0;

	copy.finding = finding_copy(&entry->finding);
	vec_each(earlier, &profile->findings) {
		if (earlier->pid == copy.pid && earlier->host == copy.host &&
		    earlier->finding.id == copy.finding.id) {
			copy.first_ns = MIN(copy.first_ns, earlier->first_ns);
			copy.last_ns = MAX(copy.last_ns, earlier->last_ns);
			finding_free(&earlier->finding);
			*earlier = copy;
			return;
		}
		at += earlier->finding.id <= copy.finding.id;
	}
	vec_push(&profile->findings, copy);
	for (size_t i = profile->findings.count - 1; i > at; i--)
		SWAP(profile->findings.at[i], profile->findings.at[i - 1]);
	if (profile->findings.count > MOST_FINDINGS)
		finding_free(&profile->findings.at[--profile->findings.count].finding);
}

void profile_add_finding(struct profile *profile, pid_t pid, const char *process,
			 const struct finding *finding)
{
	profile_keep_finding(profile, &(struct profile_finding){ .pid = pid,
								 .process = process,
								 .finding = *finding,
								 .first_ns = profile->duration_ns,
								 .last_ns = profile->duration_ns });
}

void profile_note(struct profile *profile, const char *line)
{
	const char *kept = intern(line);

	vec_each(note, &profile->notes)
		if (*note == kept)
			return;
	vec_push(&profile->notes, kept);
}

static const char *describe_stripped(const struct profile *profile)
{
	const char *const *paths = profile->stripped.at;

	if (profile->stripped.count == 1)
		return note_make(
			N_("%s is stripped, so some frames have no names. Install its debug "
			   "symbols (a -dbgsym or -debuginfo package), or set DEBUGINFOD_URLS."),
			paths[0]);

	char *list = xstrdup(paths[0]);

	for (size_t i = 1; i < profile->stripped.count; i++) {
		char *longer = xasprintf("%s, %s", list, paths[i]);

		free(list);
		list = longer;
	}

	const char *line =
		note_make(N_("These files are stripped, so some frames have no names: %s. Install "
			     "their debug "
			     "symbols (-dbgsym or -debuginfo packages), or set DEBUGINFOD_URLS."),
			  list);

	free(list);
	return line;
}

void profile_note_stripped(struct profile *profile, const char *path)
{
	vec_each(listed, &profile->stripped)
		if (*listed == path)
			return;
	if (profile->stripped.count >= MOST_STRIPPED)
		return;
	vec_push(&profile->stripped, path);

	const char *line = describe_stripped(profile);

	vec_each(note, &profile->notes)
		if (*note == profile->stripped_note)
			*note = line;
	profile->stripped_note = line;
	profile_note(profile, line);
}

static void copy_notes(struct profile *profile, const struct profile *from)
{
	vec_each(note, &from->notes) {
		if (*note != from->stripped_note)
			profile_note(profile, *note);
		else
			vec_each(path, &from->stripped)
				profile_note_stripped(profile, *path);
	}
}

void profile_describe_as(struct profile *profile, const struct profile *model)
{
	profile->host = model->host;
	profile->command = model->command;
	profile->collected_ns = model->collected_ns;
	profile->duration_ns = model->duration_ns;
	profile->interval_ns = model->interval_ns;
	profile->longest_interval_ns = model->longest_interval_ns;
	profile->dropped = model->dropped;
	profile->missed_ticks = model->missed_ticks;
	profile->value = model->value;
	profile->unit = model->unit;
	profile->decimals = model->decimals;
	copy_notes(profile, model);
	vec_each(entry, &model->findings)
		profile_keep_finding(profile, entry);
}

static const char *add_to_list(const char *list, const char *item)
{
	if (!list || !item)
		return list ? list : item;

	char *padded = xasprintf(", %s, ", list), *wanted = xasprintf(", %s, ", item);
	const char *last = strlen(list) < LONGEST_LIST ? item : "...";

	if (!strstr(padded, wanted) && !text_ends_with(list, ", ...")) {
		char *longer = xasprintf("%s, %s", list, last);

		list = intern(longer);
		free(longer);
	}
	free(padded);
	free(wanted);
	return list;
}

/* Where each of two profiles starts within the merged one. */
struct placing {
	uint64_t own_ns, more_ns;
};

/* Recordings that were made side by side stay so; the time between others is left out. */
static struct placing place_in_time(const struct profile *profile, const struct profile *more)
{
	uint64_t own_span = profile->duration_ns, more_span = more->duration_ns;

	if (more->collected_ns && more->collected_ns < profile->collected_ns)
		return (struct placing){ MIN(profile->collected_ns - more->collected_ns, more_span),
					 0 };
	if (more->collected_ns && profile->collected_ns)
		return (struct placing){ 0, MIN(more->collected_ns - profile->collected_ns,
						own_span) };
	return (struct placing){ 0, own_span };
}

/* Moves all that has a time so much later; or forgets the runs, if the profile has lost its time.
 */
static void delay(struct profile *profile, uint64_t delay_ns)
{
	uint32_t start = profile_interval_at(profile, delay_ns);

	vec_each(entry, &profile->findings) {
		entry->first_ns += delay_ns;
		entry->last_ns += delay_ns;
	}
	vec_each(sample, &profile->samples) {
		if (!profile->has_time)
			vec_free(&(*sample)->runs);
		vec_each(run, &(*sample)->runs)
			run->start += start;
	}
	profile->forgotten =
		profile->has_time && profile->forgotten ? profile->forgotten + start : 0;
}

static bool keeps_time(const struct profile *profile, const struct profile *more)
{
	if (!profile->samples.count || !more->samples.count)
		return more->samples.count ? more->has_time : profile->has_time;
	return profile->has_time && more->has_time && profile->interval_ns == more->interval_ns;
}

static void merge_times(struct profile *profile, const struct profile *more, struct placing placing)
{
	profile->duration_ns =
		MAX(placing.own_ns + profile->duration_ns, placing.more_ns + more->duration_ns);
	if (!profile->collected_ns ||
	    (more->collected_ns && more->collected_ns < profile->collected_ns))
		profile->collected_ns = more->collected_ns;

	profile->longest_interval_ns = MAX(profile->longest_interval_ns, more->longest_interval_ns);
	if (!profile->samples.count) {
		profile->interval_ns = more->interval_ns;
	} else if (more->samples.count && profile->interval_ns != more->interval_ns) {
		profile->interval_ns = 0;
		profile_note(profile, N_("The merged profiles have different sample intervals; "
					 "their counts are added as they are."));
	}
}

void profile_merge(struct profile *profile, const struct profile *more, const char *host)
{
	struct placing placing = place_in_time(profile, more);
	uint64_t span = (uint64_t)profile_end(profile) + profile_end(more);

	profile->has_time = keeps_time(profile, more) && span < UINT32_MAX / 2;
	merge_times(profile, more, placing);
	delay(profile, placing.own_ns);
	profile->value = more->value;
	profile->unit = more->unit;
	profile->decimals = more->decimals;
	profile->host = add_to_list(profile->host, host ? host : more->host);
	profile->command = add_to_list(profile->command, more->command);
	profile->dropped += more->dropped;
	profile->missed_ticks += more->missed_ticks;
	copy_notes(profile, more);
	vec_each(each, &more->findings) {
		struct profile_finding entry = *each;

		entry.host = host ?: entry.host ?: more->host;
		entry.first_ns += placing.more_ns;
		entry.last_ns += placing.more_ns;
		profile_keep_finding(profile, &entry);
	}

	uint32_t start = profile_interval_at(profile, placing.more_ns);

	if (profile->has_time && more->forgotten)
		profile->forgotten = MAX(profile->forgotten, start + more->forgotten);
	for (size_t i = 0; i < more->samples.count; i++) {
		const struct sample *sample = more->samples.at[i];
		struct sample_labels labels = sample->labels;

		labels.host = host ?: labels.host ?: more->host;

		struct sample *row = profile_add(profile, &labels, sample->stack->at,
						 sample->stack->depth, sample->count);

		if (profile->has_time)
			runs_add_moved(&row->runs, &sample->runs,
				       (struct period){ 0, UINT32_MAX - start }, start);
	}
}
