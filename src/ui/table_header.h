/* The lines above the process table: the machine, its totals, and what is most wrong with it. */
#pragma once

#include "ui/view.h"

struct table;

/* `table` has the rows that the view shows. */
void table_header_draw(struct view *view, const struct table *table, struct layout *layout);
