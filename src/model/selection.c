#include "model/selection.h"

#include <regex.h>
#include <string.h>

#include "model/frame_text.h"
#include "model/numbering.h"
#include "util/i18n.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	MOST_HEADINGS = 2, /* "[parked]" and a group */
	RECENT_PLACES = 1024,
};

/* The steps of one location, which lie together, innermost first. */
struct place {
	const struct location *location;
	uint32_t first, count;
	enum frame_kind kind;
};

struct selection {
	struct tree_settings settings;
	unsigned int style;
	struct category_rules *own_rules;
	struct idle_rules *idle_rules; /* its own; NULL where no activity is asked for */
	regex_t regex;
	bool has_regex;

	VEC(struct step) steps;
	struct place recent[RECENT_PLACES]; /* spares most frames the look-up in `places` */
	struct hash places;		    /* by location */
	struct hash name_ids;		    /* by name; these two hold numbers, plus one */
	struct hash headings;
	struct hash verdicts; /* by thread name: what the regular expression says */

	VEC(struct place) stack; /* scratch */
	VEC(uint32_t) frames;
	struct arena storage;
};

struct selection *selection_new(const struct tree_settings *settings, unsigned int style)
{
	struct selection *selection = xcalloc(1, sizeof(*selection));

	selection->settings = *settings;
	selection->style = style;
	if (!settings->rules)
		selection->settings.rules = selection->own_rules = category_rules_new();
	if (style & SELECTION_ACTIVITIES || settings->activities ||
	    settings->group_by == TREE_GROUP_ACTIVITY)
		selection->idle_rules = idle_rules_new(settings->idle_rules);
	if (settings->thread)
		selection->has_regex =
			!regcomp(&selection->regex, settings->thread, REG_EXTENDED | REG_NOSUB);
	return selection;
}

void selection_free(struct selection *selection)
{
	category_rules_free(selection->own_rules);
	if (selection->idle_rules)
		idle_rules_free(selection->idle_rules);
	if (selection->has_regex)
		regfree(&selection->regex);
	vec_free(&selection->steps);
	hash_free(&selection->places, NULL);
	hash_free(&selection->name_ids, NULL);
	hash_free(&selection->headings, NULL);
	hash_free(&selection->verdicts, NULL);
	vec_free(&selection->stack);
	vec_free(&selection->frames);
	arena_free(&selection->storage);
	free(selection);
}

const struct step *selection_steps(const struct selection *selection, size_t *count)
{
	if (count)
		*count = selection->steps.count;
	return selection->steps.at;
}

static bool takes_thread(struct selection *selection, const char *name)
{
	static char yes, no;
	char *verdict;

	if (!selection->has_regex || !name)
		return false;
	verdict = hash_get(&selection->verdicts, (uintptr_t)name);
	if (!verdict) {
		verdict = regexec(&selection->regex, name, 0, NULL, 0) ? &no : &yes;
		hash_put(&selection->verdicts, (uintptr_t)name, verdict);
	}
	return verdict == &yes;
}

static bool takes_state(const struct tree_settings *settings, enum sample_state state)
{
	if (state == SAMPLE_PARKED)
		return settings->parked && settings->state != TREE_STATE_RUNNING;
	if (settings->state == TREE_STATE_RUNNING)
		return state == SAMPLE_RUNNING;
	return settings->state == TREE_STATE_ALL || state == SAMPLE_WAITING;
}

static bool takes(struct selection *selection, const struct sample *sample)
{
	const struct tree_settings *settings = &selection->settings;

	return sample->count && takes_state(settings, sample->labels.state) &&
	       (!settings->tid || settings->tid == sample->labels.tid) &&
	       (!settings->thread || takes_thread(selection, sample->labels.thread)) &&
	       (!settings->category || settings->category == category_of(settings->rules, sample));
}

/* What the name of a system call alone says of a wait. */
static enum wait_kind kind_of_call(const char *call)
{
	static const struct {
		const char *prefix;
		enum wait_kind kind;
	} calls[] = {
		{ "GIL", WAIT_GIL },	     { "GVL", WAIT_GVL },
		{ "futex", WAIT_FUTEX },     { "epoll_", WAIT_EVENTS },
		{ "accept", WAIT_ACCEPT },   { "rt_sigtimedwait", WAIT_SIGNAL },
		{ "nanosleep", WAIT_SLEEP }, { "clock_nanosleep", WAIT_SLEEP },
	};

