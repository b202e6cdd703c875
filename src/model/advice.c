#include "model/advice.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "model/remedy.h"
#include "model/spawn_figures.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

#define COUNT(number) (units_grouped((uint64_t)(number)).text)
#define TIME(ns) (units_duration((int64_t)(ns)).text)
#define BYTES(bytes) (units_bytes(bytes).text)

enum {
	MODEST_STACK = 1 << 20,
	NEARLY_ALL_PERCENT = 97,
};

struct place {
	char text[384]; /* "dispatch (worker_pool.cpp:142)", or empty */
};

static void say_and_free(char **paragraph, char *sentence)
{
	finding_say(paragraph, "%s", sentence);
	free(sentence);
}

static struct place place_of(const struct blame *blame)
{
	const struct frame *frame = blame->origin.caller ?: blame->origin.start;
	struct place place = { "" };

	if (remedy_is_go_runtime(frame))
		text_copy(place.text, sizeof(place.text), _("the Go runtime"));
	else if (frame && frame->file && frame->line)
		snprintf(place.text, sizeof(place.text), "%.200s (%.150s:%u)", frame->name,
			 text_basename(frame->file), frame->line);
	else if (frame)
		text_copy(place.text, sizeof(place.text), frame->name);
	return place;
}

/* The one line, with the place where that is known. */
static void PRINTF_LIKE(3, 4)
	headline(struct finding_words *words, const struct blame *blame, const char *format, ...)
{
	struct place place = place_of(blame);
	char claim[512];
	va_list args;

	va_start(args, format);
	vsnprintf(claim, sizeof(claim), format, args);
	va_end(args);
	if (!place.text[0])
		words->text = xstrdup(claim);
	else if (blame->percent < NEARLY_ALL_PERCENT)
		/* TRANSLATORS: what is wrong, then a share, and a function with its file and line.
		 */
		words->text = xasprintf(_("%s, %d%% from %s"), claim, blame->percent, place.text);
	else
		/* TRANSLATORS: what is wrong, then a function with its file and line. */
		words->text = xasprintf(_("%s, from %s"), claim, place.text);
}

/* Adds to the line, which must have been written. */
static void describe_many_pools(struct finding_words *words)
{
	char *before = words->text;

	words->text = xasprintf(_("%s; new executors keep being built"), before);
	free(before);
	finding_say(&words->evidence, "%s",
		    _("The executor's number in their names keeps changing. A pool starts its "
		      "threads when "
		      "work is submitted, so look for where it is built."));
}

static void describe_site(struct finding_words *words, const struct blame *blame)
{
	if (blame->origin.start && blame->origin.start != blame->origin.caller)
		finding_say(&words->evidence, _("The threads start in %s."),
			    blame->origin.start->name);
	if (blame->thread_name)
		finding_say(&words->evidence, _("They are named \"%s\"."), blame->thread_name);
	if (blame->many_pools)
		describe_many_pools(words);
}

static void advise(struct finding_words *words, const struct blame *blame, enum remedy_topic topic)
{
	if (topic == REMEDY_POOL && blame->many_pools)
		topic = REMEDY_RELEASE;
	say_and_free(&words->remedy, remedy_in_code(topic, blame->origin.caller, blame->runtime));
}

static void describe_zombies(struct finding_words *words, const struct limit_users *users)
{
	const struct holder *reaper = &users->reaper;
	char *limit_text = words->text;

	words->text = xasprintf(
		P_("%s; %s is a zombie of %s %d", "%s; %s are zombies of %s %d", reaper->count),
		limit_text, COUNT(reaper->count), reaper->comm, reaper->pid);
	free(limit_text);
	finding_say(
		&words->evidence,
		P_("%s task is a zombie: a process that has ended, and counts until it is reaped.",
		   "%s tasks are zombies: processes that have ended, and count until they are "
		   "reaped.",
		   users->zombies),
		COUNT(users->zombies));
	finding_say(&words->remedy,
		    _("Make %s %d reap its children with waitpid; if it is a container's first "
		      "process, "
		      "run it under an init (docker run --init)."),
		    reaper->comm, reaper->pid);
}

