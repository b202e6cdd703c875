/* The search and the filter as the user meets them: both take effect with each key typed. */
#pragma once

#include "ui/view.h"

struct search {
	char text[VIEW_TEXT_SIZE];
	bool failed;
	/* Where the cursor stood when the question was asked. */
	uint64_t origin_id;
	bool origin_moved;
};

/* Returns whether the action was about either. */
bool search_act(struct view *view, enum action action);
/* Tries a search that has failed again, since what is searched may have arrived meanwhile. */
void search_retry(struct view *view);
/* Whether the open question is the search's. */
bool search_is_asking(const struct app *app);
