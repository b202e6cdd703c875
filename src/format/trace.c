#include "format/trace.h"

#include <string.h>

#include "format/json_writer.h"
#include "model/selection.h"
#include "util/clock.h"

enum {
	/* Above any real id: for other hosts' processes, and for rows that are no one thread. */
	FIRST_INVENTED_ID = 1 << 23,
};

/* A run of one sample. */
struct slice {
	uint32_t start, end;
	struct path path;
	const char *activity; /* the innermost slice; NULL on a CPU, and where it is unknown */
};

struct track {
	struct sample_labels labels;
	pid_t pid, tid;
	VEC(struct slice) slices;
};

struct tracer {
	struct json_writer json;
	const struct profile *profile;
	struct period period;
	const struct step *steps;
	struct hash processes; /* by host and PID: the first track of each */
	struct hash threads;
	VEC(struct track *) tracks;
	const char *first_host;
};

static struct track *track_of(struct tracer *tracer, const struct sample_labels *labels)
{
	uint64_t process = hash_mix(hash_mix((uintptr_t)labels->host, labels->pid),
				    labels->pid ? 0 : (uintptr_t)labels->process);
	uint64_t thread = hash_mix(process, labels->tid);
	bool is_thread = labels->tid && labels->state != SAMPLE_PARKED;
	struct track *track = is_thread ? hash_get(&tracer->threads, thread) : NULL;
	const struct track *sibling = hash_get(&tracer->processes, process);
	pid_t invented = FIRST_INVENTED_ID + (pid_t)tracer->tracks.count;

	if (track)
		return track;
	if (!tracer->tracks.count)
		tracer->first_host = labels->host;
	track = xmalloc(sizeof(*track));
	*track = (struct track){
		.labels = *labels,
		.pid = labels->pid && labels->host == tracer->first_host ? labels->pid : invented,
		.tid = is_thread ? labels->tid : invented,
	};
	if (sibling)
		track->pid = sibling->pid;
	else
		hash_put(&tracer->processes, process, track);
	if (is_thread)
		hash_put(&tracer->threads, thread, track);
	vec_push(&tracer->tracks, track);
	return track;
}

static void add_sample(const struct sample *sample, struct path path, void *context)
{
	static const char *const activities[ACTIVITY_COUNT] = {
		[ACTIVITY_QUEUED] = "[queued]", [ACTIVITY_LOCK] = "[lock]",
		[ACTIVITY_IO] = "[io]",		[ACTIVITY_WAIT] = "[wait]",
		[ACTIVITY_IDLE] = "[idle]",	[ACTIVITY_STOPPED] = "[stopped]",
	};
	struct tracer *tracer = context;
	struct track *track = sample->runs.count ? track_of(tracer, &sample->labels) : NULL;

	vec_each(whole, &sample->runs) {
		struct run run = run_clip(*whole, tracer->period);

		if (run.length)
			vec_push(&track->slices,
				 (struct slice){ run.start, run_end(run), path,
						 activities[sample->labels.activity] });
	}
}

static void open_event(struct tracer *tracer, const char *phase, const char *name, pid_t pid,
		       pid_t tid)
{
	struct json_writer *json = &tracer->json;

	fputs(json->needs_comma ? ",\n" : "\n", json->out);
	json->needs_comma = false;
	json_open(json, NULL, '{');
	json_put_string(json, "ph", phase);
	json_put_string(json, "name", name);
	json_put_count(json, "pid", pid);
	json_put_count(json, "tid", tid);
}

static void write_name(struct tracer *tracer, const struct track *track, const char *kind,
		       const char *name)
{
	open_event(tracer, "M", kind, track->pid, track->tid);
	json_open(&tracer->json, "args", '{');
	json_put_string(&tracer->json, "name", name);
	json_close(&tracer->json, '}');
	json_close(&tracer->json, '}');
}

