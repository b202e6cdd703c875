#include "model/advice.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/cpu_users.h"
#include "model/origin.h"
#include "model/remedy.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	MODEST_STACK = 1 << 20,
	NEARLY_ALL_PERCENT = 97,
};

struct draft {
	struct finding_words words;
	const struct process *process;
	const struct diagnosis *diagnosis;
	const struct table *table;
	const struct site *site; /* the one most to blame, or NULL */
	int percent;		 /* of the blame that is that site's */
	char place[384];	 /* "dispatch (worker_pool.cpp:142)", or empty */
};

/* Adds a sentence. */
static void PRINTF_LIKE(2, 3) say(char **paragraph, const char *format, ...)
{
	char sentence[1024], *before = *paragraph;
	va_list args;

	va_start(args, format);
	vsnprintf(sentence, sizeof(sentence), format, args);
	va_end(args);
	*paragraph = before ? xasprintf("%s %s", before, sentence) : xstrdup(sentence);
	free(before);
}

static void say_and_free(char **paragraph, char *sentence)
{
	say(paragraph, "%s", sentence);
	free(sentence);
}

#define COUNT(number) (units_grouped((uint64_t)(number)).text)
#define TIME(ns) (units_duration((int64_t)(ns)).text)
#define BYTES(bytes) (units_bytes(bytes).text)

typedef uint64_t site_weight_fn(const struct site *site);

static uint64_t by_failures(const struct site *site)
{
	return site->recent.failed;
}

static uint64_t by_short_lives(const struct site *site)
{
	return site->recent.short_lived;
}

static uint64_t by_slowness(const struct site *site)
{
	return site->recent.slow_cpu_ns + site->recent.slow_memory_ns + site->recent.slow_lock_ns;
}

/* A pool that was started earlier may have more threads than the site that is leaking now. */
static uint64_t by_growth(const struct site *site)
{
	return site->recent.spawned > site->recent.exited
		       ? site->recent.spawned - site->recent.exited
		       : 0;
}

static uint64_t by_alive(const struct site *site)
{
	return site->alive;
}

static uint64_t by_spawns(const struct site *site)
{
	return site->recent.spawned;
}

/* Not by who mapped new stacks: a site that joins does so whenever the other has taken its own. */
static uint64_t by_kept_stacks(const struct site *site)
{
	return site->total.exited - MIN(site->reused, site->total.exited);
}

static uint64_t by_stack_bytes(const struct site *site)
{
	return site->stack_size > 0 ? (site->alive + !!site->total.spawned) * site->stack_size : 0;
}

static void name_place(struct draft *draft)
{
	struct origin origin = origin_of(draft->site->start, draft->site->stack);
	const struct frame *frame = origin.caller ? origin.caller : origin.start;

	if (remedy_is_go_runtime(frame))
		text_copy(draft->place, sizeof(draft->place), _("the Go runtime"));
	else if (frame && frame->file && frame->line)
		snprintf(draft->place, sizeof(draft->place), "%.200s (%.150s:%u)", frame->name,
			 text_basename(frame->file), frame->line);
	else if (frame)
		text_copy(draft->place, sizeof(draft->place), frame->name);
}

/* Keeps a site that has been blamed already. */
static void blame(struct draft *draft, site_weight_fn *weight)
{
	uint64_t most = 0;
	double sum = 0;

	if (draft->site)
		return;
	vec_each(site, &draft->process->sites) {
		sum += (double)weight(*site);
		if (weight(*site) > most) {
			most = weight(*site);
			draft->site = *site;
		}
	}
	if (!draft->site)
		return;
	draft->percent = (int)(100 * (double)most / sum + 0.5);
	name_place(draft);
}

/* The one line, with the place where that is known. */
static void PRINTF_LIKE(2, 3) headline(struct draft *draft, const char *format, ...)
{
	char claim[512];
	va_list args;

	va_start(args, format);
	vsnprintf(claim, sizeof(claim), format, args);
	va_end(args);
	if (!draft->place[0])
		draft->words.text = xstrdup(claim);
	else if (draft->percent < NEARLY_ALL_PERCENT)
		/* TRANSLATORS: what is wrong, then a share, and a function with its file and line.
		 */
		draft->words.text =
			xasprintf(_("%s, %d%% from %s"), claim, draft->percent, draft->place);
	else
		/* TRANSLATORS: what is wrong, then a function with its file and line. */
		draft->words.text = xasprintf(_("%s, from %s"), claim, draft->place);
}

