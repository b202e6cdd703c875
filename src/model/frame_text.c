#include "model/frame_text.h"

#include <stdlib.h>

#include "util/alloc.h"
#include "util/text.h"

char *frame_text_place(const struct frame *frame)
{
	if (!frame->file || !frame->line)
		return NULL;
	return xasprintf("%s:%u", text_basename(frame->file), frame->line);
}

char *frame_text(const struct frame *frame)
{
	char *place = frame_text_place(frame);
	char *text = place ? xasprintf("%s (%s)", frame->name, place) : xstrdup(frame->name);

	free(place);
	return text;
}