	for (size_t i = 0; call && i < ARRAY_SIZE(calls); i++)
		if (text_starts_with(call, calls[i].prefix))
			return calls[i].kind;
	return WAIT_OTHER;
}

struct idle_answer selection_classify(struct idle_rules *rules, const struct sample *sample)
{
	const struct sample_labels *labels = &sample->labels;
	struct idle_question question = { labels->activity, labels->wait_kind, labels->thread,
					  sample->stack };

	if (labels->activity)
		return idle_classify(rules, &question);
	if (labels->state != SAMPLE_WAITING)
		return (struct idle_answer){ ACTIVITY_UNKNOWN, WAIT_NONE };
	question.kind = kind_of_call(labels->wait);
	question.activity = wait_activity(question.kind);

	struct idle_answer answer = idle_classify(rules, &question);

	return answer.activity == ACTIVITY_IDLE || question.activity == ACTIVITY_LOCK
		       ? answer
		       : (struct idle_answer){ ACTIVITY_UNKNOWN, WAIT_NONE };
}

/* Applies the settings that change a sample, to a copy. False if that leaves none of it. */
static bool narrow(struct selection *selection, struct sample *sample, struct period period)
{
	unsigned int activities = selection->settings.activities;

	sample->count = sample_count_within(sample, period);
	if (sample->count && selection->idle_rules) {
		struct idle_answer answer = selection_classify(selection->idle_rules, sample);

		sample->labels.activity = answer.activity;
		sample->labels.wait_kind = answer.kind;
	}
	return sample->count && (!activities || activities & 1U << sample->labels.activity);
}

static uint32_t add_step(struct selection *selection, struct step step)
{
	step.name_id = numbering_of(&selection->name_ids, (uintptr_t)step.name);
	vec_push(&selection->steps, step);
	return selection->steps.count - 1;
}

static const char *intern_taking(char *text)
{
	const char *kept = intern(text);

	free(text);
	return kept;
}

static const char *spell(const struct selection *selection, const struct frame *frame)
{
	return selection->settings.lines ? intern_taking(frame_text(frame)) : frame->name;
}

static struct place find_place(struct selection *selection, const struct location *location)
{
	struct place *place = hash_get(&selection->places, (uintptr_t)location);

	if (place)
		return *place;

	/* Read once: another thread may be giving the location its true names. */
	const struct frame_list *frames = location->frames;

	place = arena_alloc(&selection->storage, sizeof(*place));
	*place = (struct place){ location, selection->steps.count, frames->count,
				 frames->at[0].kind };
	for (uint32_t i = 0; i < frames->count; i++)
		add_step(selection, (struct step){ .name = spell(selection, &frames->at[i]),
						   .location = location,
						   .frame = &frames->at[i],
						   .nth = i });
	hash_put(&selection->places, (uintptr_t)location, place);
	return *place;
}

static struct place place_of(struct selection *selection, const struct location *location)
{
	struct place *recent = &selection->recent[hash_mix(0, (uintptr_t)location) % RECENT_PLACES];

	if (recent->location != location)
		*recent = find_place(selection, location);
	return *recent;
}

/* `name` must last for ever. */
static uint32_t heading(struct selection *selection, const char *name)
{
	uintptr_t known = (uintptr_t)hash_get(&selection->headings, (uintptr_t)name);

	if (!known) {
		known = add_step(selection, (struct step){ .name = intern(name) }) + 1;
		hash_put(&selection->headings, (uintptr_t)name, (void *)known);
	}
	return known - 1;
}

static const char *in_words(const struct selection *selection, const char *english)
{
	return selection->style & SELECTION_TRANSLATED ? _(english) : english;
}

static const char *process_name(const struct selection *selection,
				const struct sample_labels *labels)
{
	if (!labels->process || !labels->pid || selection->style & SELECTION_COMPARED)
		return labels->process;
	return intern_taking(xasprintf("%s (%d)", labels->process, labels->pid));
}