static bool builds_many_pools(const struct draft *draft)
{
	return draft->site && abandoned_name_has_many_pools(draft->site->thread_name);
}

/* Adds to the line, which must have been written. */
static void describe_many_pools(struct draft *draft)
{
	char *before = draft->words.text;

	draft->words.text = xasprintf(_("%s; new executors keep being built"), before);
	free(before);
	say(&draft->words.evidence, "%s",
	    _("The executor's number in their names keeps changing. A pool starts its threads when "
	      "work is submitted, so look for where it is built."));
}

static void describe_site(struct draft *draft)
{
	const struct site *site = draft->site;
	struct origin origin = site ? origin_of(site->start, site->stack) : (struct origin){ 0 };

	if (origin.start && origin.start != origin.caller)
		say(&draft->words.evidence, _("The threads start in %s."), origin.start->name);
	if (site && site->thread_name && strcmp(site->thread_name, draft->process->comm) != 0)
		say(&draft->words.evidence, _("They are named \"%s\"."), site->thread_name);
	if (builds_many_pools(draft))
		describe_many_pools(draft);
}

static void advise(struct draft *draft, enum remedy_topic topic)
{
	if (topic == REMEDY_POOL && builds_many_pools(draft))
		topic = REMEDY_RELEASE;
	say_and_free(&draft->words.remedy, remedy_in_code(topic, draft->process, draft->site));
}

static const struct crowd *crowd_at(const struct draft *draft, const struct limit *limit)
{
	return limit->kind && draft->diagnosis->crowd.kind == limit->kind ? &draft->diagnosis->crowd
									  : NULL;
}

static bool is_held_by_zombies(const struct crowd *crowd, const struct limit *limit)
{
	return crowd && crowd->zombies && crowd->zombies >= limit->used / 4;
}

static void describe_zombies(struct draft *draft, const struct crowd *crowd)
{
	const struct holder *reaper = &crowd->reaper;
	char *limit_text = draft->words.text;

	draft->words.text = xasprintf(
		P_("%s; %s is a zombie of %s %d", "%s; %s are zombies of %s %d", reaper->count),
		limit_text, COUNT(reaper->count), reaper->comm, reaper->pid);
	free(limit_text);
	say(&draft->words.evidence,
	    P_("%s task is a zombie: a process that has ended, and counts until it is reaped.",
	       "%s tasks are zombies: processes that have ended, and count until they are reaped.",
	       crowd->zombies),
	    COUNT(crowd->zombies));
	say(&draft->words.remedy,
	    _("Make %s %d reap its children with waitpid; if it is a container's first process, "
	      "run it under an init (docker run --init)."),
	    reaper->comm, reaper->pid);
}

/* Adds to the line, which must have been written, and gives the remedy. */
static void describe_use(struct draft *draft, const struct limit *limit, int64_t threads)
{
	const struct crowd *crowd = crowd_at(draft, limit);
	char **evidence = &draft->words.evidence;

	if (limit_counts_tasks(limit->kind))
		say(evidence, _("Tasks in use: %s, of which this process's threads: %s."),
		    COUNT(limit->used), COUNT(threads));
	if (is_held_by_zombies(crowd, limit)) {
		describe_zombies(draft, crowd);
		return;
	}
	if (crowd && crowd->largest.count > threads && crowd->largest.pid != draft->process->pid)
		say(evidence, _("%s %d has the most threads: %s."), crowd->largest.comm,
		    crowd->largest.pid, COUNT(crowd->largest.count));
	else if (crowd && !draft->process->alive)
		say(evidence, "%s",
		    _("The rest were other processes, or zombies that it had not reaped."));
	if (draft->diagnosis->leak.kind)
		say(&draft->words.remedy, "%s", _("Mend the leak; a higher limit only buys time."));
	say_and_free(&draft->words.remedy, remedy_raise_limit(limit, draft->process->pid));
}

static void write_unexplained_failure(struct draft *draft, int error)
{
	char **remedy = &draft->words.remedy;

	if (error == EPERM || error == ENOSYS)
		say(remedy, "%s",
		    _("Allow clone and clone3 in its seccomp filter, or ask for no scheduling "
		      "policy that it may not set."));
	else if (error == EINVAL)
		say(remedy, "%s",
		    _("Check the stack size, affinity and policy in its attributes."));
	else
		say(remedy, "%s",
		    _("Try the call again: it fails for a moment while another thread calls exec. "
		      "If "
		      "it keeps failing, check the stack size, RLIMIT_MEMLOCK under mlockall, and "
		      "vm.overcommit_memory."));
}

