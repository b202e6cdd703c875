#include "history/player.h"

#include "util/clock.h"
#include "util/intern.h"

/* A tree of the past is made from the threads of so long before it, at one sample a second. */
#define SAMPLED_NS (120 * NS_PER_S)

struct player {
	struct source source; /* first */
	struct cursor *cursor;
	const struct table *snapshot;
	struct focus focus;
	bool sampling, has_news; /* `has_news`: the samples of this place have not been taken */
};

struct gathering {
	struct profile *profile;
	uint64_t process_id, service;
	uint64_t first_ns; /* since 1970: where the profile's first interval starts */
};

static int get_fd(UNUSED struct source *source)
{
	return -1;
}

static unsigned int dispatch(UNUSED struct source *source)
{
	return 0;
}

static const struct table *take_snapshot(struct source *source)
{
	return table_hold(((struct player *)source)->snapshot);
}

static bool seek(struct source *source, enum seek how, uint64_t wall_ns, struct error *err)
{
	struct player *player = (struct player *)source;
	const struct table *snapshot =
		cursor_move(player->cursor, how, wall_ns, err) == CURSOR_MOVED
			? cursor_snapshot(player->cursor, err)
			: NULL;

	if (!snapshot)
		return false;
	table_release(player->snapshot);
	player->snapshot = snapshot;
	player->has_news = true;
	return true;
}

static bool sample(struct source *source, const struct focus *focus, UNUSED struct error *err)
{
	struct player *player = (struct player *)source;

	player->sampling = player->has_news = focus;
	if (focus)
		player->focus = *focus;
	return true;
}

static void count(struct profile *profile, struct sample_labels labels, const struct stack *stack,
		  struct run run)
{
	if (stack)
		profile_add_run(profile, profile_add(profile, &labels, stack->at, stack->depth, 0),
				run);
}

static void gather(void *context, const struct stored_threads *stored)
{
	struct gathering *gathering = context;
	struct profile *profile = gathering->profile;
	const struct process *process = stored->process;

	if (process->id != gathering->process_id && process->service != gathering->service)
		return;
	/* Earlier threads come with the frame in which a finding begins, so ahead of that frame's.
	 */
	gathering->first_ns = gathering->first_ns ?: stored->wall_ns;

	uint64_t offset_ns = stored->wall_ns - MIN(stored->wall_ns, gathering->first_ns);
	struct run run = { MIN(offset_ns + NS_PER_S / 2, 2 * SAMPLED_NS) / NS_PER_S, 1, 1 };
	struct sample_labels labels = { .host = profile->host,
					.process = intern(process->comm),
					.pid = process->pid };

	profile->duration_ns = MAX(profile->duration_ns, run_end(run) * NS_PER_S);
	profile->command = profile->command ?: intern(process->command_line ?: process->comm);
	vec_each(thread, &stored->list->threads) {
		struct sample_labels own = labels;

		own.thread = intern(thread->name);
		own.tid = thread->tid;
		own.state =
			activity_is_runnable(thread->activity) ? SAMPLE_RUNNING : SAMPLE_WAITING;
		own.activity = thread->activity;
		own.wait = thread->wait.call;
		own.wait_kind = thread->wait.kind;
		count(profile, own, thread->stack, run);
	}
	labels.state = SAMPLE_PARKED;
	vec_each(group, &stored->list->parked) {
		labels.thread = group->name;
		labels.activity = group->activity;
		labels.wait_kind = group->kind;
		run.threads = MAX(MIN(group->count, 1 << 24), 1);
		count(profile, labels, group->stack, run);
	}
	vec_each(finding, &process->findings)
		profile_add_finding(profile, process->pid, labels.process, finding);
}

static struct profile *take_samples(struct source *source)
{
	struct player *player = (struct player *)source;

	if (!player->sampling || !player->has_news)
		return NULL;

	const struct process *process = table_find(player->snapshot, player->focus.process_id);
	struct gathering gathering = {
		.profile = profile_new(),
		.process_id = player->focus.process_id,
		.service = process && player->focus.service ? process->service : 0,
	};
	struct profile *profile = gathering.profile;

	player->has_news = false;
	profile->host = player->snapshot->host;
	profile->interval_ns = profile->longest_interval_ns = NS_PER_S;
	cursor_each_threads(player->cursor, SAMPLED_NS, gather, &gathering);
	if (!profile->samples.count) {
		profile_free(profile);
		return NULL;
	}
	/* Two places may have the same first sample, and must not pass for one sampling. */
	profile->collected_ns = gathering.first_ns - profile->duration_ns / NS_PER_S;
	return profile;
}

struct player *player_new(struct archive *archive)
{
	static const struct source_ops ops = {
		.fd = get_fd,
		.dispatch = dispatch,
		.snapshot = take_snapshot,
		.sample = sample,
		.take_samples = take_samples,
		.seek = seek,
	};
	struct player *player = xcalloc(1, sizeof(*player));

	player->source.ops = &ops;
	player->cursor = cursor_new(archive);
	return player;
}

void player_free(struct player *player)
{
	if (!player)
		return;
	table_release(player->snapshot);
	cursor_free(player->cursor);
	free(player);
}

struct source *player_source(struct player *player)
{
	return &player->source;
}
