#include "ui/feed.h"

#include <string.h>

const struct table *feed_lock(struct feed *feed)
{
	return feed->frozen ? feed->frozen : monitor_lock(feed->monitor);
}

void feed_unlock(struct feed *feed)
{
	if (!feed->frozen)
		monitor_unlock(feed->monitor);
}

static void *duplicate(const void *data, size_t size)
{
	return data ? xmemdup(data, size) : NULL;
}

static char *duplicate_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static struct site *copy_site(const struct site *site)
{
	struct site *copy = duplicate(site, sizeof(*site));

	copy->latency = duplicate(site->latency, sizeof(*site->latency));
	copy->lifetime = duplicate(site->lifetime, sizeof(*site->lifetime));
	copy->window = NULL;
	copy->trend = NULL;
	return copy;
}

static struct finding copy_finding(const struct finding *finding)
{
	return (struct finding){ .id = finding->id,
				 .local = { duplicate_text(finding->local.text),
					    duplicate_text(finding->local.evidence),
					    duplicate_text(finding->local.remedy) } };
}

struct process *feed_copy_process(const struct process *process)
{
	struct process *copy = duplicate(process, sizeof(*process));

	copy->command_line = duplicate_text(process->command_line);
	copy->diagnosis = NULL;
	copy->durations = duplicate(process->durations, sizeof(*process->durations));
	if (copy->durations)
		copy->durations->window = NULL;
	memset(&copy->sites, 0, sizeof(copy->sites));
	vec_each(site, &process->sites)
		vec_push(&copy->sites, copy_site(*site));
	copy->findings = (finding_vec){ 0 };
	vec_each(finding, &process->findings)
		vec_push(&copy->findings, copy_finding(finding));
	return copy;
}

void feed_free_process(struct process *copy)
{
	if (!copy)
		return;
	process_release(copy);
	free(copy);
}

void feed_copy_figures(struct table *copy, const struct table *table)
{
	*copy = *table;
	memset(&copy->processes, 0, sizeof(copy->processes));
	memset(&copy->notices, 0, sizeof(copy->notices));
	vec_each(notice, &table->notices)
		vec_push(&copy->notices, *notice);
}

static struct table *copy_table(const struct table *table)
{
	struct table *copy = xmalloc(sizeof(*copy));

	feed_copy_figures(copy, table);
	vec_each(process, &table->processes)
		vec_push(&copy->processes, feed_copy_process(*process));
	return copy;
}

static void free_table(struct table *copy)
{
	if (!copy)
		return;
	vec_each(process, &copy->processes)
		feed_free_process(*process);
	vec_free(&copy->processes);
	vec_free(&copy->notices);
	free(copy);
}

void feed_freeze(struct feed *feed, bool on)
{
	free_table(feed->frozen);
	feed->frozen = NULL;
	if (!on)
		return;
	feed->frozen = copy_table(monitor_lock(feed->monitor));
	monitor_unlock(feed->monitor);
}