/* Adds to the line, which must have been written, and gives the remedy. */
static void describe_use(struct finding_words *words, const struct limit_use *use)
{
	const struct limit *limit = &use->limit;
	const struct limit_users *users = &use->limit_users;
	char **evidence = &words->evidence;

	if (limit_counts_tasks(limit->kind))
		finding_say(evidence, _("Tasks in use: %s, of which this process's threads: %s."),
			    COUNT(limit->used), COUNT(use->threads));
	if (users->zombies && users->zombies >= limit->used / 4) {
		describe_zombies(words, users);
		return;
	}
	if (users->largest.count > use->threads && users->largest.pid != use->pid)
		finding_say(evidence, _("%s %d has the most threads: %s."), users->largest.comm,
			    users->largest.pid, COUNT(users->largest.count));
	else if (users->kind && !use->alive)
		finding_say(evidence, "%s",
			    _("The rest were other processes, or zombies that it had not reaped."));
	if (use->leaks)
		finding_say(&words->remedy, "%s",
			    _("Mend the leak; a higher limit only buys time."));
	say_and_free(&words->remedy, remedy_raise_limit(limit, use->pid));
}

static void advise_on_error(char **remedy, int error)
{
	if (error == EPERM || error == ENOSYS)
		finding_say(
			remedy, "%s",
			_("Allow clone and clone3 in its seccomp filter, or ask for no scheduling "
			  "policy that it may not set."));
	else if (error == EINVAL)
		finding_say(remedy, "%s",
			    _("Check the stack size, affinity and policy in its attributes."));
	else
		finding_say(remedy, "%s",
			    _("Try the call again: it fails for a moment while another thread "
			      "calls exec. If it keeps failing, check the stack size, "
			      "RLIMIT_MEMLOCK under mlockall, and "
			      "vm.overcommit_memory."));
}

void advice_failing(const void *data, struct finding_words *words)
{
	const struct failing_figures *figures = data;
	const struct limit *limit = &figures->use.limit;
	const char *error = figures->error ? finding_error_name(figures->error) : "-";
	uint64_t count = figures->count;

	finding_say(&words->evidence, _("The latest failure was %s."), error);
	if (!limit->kind) {
		headline(words, &figures->blame,
			 P_("%s creation failed (%s) with no limit reached",
			    "%s creations failed (%s) with no limit reached", count),
			 COUNT(count), error);
		advise_on_error(&words->remedy, figures->error);
		return;
	}

	char *use = remedy_describe_limit(limit);

	headline(words, &figures->blame,
		 P_("%s creation failed at %s", "%s creations failed at %s", count), COUNT(count),
		 use);
	free(use);
	if (limit->kind == LIMIT_ADDRESS_SPACE && figures->stack_size > 0)
		finding_say(&words->evidence, _("Its stack needed %s, and %s was left."),
			    BYTES(figures->stack_size), BYTES(MAX(limit->max - limit->used, 0)));
	describe_use(words, &figures->use);
}

void advice_near_limit(const void *data, struct finding_words *words)
{
	const struct near_limit_figures *figures = data;
	const struct limit *limit = &figures->use.limit;
	struct place place = place_of(&figures->blame);
	char *use = remedy_describe_limit(limit);

	if (limit->time_left_ns >= 0)
		finding_say(&words->text, _("%s in use, full in about %s"), use,
			    TIME(limit->time_left_ns));
	else
		finding_say(&words->text, _("%s in use"), use);
	free(use);
	finding_say(&words->evidence, _("Use is at %d%%; at the limit no thread can be created."),
		    limit_percent(limit));
	if (place.text[0])
		finding_say(&words->evidence, _("Most new threads are from %s."), place.text);
	describe_use(words, &figures->use);
}

static void describe_approach(struct finding_words *words, const struct leak_figures *figures)
{
	const struct limit *limit = &figures->limit;

	if (!limit->kind)
		return;

	char *use = remedy_describe_limit(limit);

	if (figures->refused)
		finding_say(&words->evidence, _("Creations already fail, at %s."), use);
	else if (limit->time_left_ns >= 0)
		finding_say(&words->evidence, _("It uses %s, and at this rate has about %s left."),
			    use, TIME(limit->time_left_ns));
	else
		finding_say(&words->evidence, _("It uses %s."), use);
	free(use);
}

