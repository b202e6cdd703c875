/* Turns the stacks that BPF copied from creating threads into frames. */
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "reader/local.h"
#include "util/intern.h"
#include "util/text.h"

enum {
	KERNEL_MINOR_BITS = 20,
	UNLIMITED_STACK_BYTES = 2 << 20, /* what glibc gives where RLIMIT_STACK is unlimited */
};

void reader_add_mapping(struct reader *reader, const struct image_key *key,
			const struct abi_mapping_record *record)
{
	struct image *image = image_get(reader, key);

	if (!image)
		return;

	struct target *target = image_target(reader, image);
	const struct mapping *known = maps_find(target_maps(target), record->start);
	char path[sizeof(record->path) + 1];
	size_t size = MIN(record->path_size, sizeof(record->path)), end = size;

	if (!size || (known && known->executable && known->inode == record->inode))
		return;
	path[size] = '\0';
	for (size_t at = 0; at < size;) {
		size_t length = strnlen(record->path + at, size - at - 1);

		end -= length + 1;
		path[end] = '/';
		memcpy(path + end + 1, record->path + at, length);
		at += length + 1;
	}
	target_add_mapping(
		target, &(struct mapping){
				.start = record->start,
				.end = record->end,
				.offset = record->offset * sysconf(_SC_PAGESIZE),
				.device = makedev(record->device >> KERNEL_MINOR_BITS,
						  record->device & ((1 << KERNEL_MINOR_BITS) - 1)),
				.inode = record->inode,
				.executable = true,
				.path = intern(path),
			});
	image->maps_stale = true;
}

/* Returns the depth. */
static size_t walk(struct target *target, const struct creator *creator, struct walk_result *result)
{
	const struct abi_stack_record *record = creator->record;
	struct raw_sample sample = {
		.kind = RAW_CREATOR,
		.tid = (pid_t)record->head.tid,
		.own_tid = (pid_t)record->own_tid,
		.runnable = true,
		.registers = record->registers,
		.stack_address = record->registers.r[ABI_SP],
		.stack = record->stack,
		.stack_size = record->size,
		.interp = creator->interp ? creator->interp->copy.data : NULL,
		.interp_size =
			creator->interp ? MIN(creator->interp->copy.size, ABI_INTERP_BYTES) : 0,
	};

	if (!record->size)
		return 0;
	if (record->start_address)
		sample.registers.syscall = -1;
	target_begin(target);
	if (target_walk(target, &sample, result) != WALK_TORN)
		return result->depth;
	/* The interpreter's frames were freed before they could be named; the native ones hold. */
	sample.interp_size = 0;
	return target_walk(target, &sample, result) == WALK_TORN ? 0 : result->depth;
}

static bool is_musl(const struct reader *reader, struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(target_maps(target), address);

	return mapping && reader->setup->planter &&
	       planter_is_musl(reader->setup->planter, mapping);
}

static int64_t stack_size_of(const struct reader *reader, struct target *target,
			     const struct creator *creator)
{
	const struct abi_stack_record *record = creator->record;
	uint64_t page = sysconf(_SC_PAGESIZE);

	if (record->stack_size)
		return (int64_t)MIN(record->stack_size, INT64_MAX);
	/* glibc leaves out the thread's own data, which is under a page in most programs. */
	if (creator->outcome->stack_size)
		return (int64_t)roundup(MIN(creator->outcome->stack_size, INT64_MAX / 2), page);
	if (!record->start_address)
		return -1;
	if (is_musl(reader, target, record->registers.pc))
		return (int64_t)target_musl_stack_size(target) ?: -1;
	return record->stack_rlimit > INT64_MAX ? UNLIMITED_STACK_BYTES
						: (int64_t)record->stack_rlimit;
}

void reader_unwind(struct reader *reader, struct unwinding *unwinding)
{
	struct image *image = image_get(reader, &unwinding->image);

	if (!image)
		return;

	struct target *target = image_target(reader, image);

	if (unwinding->sealed) {
		target_seal(target);
	} else if (image->maps_stale) {
		unwinding->read_maps = target_refresh(target);
		unwinding->try_again = !unwinding->read_maps && !unwinding->last_try;
		if (unwinding->try_again)
			return;
		image->maps_stale = false;
	}
	target_set_brief(target, false);
	vec_each(creator, &unwinding->creators) {
		struct walk_result result = { 0 };
		size_t depth = walk(target, creator, &result);
		uint64_t start = creator->record->start_address;

		creator->stack = stack_pool_add(&unwinding->stacks, result.at, depth);
		creator->start = start ? target_locate(target, start) : NULL;
		creator->stack_size = stack_size_of(reader, target, creator);
	}
	unwinding->runtime = target_runtime(target);
}

void reader_name_threads(struct reader *reader, const struct image_key *key, struct naming *namings,
			 size_t count)
{
	struct image *image = image_get(reader, key);

	if (!image)
		return;

	struct target *target = image_target(reader, image);

	target_begin(target);
	for (struct naming *naming = namings; naming < namings + count; naming++)
		text_copy(naming->name, sizeof(naming->name),
			  target_thread_name(target, naming->own_tid, naming->thread_pointer)
				  ?: "");
}
