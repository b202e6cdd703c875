#include "probe/uprobes.h"

#include <errno.h>
#include <stdio.h>

#include "probe/loader.h"

#include <spawn.skel.h>

bool uprobes_file_is_mapped(struct spawns *spawns, const struct uprobe_pair *pair)
{
	uint64_t fd = bpf_link__fd(pair->enter);

	return loader_run(spawns_skeleton(spawns)->progs.identify_probe, &fd, 1, -1) != 0;
}

bool uprobes_plant(struct spawns *spawns, int fd, uint64_t offset, bool wrapper, pid_t tid,
		   struct uprobe_pair *pair)
{
	struct spawn_bpf *bpf = spawns_uprobes(spawns);
	pid_t task = tid ? tid : -1;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	*pair = (struct uprobe_pair){ 0 };
	if (!bpf)
		return false;
	/* The return first, so that no call is seen to begin and never to end. */
	if (bpf->rodata->probing_returns && !wrapper) {
		pair->leave =
			bpf_program__attach_uprobe(bpf->progs.on_return, true, task, path, offset);
		if (!pair->leave)
			return false;
	}
	pair->enter = bpf_program__attach_uprobe(
		wrapper ? bpf->progs.on_wrapper : bpf->progs.on_enter, false, task, path, offset);
	if (!pair->enter) {
		int cause = errno;

		uprobes_remove(pair);
		errno = cause;
		return false;
	}
	spawns_skeleton(spawns)->bss->probed_inode = 0;
	uprobes_file_is_mapped(spawns, pair);
	pair->inode = spawns_skeleton(spawns)->bss->probed_inode;
	return true;
}

void uprobes_remove(struct uprobe_pair *pair)
{
	bpf_link__destroy(pair->enter);
	bpf_link__destroy(pair->leave);
	*pair = (struct uprobe_pair){ 0 };
}

void uprobes_listen(struct spawns *spawns, bool on)
{
	spawns_skeleton(spawns)->bss->probes_planted = on;
}

struct hazards {
	hazard_fn *visit;
	void *context;
};

static size_t take_hazard(void *context, const void *data, size_t size)
{
	struct hazards *hazards = context;

	if (size < sizeof(struct abi_hazard))
		return 0;
	hazards->visit(hazards->context, data);
	return sizeof(struct abi_hazard);
}

bool uprobes_each_hazard(struct spawns *spawns, hazard_fn *visit, void *context)
{
	/* Not between this look and the planting, when every millisecond is a risk. */
	spawns_uprobes(spawns);
	return loader_iterate(spawns_skeleton(spawns)->links.list_hazards, take_hazard,
			      &(struct hazards){ visit, context });
}
