#include "monitor/details.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proc/cgroup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	/* A class path can take kilobytes, and the main class comes after it. */
	LONGEST_COMMAND = 16384,
	COMM_LENGTH = 15,
	NAMING_WORDS =
		3, /* a program's name is among them, also behind an interpreter and a flag */
};

struct details_of {
	bool wanted, asked;
};

struct details {
	const struct parts *parts;
	struct processes *processes;
	struct users *users;
	bool for_all, has_long_names, news;
};

struct details_job {
	struct job job;
	struct details *details;
	struct image_key image;
	bool with_program;

	char *words; /* each ends in a NUL */
	size_t length;
	char program[NAME_MAX + 1];
	struct cgroup_place place;
};

struct details *details_new(const struct parts *parts, struct processes *processes,
			    struct users *users)
{
	const struct scope *scope = &parts->options->scope;
	struct details *details = xcalloc(1, sizeof(*details));

	*details = (struct details){ .parts = parts,
				     .processes = processes,
				     .users = users,
				     .for_all = parts->options->all_details };
	for (size_t i = 0; i < scope->name_count; i++)
		details->has_long_names |= strlen(scope->names[i]) > COMM_LENGTH;
	return details;
}

void details_free(struct details *details)
{
	free(details);
}

static void read_details(struct job *job, UNUSED void *context)
{
	struct details_job *asked = (struct details_job *)job;
	char text[LONGEST_COMMAND], link[32];
	ssize_t length = file_read(text, sizeof(text), "/proc/%d/cmdline", asked->image.pid);

	while (length > 0 && !text[length - 1])
		length--;
	if (length > 0) {
		asked->words = xmemdup(text, length + 1);
		asked->length = length;
	}
	asked->place = cgroup_of(asked->image.pid);
	snprintf(link, sizeof(link), "/proc/%d/exe", asked->image.pid);
	length = asked->with_program ? readlink(link, text, sizeof(text) - 1) : 0;
	text[MAX(length, 0)] = '\0';
	text_copy(asked->program, sizeof(asked->program), text_basename(text));
}

/* The whole name of which the kernel has kept `comm`; NULL if the process does not show it. */
static const char *find_whole_name(const struct details_job *asked, const char *comm)
{
	const char *word = asked->words;

	for (int i = 0; word && i < NAMING_WORDS && word < asked->words + asked->length; i++) {
		if (text_starts_with(text_basename(word), comm))
			return text_basename(word);
		word += strlen(word) + 1;
	}
	return text_starts_with(asked->program, comm) ? asked->program : NULL;
}

/* Whether it is in scope only because its name starts like a long one that was asked for. */
static bool is_namesake(const struct scope *scope, const struct details_job *asked,
			const struct tracked *tracked)
{
	const char *comm = tracked->process.comm;
	const char *whole = strlen(comm) == COMM_LENGTH ? find_whole_name(asked, comm) : NULL;
	bool starts_alike = false;

	if (!whole || tracked->pinned || scope->cgroup || scope->children)
		return false;
	for (size_t i = 0; i < scope->name_count; i++) {
		if (!strcmp(scope->names[i], whole) || !strcmp(scope->names[i], comm))
			return false;
		starts_alike |= text_starts_with(scope->names[i], comm);
	}
	return starts_alike;
}

static void take_details(struct job *job, bool ran)
{
	struct details_job *asked = (struct details_job *)job;
	struct details *details = asked->details;
	struct tracked *tracked = processes_by_id(details->processes, asked->image.process_id);

	if (!tracked || tracked->execs != asked->image.execs)
		return;
	tracked->details->asked = ran;
	if (!ran)
		return;

	struct process *process = &tracked->process;

	if (is_namesake(&details->parts->options->scope, asked, tracked)) {
		tally_subtract(&details->parts->table->total, &process->total);
		processes_exclude(tracked);
	}
	if (asked->words) {
		for (size_t i = 0; i < asked->length; i++)
			if (!asked->words[i])
				asked->words[i] = ' ';
		free(process->command_line);
		process->command_line = xstrdup(asked->words);
	}
	if (asked->place.path) {
		process->cgroup = asked->place.path;
		process->unit = asked->place.unit;
	}
	process->user = users_name(details->users, process->usage.uid);
	details->news = true;
}

static void release_job(struct job *job)
{
	free(((struct details_job *)job)->words);
}

static void ask(struct details *details, struct tracked *tracked)
{
	static const struct job_ops ops = { read_details, take_details, release_job };

	if (!tracked->details)
		tracked->details = xcalloc(1, sizeof(*tracked->details));
	if (tracked->details->asked || tracked->exit_seen || !tracked->process.alive ||
	    tracked->process.unreadable == UNREADABLE_MMAP_LOCK)
		return;

	struct details_job job = { .job = { .ops = &ops, .subject = tracked->process.id },
				   .details = details,
				   .image = tracked_image(tracked),
				   .with_program = details->has_long_names };

	tracked->details->asked = true;
	jobs_post(details->parts->lookups, xmemdup(&job, sizeof(job)));
}

void details_want(struct details *details, struct tracked *tracked)
{
	if (!tracked) {
		details->for_all = true;
		details_update(details);
		return;
	}
	ask(details, tracked);
	tracked->details->wanted = true;
}

void details_update(struct details *details)
{
	vec_each(row, &details->parts->table->processes) {
		struct tracked *tracked = (struct tracked *)*row;

		if (!details->for_all && !details->has_long_names && !tracked->pinned &&
		    !(tracked->details && tracked->details->wanted) && !(*row)->findings.count &&
		    !(*row)->total.spawned)
			continue;
		ask(details, tracked);
		(*row)->user = users_name(details->users, (*row)->usage.uid);
	}
}

bool details_take_news(struct details *details)
{
	bool news = details->news;

	details->news = false;
	return news;
}

void details_outdate(struct tracked *tracked)
{
	if (tracked->details)
		tracked->details->asked = false;
	free(tracked->process.command_line);
	tracked->process.command_line = NULL;
}

void details_forget(struct tracked *tracked)
{
	free(tracked->details);
	tracked->details = NULL;
}