/* NULL where the sample does not say. */
static const char *group_name(const struct selection *selection, const struct profile *profile,
			      const struct sample *sample)
{
	const struct sample_labels *labels = &sample->labels;

	switch (selection->settings.group_by) {
	case TREE_GROUP_THREAD:
		return labels->thread;
	case TREE_GROUP_CATEGORY:
		return in_words(selection,
				category_title(category_of(selection->settings.rules, sample)));
	case TREE_GROUP_STATE:
		if (labels->state == SAMPLE_UNKNOWN)
			return NULL;
		return in_words(selection,
				labels->state == SAMPLE_RUNNING ? N_("running") : N_("waiting"));
	case TREE_GROUP_ACTIVITY:
		return activity_name(labels->activity);
	case TREE_GROUP_PROCESS:
		return process_name(selection, labels);
	default:
		return labels->host ? labels->host : profile->host;
	}
}

static uint32_t find_headings(struct selection *selection, const struct profile *profile,
			      const struct sample *sample, uint32_t steps[MOST_HEADINGS])
{
	uint32_t count = 0;

	if (sample->labels.state == SAMPLE_PARKED)
		steps[count++] = heading(selection, "[parked]");
	if (selection->settings.group_by) {
		const char *name = group_name(selection, profile, sample);

		steps[count++] = heading(selection, name && *name ? name : "[unknown]");
	}
	return count;
}

/* Fills selection->frames, innermost first. */
static void find_frames(struct selection *selection, const struct stack *stack)
{
	bool native = true;

	selection->stack.count = selection->frames.count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct place place = place_of(selection, stack->at[i]);

		if (frame_kind_is_managed(place.kind))
			native = selection->settings.native;
		vec_push(&selection->stack, place);
	}
	vec_each(place, &selection->stack) {
		if ((place->kind == FRAME_NATIVE && !native) ||
		    (place->kind == FRAME_KERNEL && !selection->settings.kernel))
			continue;
		for (uint32_t i = 0; i < place->count; i++)
			vec_push(&selection->frames, place->first + i);
	}
	if (!selection->frames.count)
		vec_push(&selection->frames, heading(selection, "[unknown]"));
}

static struct path make_path(struct selection *selection, const struct stack *stack,
			     const uint32_t *headings, uint32_t heading_count)
{
	find_frames(selection, stack);

	size_t count = selection->frames.count;
	uint32_t *steps =
		arena_alloc(&selection->storage, (heading_count + count) * sizeof(*steps));

	memcpy(steps, headings, heading_count * sizeof(*steps));
	for (size_t i = 0; i < count; i++)
		steps[heading_count + i] =
			selection->frames.at[selection->settings.invert ? i : count - 1 - i];
	return (struct path){ steps, heading_count + count, heading_count };
}

void selection_each(struct selection *selection, const struct profile *profile,
		    selection_visit_fn *visit, void *context)
{
	/* The threads of a pool share their stack, and most often their headings too. */
	struct path *latest = xcalloc(profile->stacks.stacks.count + 1, sizeof(*latest));
	struct period period = tree_settings_period(&selection->settings, profile);

	for (size_t i = 0; i < profile->samples.count; i++) {
		struct sample copy = *profile->samples.at[i], *sample = &copy;
		struct path *path = &latest[sample->stack->id];
		uint32_t headings[MOST_HEADINGS], count;

		if (!takes(selection, sample) || !narrow(selection, sample, period))
			continue;
		count = find_headings(selection, profile, sample, headings);
		if (!path->steps || path->headings != count ||
		    memcmp(path->steps, headings, count * sizeof(*headings)) != 0)
			*path = make_path(selection, sample->stack, headings, count);
		visit(sample, *path, context);
	}
	free(latest);
}

uint64_t path_hash(const struct step *steps, struct path path)
{
	uint64_t key = path.length;

	for (uint32_t i = 0; i < path.length; i++)
		key = hash_mix(key, steps[path.steps[i]].name_id);
	return key;
}

bool path_equal(const struct step *steps, struct path a, struct path b)
{
	if (a.length != b.length)
		return false;
	for (uint32_t i = 0; i < a.length; i++)
		if (steps[a.steps[i]].name_id != steps[b.steps[i]].name_id)
			return false;
	return true;
}
