/* What the text and the JSON of a dump share. */
#include "format/dump.h"

void dump_frames(const struct stack *stack, const struct tree_settings *settings, frame_vec *frames)
{
	bool native = !stack || settings->native || !stack_has_managed(stack);

	frames->count = 0;
	for (uint32_t i = 0; stack && i < stack->depth; i++) {
		const struct frame_list *list = stack->at[i]->frames;
		enum frame_kind kind = list->at[0].kind;

		if ((kind == FRAME_NATIVE && !native) ||
		    (kind == FRAME_KERNEL && !settings->kernel))
			continue;
		for (uint32_t j = 0; j < list->count; j++)
			vec_push(frames, &list->at[j]);
	}
}
