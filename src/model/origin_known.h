/* The built-in rules of model/origin, which alone includes this. */
#pragma once

#include "model/origin.h"

/* The standing that the rules give a frame of code; STANDING_APPLICATION if none fits. */
enum standing origin_known_standing(const struct frame *frame);
