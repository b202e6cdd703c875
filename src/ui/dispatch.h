/* Turns a key or a move of the mouse into an action, and finds the view that takes it. */
#pragma once

#include "ui/input.h"

struct app;

void dispatch_input(struct app *app, const struct input *input);