static void write_failing(struct draft *draft)
{
	const struct process *process = draft->process;
	const struct failure *failure = &process->failure;
	const struct limit *limit = &draft->diagnosis->refused;
	const char *error = failure->error ? finding_error_name(failure->error) : "-";
	uint64_t count = process->recent.failed;

	blame(draft, by_failures);
	say(&draft->words.evidence, _("The latest failure was %s."), error);
	if (!limit->kind) {
		headline(draft,
			 P_("%s creation failed (%s) with no limit reached",
			    "%s creations failed (%s) with no limit reached", count),
			 COUNT(count), error);
		write_unexplained_failure(draft, failure->error);
		return;
	}

	char *use = remedy_describe_limit(limit);

	headline(draft, P_("%s creation failed at %s", "%s creations failed at %s", count),
		 COUNT(count), use);
	free(use);
	if (limit->kind == LIMIT_ADDRESS_SPACE && failure->stack_size > 0)
		say(&draft->words.evidence, _("Its stack needed %s, and %s was left."),
		    BYTES(failure->stack_size), BYTES(MAX(limit->max - limit->used, 0)));
	describe_use(draft, limit, failure->usage.threads);
}

static void write_near_limit(struct draft *draft)
{
	const struct limit *limit = &draft->process->limit;
	char *use = remedy_describe_limit(limit);

	if (limit->time_left_ns >= 0)
		say(&draft->words.text, _("%s in use, full in about %s"), use,
		    TIME(limit->time_left_ns));
	else
		say(&draft->words.text, _("%s in use"), use);
	free(use);
	say(&draft->words.evidence, _("Use is at %d%%; at the limit no thread can be created."),
	    limit_percent(limit));
	blame(draft, by_growth);
	if (draft->place[0])
		say(&draft->words.evidence, _("Most new threads are from %s."), draft->place);
	describe_use(draft, limit, MAX(draft->diagnosis->last_usage.threads, 1));
}

static void describe_approach(struct draft *draft)
{
	const struct process *process = draft->process;
	const struct diagnosis *diagnosis = draft->diagnosis;
	bool refused = process->recent.failed && diagnosis->refused.kind;
	const struct limit *limit = refused			 ? &diagnosis->refused
				    : diagnosis->leak.ahead.kind ? &diagnosis->leak.ahead
								 : &process->limit;

	if (!limit->kind)
		return;

	char *use = remedy_describe_limit(limit);

	if (refused)
		say(&draft->words.evidence, _("Creations already fail, at %s."), use);
	else if (limit == &diagnosis->leak.ahead && process->alive)
		say(&draft->words.evidence, _("It uses %s, and at this rate has about %s left."),
		    use, TIME(limit->time_left_ns));
	else
		say(&draft->words.evidence, _("It uses %s."), use);
	free(use);
}

static void write_unjoined(struct draft *draft, const struct leak *leak)
{
	/* The level counts from when the process was first looked at. */
	int64_t count = MAX(leak->level, leak->rise.to.level);

	/* Of stacks that were left before we came, no site is known. */
	if (leak->kind == LEAK_UNJOINED)
		blame(draft, by_kept_stacks);
	headline(draft, _("at least %s threads ended but were never joined"), COUNT(count));
	if (leak->merged)
		say(&draft->words.evidence, "%s",
		    _("Each keeps its stack's memory, though it is no longer a thread."));
	else
		say(&draft->words.evidence, "%s",
		    _("Each keeps its stack, which takes two mappings, though it is no longer a "
		      "thread."));
	if (!leak->merged || leak->ahead.kind || draft->process->recent.failed)
		describe_approach(draft);
	say(&draft->words.remedy, "%s",
	    _("Call pthread_join for each of these threads, or detach them with pthread_detach."));
}

static void write_abandoned(struct draft *draft, const struct abandoned *abandoned)
{
	headline(draft, _("%s threads named \"%s\" piled up over %s, and lie idle"),
		 COUNT(abandoned->count), abandoned->name,
		 TIME(abandoned->last_ns - abandoned->first_ns));
	say(&draft->words.evidence,
	    _("They were born one after another, the last %s ago, and each has slept since soon "
	      "after its birth."),
	    TIME(draft->table->time_ns - MIN(abandoned->last_ns, draft->table->time_ns)));
	if (abandoned->own_pools)
		describe_many_pools(draft);
	describe_approach(draft);
	advise(draft, REMEDY_RELEASE);
}

