/* The last line: what narrows the view, and as many of its keys as fit. */
#pragma once

#include "ui/pen.h"

struct app;

void keybar_draw(struct app *app, struct pen *bar);