static void write_names(struct tracer *tracer, const struct track *track)
{
	const struct sample_labels *labels = &track->labels;
	char *process = xasprintf("%s%s%s", labels->process ?: "-", labels->host ? " on " : "",
				  labels->host ?: "");

	write_name(tracer, track, "process_name", process);
	write_name(tracer, track, "thread_name", labels->thread ?: "-");
	free(process);
}

static uint32_t depth_of(const struct slice *slice)
{
	return slice->path.length + (slice->activity != NULL);
}

static const char *name_at(const struct tracer *tracer, const struct slice *slice, uint32_t depth)
{
	return depth < slice->path.length ? tracer->steps[slice->path.steps[depth]].name
					  : slice->activity;
}

static void write_edge(struct tracer *tracer, const struct track *track, const char *phase,
		       const char *name, uint32_t interval)
{
	open_event(tracer, phase, name, track->pid, track->tid);
	json_put_real(&tracer->json, "ts",
		      (double)interval * (double)tracer->profile->interval_ns / NS_PER_US, 0);
	json_close(&tracer->json, '}');
}

/* Ends the calls of one slice and begins those of the next, but for those that they share. */
static void write_change(struct tracer *tracer, const struct track *track, const struct slice *from,
			 const struct slice *to)
{
	uint32_t shared = 0;

	while (from->end == to->start && shared < MIN(depth_of(from), depth_of(to)) &&
	       name_at(tracer, from, shared) == name_at(tracer, to, shared))
		shared++;
	for (uint32_t depth = depth_of(from); depth-- > shared;)
		write_edge(tracer, track, "E", name_at(tracer, from, depth), from->end);
	for (uint32_t depth = shared; depth < depth_of(to); depth++)
		write_edge(tracer, track, "B", name_at(tracer, to, depth), to->start);
}

static int by_start(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return a->start < b->start ? -1 : a->start > b->start;
}

static void write_track(struct tracer *tracer, struct track *track)
{
	const struct slice none = { 0 }, *last = &none;

	if (!track->slices.count)
		return;
	write_names(tracer, track);
	qsort(track->slices.at, track->slices.count, sizeof(*track->slices.at), by_start);
	vec_each(slice, &track->slices) {
		/* Slices overlap where one recording was merged in twice. */
		slice->start = MAX(slice->start, last->end);
		if (slice->start >= slice->end || ferror(tracer->json.out))
			continue;
		write_change(tracer, track, last, slice);
		last = slice;
	}
	write_change(tracer, track, last, &none);
}

static void write_finding(struct tracer *tracer, const struct profile_finding *entry)
{
	struct finding_words words = finding_describe_in_english(&entry->finding);
	char *name = xasprintf("%s %d [%s]: %s", entry->process ?: "-", entry->pid,
			       finding_name(entry->finding.id), words.text);

	open_event(tracer, "i", name, entry->pid, entry->pid);
	json_put_string(&tracer->json, "s", "g");
	json_put_count(&tracer->json, "ts", (int64_t)(entry->first_ns / NS_PER_US));
	json_close(&tracer->json, '}');
	free(name);
	finding_words_free(&words);
}

void trace_write(const struct report *report, FILE *out)
{
	struct tree_settings settings = report->settings;

	settings.invert = false;

	struct selection *selection = selection_new(&settings, SELECTION_ACTIVITIES);
	struct tracer tracer = { .json = { .out = out },
				 .profile = report->profile,
				 .period = tree_settings_period(&settings, report->profile) };

	selection_each(selection, report->profile, add_sample, &tracer);
	tracer.steps = selection_steps(selection, NULL);
	json_open(&tracer.json, NULL, '{');
	json_put_string(&tracer.json, "displayTimeUnit", "ms");
	json_open(&tracer.json, "traceEvents", '[');
	vec_each(track, &tracer.tracks) {
		write_track(&tracer, *track);
		vec_free(&(*track)->slices);
		free(*track);
	}
	vec_each(entry, &report->profile->findings)
		write_finding(&tracer, entry);
	fputs("\n]}\n", out);

	vec_free(&tracer.tracks);
	hash_free(&tracer.processes, NULL);
	hash_free(&tracer.threads, NULL);
	selection_free(selection);
}
