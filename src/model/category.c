#include "model/category.h"

#include <strings.h>

#include "model/category_known.h"
#include "model/pattern.h"
#include "util/i18n.h"
#include "util/intern.h"

/*
 * A rule's rank is its place among the added rules and then the known ones. The lowest rank that
 * a frame list or a thread name reaches is remembered by its address, which is never reused.
 */
struct category_rules {
	VEC(struct category_rule) added;
	struct hash ranks; /* each plus one, since items cannot be NULL */
};

static const struct {
	const char *name, *title;
} words[] = {
	[CATEGORY_UNSET] = { "all", N_("All") },
	[CATEGORY_WEB] = { "web", N_("Web Request") },
	[CATEGORY_BACKGROUND] = { "background", N_("Background") },
	[CATEGORY_OTHER] = { "other", N_("Other") },
};

struct category_rules *category_rules_new(void)
{
	return xcalloc(1, sizeof(struct category_rules));
}

void category_rules_free(struct category_rules *rules)
{
	if (!rules)
		return;
	vec_free(&rules->added);
	hash_free(&rules->ranks, NULL);
	free(rules);
}

void category_rules_add(struct category_rules *rules, enum category category,
			enum category_subject subject, const char *pattern)
{
	const char *kept = intern(pattern);
	struct category_rule rule = {
		.category = category,
		.name = subject == CATEGORY_BY_FRAME ? kept : NULL,
		.file = subject == CATEGORY_BY_FILE ? kept : NULL,
		.thread = subject == CATEGORY_BY_THREAD ? kept : NULL,
	};

	vec_push(&rules->added, rule);
	hash_free(&rules->ranks, NULL);
}

static size_t rule_count(const struct category_rules *rules)
{
	return rules->added.count + category_known_count;
}

static const struct category_rule *rule_at(const struct category_rules *rules, size_t rank)
{
	return rank < rules->added.count ? &rules->added.at[rank]
					 : &category_known[rank - rules->added.count];
}

static bool fits_frames(const struct category_rule *rule, const void *subject)
{
	const struct frame_list *frames = subject;

	for (uint32_t i = 0; !rule->thread && i < frames->count; i++)
		if (pattern_fits(rule->file, frames->at[i].file) &&
		    pattern_fits(rule->name, frames->at[i].name))
			return true;
	return false;
}

static bool fits_thread(const struct category_rule *rule, const void *name)
{
	return rule->thread && pattern_fits(rule->thread, name);
}

static size_t rank_of(struct category_rules *rules, const void *subject,
		      bool (*fits)(const struct category_rule *, const void *))
{
	uintptr_t known = (uintptr_t)hash_get(&rules->ranks, (uintptr_t)subject);
	size_t rank = 0;

	if (known)
		return known - 1;
	while (rank < rule_count(rules) && !fits(rule_at(rules, rank), subject))
		rank++;
	hash_put(&rules->ranks, (uintptr_t)subject, (void *)(rank + 1));
	return rank;
}

enum category category_of(struct category_rules *rules, const struct sample *sample)
{
	enum category given = sample->labels.category;
	size_t best = rule_count(rules);

	if (given && !rules->added.count)
		return given;
	if (sample->labels.thread)
		best = rank_of(rules, sample->labels.thread, fits_thread);
	for (uint32_t i = 0; i < sample->stack->depth; i++) {
		size_t rank = rank_of(rules, sample->stack->at[i]->frames, fits_frames);

		best = MIN(best, rank);
	}
	if (given && best >= rules->added.count)
		return given;
	return best < rule_count(rules) ? rule_at(rules, best)->category : CATEGORY_OTHER;
}

bool category_is_request(const struct frame_list *frames)
{
	for (const struct category_rule *rule = category_known; rule->category == CATEGORY_WEB;
	     rule++)
		if (fits_frames(rule, frames))
			return true;
	return false;
}

const char *category_name(enum category category)
{
	return words[category].name;
}

const char *category_title(enum category category)
{
	return words[category].title;
}

enum category category_parse(const char *name)
{
	for (enum category category = CATEGORY_WEB; category <= CATEGORY_OTHER; category++)
		if (!strcasecmp(name, words[category].name))
			return category;
	return CATEGORY_UNSET;
}
