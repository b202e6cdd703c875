#include "format/digest.h"

#include <string.h>

#include "model/frame_text.h"
#include "model/origin.h"
#include "model/selection.h"
#include "model/thread_name.h"
#include "util/i18n.h"

struct digester {
	struct digest *digest;
	struct hash groups, doings, threads;
};

static struct digest_group *group_for(struct digester *digester, const struct sample_labels *labels)
{
	uint64_t key = labels->thread ? thread_name_key(labels->thread) : 0;
	struct digest_group *group = hash_get(&digester->groups, key);

	if (!group) {
		group = arena_alloc(&digester->digest->storage, sizeof(*group));
		group->name = labels->thread ? xstrdup(labels->thread) : NULL;
		hash_put(&digester->groups, key, group);
		vec_push(&digester->digest->groups, group);
	}
	if (group->name && labels->thread)
		thread_name_merge(group->name, labels->thread);
	key = hash_mix(hash_mix(key, (uintptr_t)labels->host), labels->tid);
	if (labels->tid && !hash_put(&digester->threads, key, group))
		group->threads++;
	return group;
}

static void count(struct digester *digester, struct digest_group *group,
		  const struct sample *sample, const struct frame *frame)
{
	const struct sample_labels *labels = &sample->labels;
	uint64_t key = hash_mix((uintptr_t)group, frame ? (uintptr_t)frame->name : 0);

	key = hash_mix(hash_mix(key, (uintptr_t)labels->peer),
		       labels->activity << 8 | labels->wait_kind);

	struct doing *doing = hash_get(&digester->doings, key);

	if (!doing) {
		doing = arena_alloc(&digester->digest->storage, sizeof(*doing));
		*doing = (struct doing){ .activity = labels->activity,
					 .kind = labels->wait_kind,
					 .peer = labels->peer };
		hash_put(&digester->doings, key, doing);
		vec_push(&group->doings, doing);
	}
	if (sample->count > doing->frame_count) {
		doing->frame = frame;
		doing->frame_count = sample->count;
	}
	doing->count += sample->count;
	group->counts[labels->activity] += sample->count;
	group->total += sample->count;
}

static void add_sample(const struct sample *sample, UNUSED struct path path, void *context)
{
	struct digester *digester = context;

	if (sample->labels.state == SAMPLE_PARKED)
		return;

	const struct frame *frame = origin_nearest(sample->stack);

	count(digester, &digester->digest->all, sample, frame);
	count(digester, group_for(digester, &sample->labels), sample, frame);
}

static int compare_counts(uint64_t a, uint64_t b)
{
	return a > b ? -1 : a < b;
}

static int by_frequency(const void *left, const void *right)
{
	const struct doing *a = *(struct doing *const *)left, *b = *(struct doing *const *)right;
	int idle = (a->activity == ACTIVITY_IDLE) - (b->activity == ACTIVITY_IDLE);

	return idle ?: compare_counts(a->count, b->count);
}

static uint64_t at_work(const struct digest_group *group)
{
	return group->total - group->counts[ACTIVITY_IDLE];
}

static int by_work(const void *left, const void *right)
{
	const struct digest_group *a = *(struct digest_group *const *)left;
	const struct digest_group *b = *(struct digest_group *const *)right;

	return compare_counts(at_work(a), at_work(b)) ?: compare_counts(a->total, b->total);
}

static void sort_doings(struct digest_group *group)
{
	qsort(group->doings.at, group->doings.count, sizeof(*group->doings.at), by_frequency);
}

struct digest *digest_new(const struct report *report)
{
	struct selection *selection = selection_new(&report->settings, SELECTION_ACTIVITIES);
	struct digest *digest = xcalloc(1, sizeof(*digest));
	struct digester digester = { .digest = digest };

	selection_each(selection, report->profile, add_sample, &digester);
	if (digest->groups.count) {
		sort_doings(&digest->all);
		vec_each(group, &digest->groups)
			sort_doings(*group);
		qsort(digest->groups.at, digest->groups.count, sizeof(*digest->groups.at), by_work);
	}
	selection_free(selection);
	hash_free(&digester.groups, NULL);
	hash_free(&digester.doings, NULL);
	hash_free(&digester.threads, NULL);
	return digest;
}

void digest_free(struct digest *digest)
{
	vec_each(group, &digest->groups) {
		vec_free(&(*group)->doings);
		free((*group)->name);
	}
	vec_free(&digest->all.doings);
	vec_free(&digest->groups);
	arena_free(&digest->storage);
	free(digest);
}

static char *describe_doing(const struct doing *doing, const char *place)
{
	if (doing->peer)
		return xasprintf(_("waiting for %s in %s"), doing->peer, place);
	switch (doing->activity) {
	case ACTIVITY_CPU:
		return xasprintf(_("on a CPU in %s"), place);
	case ACTIVITY_QUEUED:
		return xasprintf(_("waiting for a CPU in %s"), place);
	case ACTIVITY_LOCK:
		return xasprintf(_("waiting for a lock in %s"), place);
	case ACTIVITY_IO:
		return xasprintf(_("waiting for input or output in %s"), place);
	case ACTIVITY_WAIT:
		return xasprintf(_("waiting in %s"), place);
	case ACTIVITY_STOPPED:
		return xasprintf(_("stopped in %s"), place);
	default:
		return xasprintf(_("in %s"), place);
	}
}

/* Never 0 or 100 by rounding alone. */
static int percent(uint64_t part, uint64_t whole)
{
	int rounded = (int)(100.0 * (double)part / (double)whole + 0.5);

	return MAX(MIN(rounded, 100 - (part < whole)), part > 0);
}

char *digest_summary(const struct digest *digest)
{
	const struct digest_group *all = &digest->all;

	if (!all->total)
		return NULL;
	if (!at_work(all))
		return xstrdup(_("Every thread was idle, waiting for work."));

	const struct doing *first = all->doings.at[0];
	char *place = first->frame ? frame_text(first->frame) : xstrdup("[unknown]");
	char *doing = describe_doing(first, place), *text;
	int share = percent(first->count, at_work(all));

	if (all->counts[ACTIVITY_IDLE])
		text = xasprintf(_("%d%% of the samples are idle; the largest share of the rest, "
				   "%d%%, is %s."),
				 percent(all->counts[ACTIVITY_IDLE], all->total), share, doing);
	else
		text = xasprintf(_("The largest share of the samples, %d%%, is %s."), share, doing);
	free(doing);
	free(place);
	return text;
}
