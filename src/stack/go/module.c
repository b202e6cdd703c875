/* Go as a runtime. Its frames are native ones; this adds its stack switches and its goroutines. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/note.h"
#include "stack/go/goroutines.h"
#include "stack/go/step.h"
#include "stack/go/waits.h"
#include "util/i18n.h"

struct go {
	struct target *target;
	struct mapping code;
	uint64_t build_info;
	const char *version;

	bool searched; /* the file, for the functions */
	struct go_program program;
	struct goroutines *goroutines;
	struct go_walk walk;
};

/* A Go library in another program is found once a walk has passed through it. */
static void *attach(struct target *target)
{
	vec_each(mapping, target_maps(target)) {
		uint64_t info = mapping->executable && target_has_opened(target, mapping)
					? target_section(target, mapping, GO_INFO_SECTION, NULL)
					: 0;

		if (!info)
			continue;

		struct go *go = xcalloc(1, sizeof(*go));
		uint8_t bytes[GO_INFO_BYTES] = { 0 };

		go->target = target;
		go->code = *mapping;
		go->build_info = info;
		go->program.memory = target_memory(target);
		memory_read_now(go->program.memory, info, bytes, sizeof(bytes));
		go->version = go_version_in(bytes);
		return go;
	}
	return NULL;
}

static void detach(void *state)
{
	struct go *go = state;

	goroutines_free(go->goroutines);
	free(go);
}

static const char *describe(void *state)
{
	const struct go *go = state;

	return go->version;
}

/* Only a few addresses are kept of the table. */
static struct go_program *program_of(struct go *go)
{
	int fd = go->searched ? -1 : maps_open(target_pid(go->target), &go->code);

	if (fd < 0)
		return &go->program;

	struct go_table *table = go_table_open(fd);

	go->searched = true;
	if (table) {
		go->program.bias = go->build_info - go_table_info_address(table);
		go_program_find_functions(&go->program, table, fd);
		go_program_discover(&go->program);
	}
	go_table_close(table);
	close(fd);
	return &go->program;
}

static enum step step_rule(void *state, struct walk *walk, const struct rule *rule)
{
	struct go *go = state;

	return go_step(&go->walk, walk, rule);
}

static void read_wait(void *state, const struct waiter *waiter, struct wait_reading *reading)
{
	go_wait_of_thread(program_of(state), waiter, reading);
}

static int64_t thread_limit(void *state)
{
	const struct go_program *program = program_of(state);
	int32_t limit;

	if (!program->thread_limit ||
	    !memory_read_now(program->memory, program->thread_limit, &limit, sizeof(limit)))
		return -1;
	return limit > 0 ? limit : -1;
}

/* A time namespace shifts the monotonic clock. A kernel without them has neither file. */
static bool shares_our_clock(pid_t pid)
{
	struct stat ours = { 0 }, theirs = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/time", pid);
	return stat("/proc/self/ns/time", &ours) == stat(path, &theirs) &&
	       ours.st_ino == theirs.st_ino;
}

static void each_parked(void *state, parked_fn *visit, void *context)
{
	struct go *go = state;
	struct go_program *program = program_of(go);

	if (!program->all_goroutines)
		go_program_discover(program);
	if (go->searched && !program->g.size && memory_u32(program->memory, go->build_info))
		target_add_note(
			go->target,
			note_make(N_("The goroutines of %s cannot be read, so only its threads "
				     "are shown. That needs a program built with Go 1.18 or "
				     "later, and not obfuscated."),
				  go->code.path));
	if (!program->all_goroutines)
		return;
	if (!go->goroutines)
		go->goroutines = goroutines_new(
			program, (struct go_code){ go->target, target_rule, target_locate },
			shares_our_clock(target_pid(go->target)));
	if (!goroutines_each(go->goroutines, visit, context))
		target_add_note(
			go->target,
			note_make(N_("%s has had more than %d goroutines at once. The rest are "
				     "not counted."),
				  go->code.path, GO_MOST_GOROUTINES));
}

const struct runtime_ops go_runtime = {
	.attach = attach,
	.detach = detach,
	.describe = describe,
	.step_rule = step_rule,
	.read_wait = read_wait,
	.thread_limit = thread_limit,
	.each_parked = each_parked,
};