static void write_leak(struct draft *draft)
{
	const struct leak *leak = &draft->diagnosis->leak;
	const struct rise *rise = &leak->rise;

	if (leak->kind == LEAK_OLD_THREADS) {
		write_abandoned(draft, &leak->abandoned);
		return;
	}
	if (leak->kind == LEAK_UNJOINED || leak->kind == LEAK_OLD_UNJOINED) {
		write_unjoined(draft, leak);
		describe_site(draft);
		return;
	}
	blame(draft, by_growth);
	blame(draft, by_alive);
	blame(draft, by_spawns);
	headline(draft, _("threads pile up: %s more in %s"),
		 COUNT(rise->to.level - rise->from.level),
		 TIME(rise->to.time_ns - rise->from.time_ns));
	say(&draft->words.evidence,
	    leak->kind == LEAK_SLOW ? _("The live threads of one site rose steadily from %s to %s.")
				    : _("Live threads rose steadily from %s to %s."),
	    COUNT(MAX(rise->from.level, 0)), COUNT(rise->to.level));
	describe_site(draft);
	describe_approach(draft);
	advise(draft, REMEDY_RELEASE);
}

static void slow_headline(struct draft *draft, enum finding_id id)
{
	const struct tally *recent = &draft->process->recent;

	blame(draft, by_slowness);
	headline(draft,
		 id == FINDING_SLOW_MEMORY
			 ? _("%s of %s creations took over 1 ms, mostly setting up memory")
		 : id == FINDING_SLOW_LOCK
			 ? _("%s of %s creations took over 1 ms, mostly waiting for a lock")
			 : _("%s of %s creations took over 1 ms, mostly waiting for a CPU"),
		 COUNT(recent->slow), COUNT(recent->timed));
}

static void write_slowness(struct draft *draft, enum finding_id id, const char *remedy)
{
	const struct process *process = draft->process;
	const struct tally *recent = &process->recent;
	double percent = 100.0 / (double)(recent->slow_cpu_ns + recent->slow_memory_ns +
					  recent->slow_lock_ns);

	slow_headline(draft, id);
	say(&draft->words.evidence,
	    _("Of their time, %.0f%% went to memory, %.0f%% to waiting for a lock and %.0f%% to "
	      "waiting for a CPU."),
	    percent * (double)recent->slow_memory_ns, percent * (double)recent->slow_lock_ns,
	    percent * (double)recent->slow_cpu_ns);
	if (process->durations && process->durations->latency.count)
		say(&draft->words.evidence, _("The median creation took %s, the slowest %s."),
		    TIME(histogram_percentile(&process->durations->latency, 0.5)),
		    TIME(process->durations->latency.max_ns));
	if (draft->site && draft->site->stack_size > 0 && recent->new_stacks)
		say(&draft->words.evidence, _("Creations that mapped a new stack of %s: %s."),
		    BYTES(draft->site->stack_size), COUNT(recent->new_stacks));
	say(&draft->words.remedy, "%s", remedy);
}

static void write_slow_memory(struct draft *draft)
{
	write_slowness(
		draft, FINDING_SLOW_MEMORY,
		_("The kernel fills in pages for each new stack, all of them under mlockall."));
	advise(draft, draft->site && draft->site->stack_size > MODEST_STACK ? REMEDY_SMALL_STACK
									    : REMEDY_POOL);
}

static void write_slow_lock(struct draft *draft)
{
	write_slowness(
		draft, FINDING_SLOW_LOCK,
		_("Mapping a stack waits for other threads' mmap, munmap and page faults, so "
		  "take creations off the busy path."));
	advise(draft, REMEDY_POOL);
}

/* The process is told to run fewer threads only if it is the one that has the CPUs. */
static char *remedy_for_cpu(const struct process *process, const struct cpu_users *users)
{
	bool is_known = cpu_users_are_known(users) && users->count;

	if (is_known && !users->at[0].is_subject) {
		char *name = cpu_users_name(&users->at[0]);
		char *remedy =
			xasprintf(_("Limit or move %s, or lower its priority with renice."), name);

		free(name);
		return remedy;
	}
	if (is_known)
		return xstrdup(
			_("More threads are ready than there are CPUs for them. Run fewer at once, "
			  "in "
			  "a pool no larger than the number of cores, or raise the CPU quota."));
	if (process->quota.owner && process->quota.throttled_periods)
		return xasprintf(_("Raise the CPU quota of %s, which has been throttled."),
				 process->quota.owner);
	return xstrdup(_("Find what has the CPUs by running threadtop with no scope, and check the "
			 "process's affinity and priority."));
}

