#include "model/frame_text.h"

#include <stdlib.h>
#include <string.h>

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

bool frame_is_unnamed(const struct frame *frame)
{
	const char *file = frame->module ? text_basename(frame->module) : NULL;

	return file && text_starts_with(frame->name, file) &&
	       text_starts_with(frame->name + strlen(file), "+0x");
}
