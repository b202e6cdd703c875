/*
 * parked PID PASSES
 *
 * Prints the runtime's name and its limit on threads. Then, for each pass, a line for each group of
 * parked stacks, and an empty one. The fields are parted by tabs: count, reason, kind, what is
 * waited for, nanoseconds waited, creator, and the frames from the outermost.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "stack/target.h"

static void print_location(const struct location *location)
{
	const struct frame_list *frames = location->frames;

	for (size_t i = frames->count; i--;)
		printf("\t%s %s:%u", frames->at[i].name, frames->at[i].file ?: "",
		       frames->at[i].line);
}

static void print_group(void *walker, const struct parked *parked)
{
	const struct frame *creator = NULL;

	walker_settle(walker);
	if (parked->created_by)
		creator = parked->created_by->frames->at;
	printf("%" PRIu64 "\t%s\t%s\t%#" PRIx64 "\t%" PRIu64 "\t%s:%u", parked->count,
	       parked->reason ?: "", wait_kind_name(parked->kind) ?: "", parked->wait_id,
	       parked->waited_ns, creator && creator->file ? creator->file : "",
	       creator ? creator->line : 0);
	for (size_t i = parked->depth; i--;)
		print_location(parked->at[i]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: parked PID PASSES");

	struct walker *walker = walker_new(NULL, NULL);
	struct target *target = target_open(walker, (pid_t)strtol(argv[1], NULL, 10));

	target_begin(target);
	printf("%s\t%" PRId64 "\n", target_runtime(target) ?: "", target_thread_limit(target));
	for (long passes = strtol(argv[2], NULL, 10); passes > 0; passes--) {
		target_begin(target);
		target_each_parked(target, print_group, walker);
		putchar('\n');
	}
	target_close(target);
	walker_free(walker);
	return 0;
}
