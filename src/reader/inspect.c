/* Looks into a program image for its C library and its runtime. */
#include "reader/local.h"

static void ask_runtime(struct target *target, struct inspection *inspection)
{
	if (!target_runtime(target))
		return;
	if (inspection->wants_plan) {
		target_begin(target);
		inspection->planned = target_plan(target, &inspection->plan);
		inspection->thread_limit = target_thread_limit(target);
	}
	inspection->runtime = target_runtime(target);
}

void reader_inspect(struct reader *reader, struct inspection *inspection)
{
	struct image *image = image_get(reader, &inspection->image);

	inspection->thread_limit = -1;
	if (!image)
		return;

	bool was_open = image->target;
	struct target *target = image_target(reader, image);

	inspection->readable = (was_open && inspection->plan_only) || target_refresh(target);
	if (inspection->readable)
		ask_runtime(target, inspection);
	if (inspection->plan_only)
		return;
	inspection->libc = LIBC_NONE;
	if (inspection->readable && reader->setup->planter)
		inspection->libc = planter_cover(reader->setup->planter,
						 &(struct planter_process){
							 .pid = image->key.pid,
							 .leader_exited = inspection->leader_exited,
							 .replant = inspection->replant,
							 .maps = target_maps(target),
						 });
	/* A young process may not have mapped all its libraries, and most are never read again. */
	image->maps_stale = true;
	if (!was_open && !inspection->runtime)
		image_close_target(image);
}
