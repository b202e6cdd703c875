/* How a frame is written wherever it is shown. The text is the target's, so not safe to print. */
#pragma once

#include "model/location.h"

/* "Shop.java:21", to be freed; NULL where the line is not known. */
char *frame_text_place(const struct frame *frame);
/* "Shop.pay (Shop.java:21)", or the name alone where the line is not known; to be freed. */
char *frame_text(const struct frame *frame);
/* Whether a native frame has no name but its file's and an offset: "libfoo.so.1+0x1a2b0". */
bool frame_is_unnamed(const struct frame *frame);