static void write_slow_cpu(struct draft *draft)
{
	struct cpu_users users = cpu_users_of(draft->table, draft->process);
	char *remedy = remedy_for_cpu(draft->process, &users);

	write_slowness(draft, FINDING_SLOW_CPU, remedy);
	free(remedy);
	say_and_free(&draft->words.evidence, cpu_users_describe(&users));
}

static void write_churn(struct draft *draft)
{
	const struct process *process = draft->process;
	const struct durations *durations = process->durations;
	uint64_t count = process->recent.short_lived, span_ns = process->recent_ns;

	blame(draft, by_short_lives);
	/* A rate by the minute says too much of a burst. */
	if (span_ns >= 10 * NS_PER_S)
		headline(draft, _("%s short-lived threads a minute"),
			 COUNT((double)count * 60 * NS_PER_S / (double)span_ns));
	else
		headline(draft, _("%s short-lived threads in %s"), COUNT(count), TIME(span_ns));
	say(&draft->words.evidence,
	    _("Of %s threads that ended in %s, %s had lived under a second."),
	    COUNT(process->recent.exited), TIME(span_ns), COUNT(count));
	if (durations && durations->lifetime.count)
		say(&draft->words.evidence, _("The median life was %s."),
		    TIME(histogram_percentile(&durations->lifetime, 0.5)));
	if (durations && durations->latency.count)
		say(&draft->words.evidence, _("Creating threads took about %s in all."),
		    TIME(durations->latency.sum_ns));
	describe_site(draft);
	advise(draft, REMEDY_POOL);
}

static void write_big_stacks(struct draft *draft)
{
	const struct diagnosis *diagnosis = draft->diagnosis;
	int64_t each = diagnosis->stack_bytes / diagnosis->stacks;
	int64_t smaller = MIN(each / 2, MODEST_STACK);
	int64_t max = diagnosis->last_usage.address_space_max;

	if (!diagnosis->survey.count)
		blame(draft, by_stack_bytes);
	headline(draft, P_("%s stack reserves %s", "%s stacks reserve %s", diagnosis->stacks),
		 COUNT(diagnosis->stacks), BYTES(diagnosis->stack_bytes));
	say(&draft->words.evidence, _("A stack takes %s of address space, used or not."),
	    BYTES(each));
	if (max > 0 && max != USAGE_UNLIMITED)
		say(&draft->words.evidence, _("RLIMIT_AS allows %s in all."), BYTES(max));
	say(&draft->words.remedy, _("Stacks of %s would free %s."), BYTES(smaller),
	    BYTES(diagnosis->stack_bytes - smaller * diagnosis->stacks));
	advise(draft, REMEDY_SMALL_STACK);
}

static struct finding_words write_words(enum finding_id id, const struct process *process,
					const struct circumstances *circumstances)
{
	static void (*const writers[FINDING_COUNT])(struct draft * draft) = {
		[FINDING_FAILING] = write_failing,     [FINDING_NEAR_LIMIT] = write_near_limit,
		[FINDING_LEAK] = write_leak,	       [FINDING_SLOW_MEMORY] = write_slow_memory,
		[FINDING_SLOW_LOCK] = write_slow_lock, [FINDING_SLOW_CPU] = write_slow_cpu,
		[FINDING_CHURN] = write_churn,	       [FINDING_BIG_STACKS] = write_big_stacks,
	};
	struct draft draft = { .process = process,
			       .diagnosis = process->diagnosis,
			       .table = circumstances->table };

	writers[id](&draft);
	return draft.words;
}

/* Durations are spelled with the micro sign only where the terminal has one. */
static void drop_micro_signs(char *text)
{
	for (char *sign; (sign = strstr(text, "µs")); text = sign) {
		*sign = 'u';
		memmove(sign + 1, sign + strlen("µ"), strlen(sign + strlen("µ")) + 1);
	}
}

struct finding advice_write(enum finding_id id, const struct process *process,
			    const struct circumstances *circumstances)
{
	struct finding finding = { .id = id, .local = write_words(id, process, circumstances) };
	locale_t locale = i18n_suspend();

	finding.english = write_words(id, process, circumstances);
	i18n_resume(locale);
	drop_micro_signs(finding.english.evidence);
	drop_micro_signs(finding.english.text);
	return finding;
}
