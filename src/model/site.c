#include "model/site.h"

#include <stdlib.h>
#include <string.h>

#include "model/window.h"
#include "util/intern.h"
#include "util/shared.h"
#include "util/text.h"
#include "util/vec.h"

enum {
	LONGEST_NAME = 256,
};

const struct stack *site_stack(struct stack_pool *pool, const struct location *const *at,
			       size_t depth, bool may_add)
{
	VEC(const struct location *) managed = { 0 };

	for (size_t i = 0; i < depth; i++) {
		const struct frame_list *frames = at[i]->frames;

		if (!frame_kind_is_managed(frames->at[0].kind))
			continue;
		for (uint32_t j = 0; j < frames->count; j++)
			vec_push(&managed,
				 frames->count == 1 ? at[i] : location_of(0, &frames->at[j], 1));
	}
	if (managed.count) {
		if (at[depth - 1] == location_cut())
			vec_push(&managed, location_cut());
		at = managed.at;
		depth = managed.count;
	}

	const struct stack *stack =
		may_add ? stack_pool_add(pool, at, depth) : stack_pool_find(pool, at, depth);

	vec_free(&managed);
	return stack;
}

struct site *site_new(const struct location *start, const struct stack *stack)
{
	struct site *site = xcalloc(1, sizeof(*site));

	site->start = start;
	site->stack = stack;
	site->stack_size = -1;
	return site;
}

void site_free(struct site *site)
{
	window_free(site->window);
	shared_release(site->latency);
	shared_release(site->lifetime);
	free(site->trend);
	free(site);
}

/* Names that differ only in their numbers are one; among the rest the majority wins. */
void site_note_name(struct site *site, const char *name)
{
	char theirs[LONGEST_NAME], ours[LONGEST_NAME];

	if (site->thread_name && !strcmp(site->thread_name, name)) {
		site->name_votes++;
		return;
	}
	text_copy(theirs, sizeof(theirs), name);
	text_fold_digits(theirs);
	text_copy(ours, sizeof(ours), site->thread_name ? site->thread_name : "");
	text_fold_digits(ours);

	if (site->thread_name && !strcmp(ours, theirs)) {
		site->thread_name = intern(ours);
		site->name_votes++;
	} else if (site->name_votes) {
		site->name_votes--;
	} else {
		site->thread_name = intern(site->thread_name ? theirs : name);
		site->name_votes = 1;
	}
}

void site_advance(struct site *site, uint64_t now_ns, uint64_t since_ns)
{
	struct tally more = site->total;

	/* An estimate can fall as samples come in; the window is given only what is new. */
	tally_subtract(&more, &site->windowed);
	tally_add(&site->windowed, &more);
	window_advance(&site->window, &(struct window_sums){ .tally = &site->recent },
		       &(struct window_sums){ .tally = &more }, now_ns, since_ns);
}
