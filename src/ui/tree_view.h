/* The call tree, of live samples or of a saved profile, with its two dialogs. */
#pragma once

#include "model/tree.h"
#include "ui/samples.h"
#include "ui/view.h"

/*
 * The caller keeps its hold on `samples` for as long as the view lives, and makes the view stale
 * when they change. `*absence`, unless either pointer is NULL, says why there are none.
 */
struct view *tree_view_new(struct app *app, struct samples *samples, const char *const *absence);

struct samples *tree_view_samples(struct view *view);
struct tree_settings tree_view_settings(struct view *view);
void tree_view_change(struct view *view, const struct tree_settings *settings);

void settings_dialog_open(struct view *tree_view);
void share_dialog_open(struct view *tree_view);
