#include "monitor/notices.h"

#include <errno.h>
#include <string.h>

#include "monitor/processes.h"
#include "util/i18n.h"
#include "util/intern.h"

static void add(struct table *table, const char *line)
{
	if (line)
		vec_push(&table->notices, intern(line));
}

static void add_for_empty_scope(struct table *table, const struct scope *scope)
{
	struct error line;

	if (!scope->name_count || !table->refreshes || table->processes.count)
		return;
	error_set(&line,
		  _("no process is named %s yet: -C takes the name that ps -eo comm shows, in "
		    "the same letter case"),
		  scope->names[0]);
	add(table, line.text);
}

static bool has_forbidden(const struct table *table)
{
	vec_each(row, &table->processes)
		if (((struct tracked *)*row)->forbidden)
			return true;
	return false;
}

static void add_for_lack_of_bpf(const struct parts *parts)
{
	if (!parts->why_no_bpf)
		return;
	add(parts->table, parts->why_no_bpf);
	if (!parts->options->counting)
		add(parts->table, _("without BPF, kernel frames are missing"));
	else if (parts->probe->exact)
		add(parts->table, _("without BPF, latency, failures and sites are unknown"));
	else
		add(parts->table, _("without BPF or perf, only net growth is seen"));
	if (parts->options->stacks && has_forbidden(parts->table))
		add(parts->table,
		    _("the stacks and waits of other users' processes cannot be read"));
}

static uint64_t fingerprint(const struct table *table)
{
	uint64_t sum = table->sight << 2 | table->probes_planted << 1 | table->probes_shared;

	vec_each(notice, &table->notices)
		sum = hash_mix(sum, (uintptr_t)*notice);
	return sum;
}

bool notices_update(const struct parts *parts, const struct troubles *troubles,
		    const struct planter_status *planter)
{
	struct table *table = parts->table;
	uint64_t before = fingerprint(table);
	struct error line;

	table->sight = !parts->probe->exact ? SIGHT_PROC
		       : planter->timing    ? SIGHT_LATENCY
					    : SIGHT_COUNTS;
	table->probes_planted = planter->planted;
	table->probes_shared = planter->planted && scope_shares_probes(&parts->options->scope);

	table->notices.count = 0;
	add_for_lack_of_bpf(parts);
	add(table, planter->notice);
	add(table, troubles->sampler_failure);
	if (troubles->threadless)
		add(table, _("threadtop could not create a thread of its own, so keys may lag "
			     "while it looks up names"));
	if (troubles->short_of_descriptors)
		add(table, _("few file descriptors are left, so names, stacks and "
			     "limits may be missing: raise the limit with ulimit -n"));
	if (troubles->listing_error) {
		errno = troubles->listing_error;
		error_set_errno(&line,
				_("rows may be out of date, since processes could not be listed"));
		add(table, line.text);
	}
	if (jobs_have_given_up(parts->lookups) || jobs_have_given_up(parts->reads))
		add(table,
		    _("so many reads have blocked that no more are tried, so stacks and names "
		      "are missing: look for a mount that does not answer"));
	add_for_empty_scope(table, &parts->options->scope);
	return fingerprint(table) != before;
}