static void describe_unjoined(struct finding_words *words, const struct leak_figures *figures)
{
	const struct leak *leak = &figures->leak;
	/* The level counts from when the process was first looked at. */
	int64_t count = MAX(leak->level, leak->rise.to.level);

	headline(words, &figures->blame, _("at least %s threads ended but were never joined"),
		 COUNT(count));
	if (leak->merged)
		finding_say(&words->evidence, "%s",
			    _("Each keeps its stack's memory, though it is no longer a thread."));
	else
		finding_say(&words->evidence, "%s",
			    _("Each keeps its stack, which takes two mappings, though it is no "
			      "longer a "
			      "thread."));
	describe_approach(words, figures);
	finding_say(&words->remedy, "%s",
		    _("Call pthread_join for each of these threads, or detach them with "
		      "pthread_detach."));
	describe_site(words, &figures->blame);
}

static void describe_abandoned(struct finding_words *words, const struct leak_figures *figures)
{
	const struct abandoned *abandoned = &figures->leak.abandoned;

	headline(words, &figures->blame,
		 _("%s threads named \"%s\" piled up over %s, and lie idle"),
		 COUNT(abandoned->count), abandoned->name,
		 TIME(abandoned->last_ns - abandoned->first_ns));
	finding_say(&words->evidence,
		    _("They were born one after another, the last %s ago, and each has slept since "
		      "soon "
		      "after its birth."),
		    TIME(figures->now_ns - MIN(abandoned->last_ns, figures->now_ns)));
	if (abandoned->own_pools)
		describe_many_pools(words);
	describe_approach(words, figures);
	advise(words, &figures->blame, REMEDY_RELEASE);
}

static void describe_rise(struct finding_words *words, const struct leak_figures *figures)
{
	const struct leak *leak = &figures->leak;
	const struct rise *rise = &leak->rise;

	headline(words, &figures->blame, _("threads pile up: %s more in %s"),
		 COUNT(rise->to.level - rise->from.level),
		 TIME(rise->to.time_ns - rise->from.time_ns));
	finding_say(&words->evidence,
		    leak->kind == LEAK_SLOW
			    ? _("The live threads of one site rose steadily from %s to %s.")
			    : _("Live threads rose steadily from %s to %s."),
		    COUNT(MAX(rise->from.level, 0)), COUNT(rise->to.level));
	describe_site(words, &figures->blame);
	describe_approach(words, figures);
	advise(words, &figures->blame, REMEDY_RELEASE);
}

void advice_leak(const void *data, struct finding_words *words)
{
	const struct leak_figures *figures = data;

	switch (figures->leak.kind) {
	case LEAK_THREADS:
	case LEAK_SLOW:
		describe_rise(words, figures);
		break;
	case LEAK_UNJOINED:
	case LEAK_OLD_UNJOINED:
		describe_unjoined(words, figures);
		break;
	case LEAK_OLD_THREADS:
		describe_abandoned(words, figures);
		break;
	case LEAK_NONE:
		assert(!"a leak has a kind");
	}
}

static void describe_slowness(struct finding_words *words, const struct slow_figures *figures,
			      enum finding_id id)
{
	const struct tally *recent = &figures->recent;
	double percent = 100.0 / (double)(recent->slow_cpu_ns + recent->slow_memory_ns +
					  recent->slow_lock_ns);

	headline(words, &figures->blame,
		 id == FINDING_SLOW_MEMORY
			 ? _("%s of %s creations took over 1 ms, mostly setting up memory")
		 : id == FINDING_SLOW_LOCK
			 ? _("%s of %s creations took over 1 ms, mostly waiting for a lock")
			 : _("%s of %s creations took over 1 ms, mostly waiting for a CPU"),
		 COUNT(recent->slow), COUNT(recent->timed));
	finding_say(&words->evidence,
		    _("Of their time, %.0f%% went to memory, %.0f%% to waiting for a lock and "
		      "%.0f%% to "
		      "waiting for a CPU."),
		    percent * (double)recent->slow_memory_ns,
		    percent * (double)recent->slow_lock_ns, percent * (double)recent->slow_cpu_ns);
	if (figures->median_ns >= 0)
		finding_say(&words->evidence, _("The median creation took %s, the slowest %s."),
			    TIME(figures->median_ns), TIME(figures->slowest_ns));
	if (figures->blame.stack_size > 0 && recent->new_stacks)
		finding_say(&words->evidence, _("Creations that mapped a new stack of %s: %s."),
			    BYTES(figures->blame.stack_size), COUNT(recent->new_stacks));
}

