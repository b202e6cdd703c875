#include "model/site.h"

#include <stdlib.h>
#include <string.h>

#include "model/window.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	LONGEST_NAME = 256,
};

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
	free(site->latency);
	free(site->lifetime);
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
