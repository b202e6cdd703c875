/* Ties a target's mappings to binaries, and notices when a library is swapped for another. */
#include <string.h>

#include "stack/naming.h"
#include "stack/perfmap.h"
#include "stack/state.h"
#include "util/clock.h"

#define RETRY_NS NS_PER_S

static bool is_same(const struct mapping *a, const struct mapping *b)
{
	return a && a->start == b->start && a->end == b->end && a->offset == b->offset &&
	       a->inode == b->inode && a->device == b->device && a->executable == b->executable;
}

bool regions_replace(struct target *target, mapping_vec *fresh)
{
	struct region *regions = xcalloc(fresh->count + 1, sizeof(*regions));
	bool differ = false;

	for (size_t i = 0; i < fresh->count; i++) {
		const struct mapping *old = maps_find(&target->maps, fresh->at[i].start);

		if (!is_same(old, &fresh->at[i])) {
			differ |= fresh->at[i].executable;
			continue;
		}
		regions[i] = target->regions[old - target->maps.at];
		target->regions[old - target->maps.at].binary = NULL;
	}
	for (size_t i = 0; i < target->maps.count; i++)
		binary_release(target->regions[i].binary);
	free(target->regions);
	vec_free(&target->maps);
	target->maps = *fresh;
	target->regions = regions;
	/* Spread out, so that forked workers do not contend for the same recent points. */
	target->layout = hash_mix(0, ++target->walker->layouts);
	return differ;
}

static void bind_region(struct region *region, struct mapped *mapped, const struct target *target)
{
	const struct mapping *mapping = mapped->mapping;
	uint64_t address;

	region->tried_ns = clock_now();
	region->status = binary_acquire(mapped);
	if (region->status != BINARY_FOUND)
		return;

	const struct layout *layout = &mapped->binary->layout;

	if (!layout_address(layout, mapping->offset, mapping->executable, &address) &&
	    !layout_address(layout, mapping->offset, !mapping->executable, &address)) {
		binary_release(mapped->binary);
		region->status = BINARY_FOREIGN;
		return;
	}
	region->binary = mapped->binary;
	region->bias = mapping->start - address;
	if (layout->program || !mapping->inode || mapping->moved) {
		region->sure_until = UINT64_MAX;
	} else if (target->read_in_round == target->round) {
		region->sure_until = target->round;
		region->stamp = mapped->stamp;
	}
}

struct region *regions_bind(struct target *target, const struct mapping *mapping,
			    struct mapped *mapped)
{
	struct region *region = &target->regions[mapping - target->maps.at];

	*mapped = (struct mapped){ target->walker->binaries, region->binary, target->pid, mapping,
				   0 };
	if (!region->tried_ns ||
	    (region->status == BINARY_UNREADABLE && clock_now() - region->tried_ns > RETRY_NS))
		bind_region(region, mapped, target);
	return region->binary ? region : NULL;
}

/* dlclose() and dlopen() tend to put the new library at the very address of the old one. */
static bool is_still_there(struct target *target, struct region *region,
			   const struct mapping *mapping)
{
	if (region->sure_until >= target->round || target->sealed)
		return true;

	uint64_t stamp = maps_stamp(target->live_thread, mapping);

	region->sure_until = target->round;
	if (stamp == region->stamp)
		return true;
	if (stamp && region->stamp) {
		binary_release(region->binary);
		*region = (struct region){ 0 };
		target->layout = hash_mix(0, ++target->walker->layouts);
		return false;
	}

	/* The first stamp is worth something only if the mappings are as fresh. */
	bool fresh = stamp && target->read_in_round == target->round;

	region->stamp = stamp;
	return fresh;
}

static const struct mapping *find_code(const struct target *target, uint64_t address)
{
	const struct mapping *mapping = maps_find(&target->maps, address);

	return mapping && mapping->executable ? mapping : NULL;
}

const struct code_point *regions_find_point(struct target *target, uint64_t address)
{
	const struct mapping *mapping = find_code(target, address);
	struct mapped mapped;

	if (!mapping && target_look_again(target))
		mapping = find_code(target, address);

	bool was_open = mapping && target_has_opened(target, mapping);
	struct region *region = mapping ? regions_bind(target, mapping, &mapped) : NULL;

	target->attach_due |= region && !was_open && !region->binary->is_c_library;
	if (region && !is_still_there(target, region, mapping)) {
		target_refresh(target);
		mapping = find_code(target, address);
		region = mapping ? regions_bind(target, mapping, &mapped) : NULL;
	}
	if (!region)
		return NULL;

	bool brief = target->brief || (target->brief_libc && region->binary->is_c_library);
	const struct code_point *point = binary_point(&mapped, address - region->bias, brief);

	if (point)
		*regions_recent(target, address) =
			(struct recent_point){ address, regions_view(target), point, region };
	return point;
}

int64_t regions_fp_offset(struct target *target, uint64_t address)
{
	const struct mapping *mapping = find_code(target, address);
	struct mapped mapped;
	const struct region *region = mapping ? regions_bind(target, mapping, &mapped) : NULL;

	return region ? binary_fp_offset(&mapped, address - region->bias) : -1;
}

const struct location *regions_locate_other(struct target *target, const struct mapping *mapping,
					    uint64_t address)
{
	if (!target->perf_map)
		target->perf_map = perf_map_open(target->pid);

	const struct location *named = perf_map_find(target->perf_map, target->round, address);
	struct frame frame = { .name = mapping->path[0] == '[' ? mapping->path : "[jit]",
			       .kind = FRAME_JIT };

	if (named)
		return named;
	if (target->regions[mapping - target->maps.at].status == BINARY_FOREIGN &&
	    (!mapping->inode || mapping->deleted))
		return location_of(0, &frame, 1);

	uint64_t offset = address - mapping->start + mapping->offset;

	frame = naming_by_offset(mapping->path, offset);
	return location_of(offset, &frame, 1);
}