void advice_slow_memory(const void *data, struct finding_words *words)
{
	const struct slow_figures *figures = data;

	describe_slowness(words, figures, FINDING_SLOW_MEMORY);
	finding_say(&words->remedy, "%s",
		    _("The kernel fills in pages for each new stack, all of them under mlockall."));
	advise(words, &figures->blame,
	       figures->blame.stack_size > MODEST_STACK ? REMEDY_SMALL_STACK : REMEDY_POOL);
}

void advice_slow_lock(const void *data, struct finding_words *words)
{
	const struct slow_figures *figures = data;

	describe_slowness(words, figures, FINDING_SLOW_LOCK);
	finding_say(&words->remedy, "%s",
		    _("Mapping a stack waits for other threads' mmap, munmap and page faults, so "
		      "take creations off the busy path."));
	advise(words, &figures->blame, REMEDY_POOL);
}

/* The process is told to run fewer threads only if it uses more CPU than all the others do. */
static char *remedy_for_cpu(const struct slow_cpu_figures *figures)
{
	const struct cpu_users *users = &figures->users;
	bool is_known = cpu_users_are_known(users);
	size_t other = users->at[0].is_subject; /* the heaviest but for this process */

	if (is_known && users->at[0].is_subject && 2 * users->at[0].percent >= users->scope_percent)
		return xstrdup(
			_("More threads are ready than there are CPUs for them. Run fewer at once, "
			  "in a pool no larger than the number of cores, or raise the CPU quota."));
	if (is_known && other < users->count) {
		char *name = cpu_users_name(&users->at[other]);
		char *remedy =
			xasprintf(_("Limit or move %s, or lower its priority with renice."), name);

		free(name);
		return remedy;
	}
	if (figures->throttled)
		return xasprintf(_("Raise the CPU quota of %s, which has been throttled."),
				 figures->throttled);
	return xstrdup(_("Find what has the CPUs by running threadtop with no scope, and check the "
			 "process's affinity and priority."));
}

void advice_slow_cpu(const void *data, struct finding_words *words)
{
	const struct slow_cpu_figures *figures = data;

	describe_slowness(words, &figures->slow, FINDING_SLOW_CPU);
	say_and_free(&words->evidence, cpu_users_describe(&figures->users));
	words->remedy = remedy_for_cpu(figures);
}

void advice_churn(const void *data, struct finding_words *words)
{
	const struct churn_figures *figures = data;
	uint64_t count = figures->short_lived, span_ns = figures->span_ns;

	/* A rate by the minute says too much of a burst. */
	if (span_ns >= 10 * NS_PER_S)
		headline(words, &figures->blame, _("%s short-lived threads a minute"),
			 COUNT((double)count * 60 * NS_PER_S / (double)span_ns));
	else
		headline(words, &figures->blame, _("%s short-lived threads in %s"), COUNT(count),
			 TIME(span_ns));
	finding_say(&words->evidence,
		    _("Of %s threads that ended in %s, %s had lived under a second."),
		    COUNT(figures->exited), TIME(span_ns), COUNT(count));
	if (figures->median_life_ns >= 0)
		finding_say(&words->evidence, _("The median life was %s."),
			    TIME(figures->median_life_ns));
	if (figures->creating_ns >= 0)
		finding_say(&words->evidence, _("Creating threads took about %s in all."),
			    TIME(figures->creating_ns));
	describe_site(words, &figures->blame);
	advise(words, &figures->blame, REMEDY_POOL);
}

void advice_big_stacks(const void *data, struct finding_words *words)
{
	const struct big_stacks_figures *figures = data;
	int64_t each = figures->bytes / figures->stacks;
	int64_t smaller = MIN(each / 2, MODEST_STACK);
	int64_t max = figures->address_space_max;

	headline(words, &figures->blame,
		 P_("%s stack reserves %s", "%s stacks reserve %s", figures->stacks),
		 COUNT(figures->stacks), BYTES(figures->bytes));
	finding_say(&words->evidence, _("A stack takes %s of address space, used or not."),
		    BYTES(each));
	if (max > 0 && max != USAGE_UNLIMITED)
		finding_say(&words->evidence, _("RLIMIT_AS allows %s in all."), BYTES(max));
	finding_say(&words->remedy, _("Stacks of %s would free %s."), BYTES(smaller),
		    BYTES(figures->bytes - smaller * figures->stacks));
	advise(words, &figures->blame, REMEDY_SMALL_STACK);
}
