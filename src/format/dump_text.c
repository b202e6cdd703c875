#include <string.h>

#include "format/dump.h"
#include "format/thread_groups.h"
#include "model/detector.h"
#include "model/frame_text.h"
#include "model/note.h"
#include "model/secrets.h"
#include "model/when.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	MOST_TIDS = 8, /* that are listed for one group */
	LONGEST_COMMAND = 400,
};

struct page {
	FILE *out;
	const struct column_view *view;
	const struct table *table;
	struct dump_style style;
};

/* Takes over `text`, which may hold anything that a target has chosen. */
static void put(const struct page *page, char *text)
{
	text_make_printable(text);
	fputs(text, page->out);
	free(text);
}

#define PUT(page, ...) put(page, xasprintf(__VA_ARGS__))

static void end_line(const struct page *page)
{
	fputc('\n', page->out);
}

static const char *times_sign(const struct page *page)
{
	return page->view->settings->ascii ? "x" : "×";
}

static struct units_text age(const struct page *page, uint64_t since_ns)
{
	uint64_t now = page->table->time_ns;

	return units_duration(since_ns ? (int64_t)(now - MIN(since_ns, now)) : -1);
}

static void write_activities(const struct page *page, const int64_t counts[ACTIVITY_COUNT])
{
	const char *separator = ": ";

	for (enum activity activity = ACTIVITY_CPU; activity < ACTIVITY_COUNT; activity++) {
		if (!counts[activity])
			continue;
		PUT(page, "%s%s %s", separator, units_grouped(counts[activity]).text,
		    activity_name(activity));
		separator = ", ";
	}
	if (counts[ACTIVITY_UNKNOWN])
		PUT(page, "%s%s %s", separator, units_grouped(counts[ACTIVITY_UNKNOWN]).text,
		    _("not read"));
}

static void write_thread_count(const struct page *page, int64_t count)
{
	PUT(page, P_("%s thread", "%s threads", count), units_grouped(count).text);
}

static void write_title(const struct page *page, const process_vec *rows)
{
	const struct table *table = page->table;
	int64_t counts[ACTIVITY_COUNT] = { 0 }, threads = 0;

	PUT(page, "threadtop dump  %s  %s", table->host ?: "-", when_spell(table->wall_ns).text);
	if (table->load >= 0)
		PUT(page, "  %s %.1f", _("load"), table->load);
	if (table->past)
		PUT(page, "  %s", _("(from history)"));
	end_line(page);
	vec_each(row, rows) {
		threads += MAX((*row)->threads, 0);
		for (int i = 0; (*row)->thread_list && i < ACTIVITY_COUNT; i++)
			counts[i] += (*row)->activities[i];
	}
	PUT(page, P_("%s process", "%s processes", rows->count), units_grouped(rows->count).text);
	PUT(page, ", ");
	write_thread_count(page, threads);
	write_activities(page, counts);
	end_line(page);
}

static void write_findings(const struct page *page, const process_vec *rows)
{
	size_t found = 0;

	for (enum finding_id id = 0; id < FINDING_COUNT; id++)
		vec_each(row, rows)
			found += table_write_findings(page->out, *row, id, page->style.text);
	if (found)
		return;

	char *checks = detectors_describe_checks(page->table, NULL);

	end_line(page);
	table_write_paragraph(page->out, checks, 0, page->style.text.width);
	free(checks);
}

static void write_process_name(const struct page *page, pid_t pid)
{
	const struct process *process = table_find_pid(page->table, pid);

	if (process)
		PUT(page, "%s %d", process->comm, pid);
	else
		PUT(page, _("process %d"), pid);
}

static void write_holder(const struct page *page, const struct process *process,
			 const struct wait *wait)
{
	bool is_named = wait->holder_tid || *wait->holder_name;
	pid_t pid = wait->holder_pid ?: process->pid;
	const struct process *owner = table_find_pid(page->table, pid);
	const struct thread *thread =
		owner ? thread_list_find(owner->thread_list, wait->holder_tid) : NULL;

	if (wait_activity(wait->kind) != ACTIVITY_LOCK)
		PUT(page, ", %s ", _("waiting for"));
	else
		PUT(page, ", %s ", wait->probable ? _("probably held by") : _("held by"));
	if (thread)
		PUT(page, "%s (%d)", thread->name, thread->tid);
	else if (*wait->holder_name)
		PUT(page, "%s", wait->holder_name);
	else if (wait->holder_tid)
		PUT(page, _("thread %d"), wait->holder_tid);
	if (is_named && pid != process->pid)
		PUT(page, " %s ", _("of"));
	if (!is_named || pid != process->pid)
		write_process_name(page, pid);
	if (wait->holder_gone)
		PUT(page, ", %s",
		    wait->forked_from ? _("which a fork left behind") : _("which has ended"));
}

static void write_wait(const struct page *page, const struct process *process,
		       const struct thread_group *group)
{
	const struct wait *wait = &group->threads.at[0]->wait;

	if (wait->kind == WAIT_NONE)
		return;
	PUT(page, "  %s",
	    wait->kind == WAIT_OTHER && wait->call ? wait->call : wait_kind_name(wait->kind));
	if (*wait->object && group->one_object)
		PUT(page, " %s", wait->object);
	if (*wait->peer && group->one_peer)
		PUT(page, " %s", wait->peer);
	for (unsigned int i = 0; group->one_peer && i < wait->peer_count; i++) {
		PUT(page, "%s", i ? ", " : " (");
		write_process_name(page, wait->peer_pids[i]);
		if (i + 1 == wait->peer_count)
			PUT(page, ")");
	}
	if (wait->holder_pid || wait->holder_tid || *wait->holder_name)
		write_holder(page, process, wait);
}

static void write_frame(const struct page *page, const struct frame *frame)
{
	put(page, frame_text(frame));
}

/* Innermost first, as debuggers print it, with a mark at the application's innermost call. */
static void write_stack(const struct page *page, const struct stack *stack, bool with_kernel)
{
	struct tree_settings settings = page->view->settings->tree;
	const struct frame *caller = origin_caller(stack);
	frame_vec frames = { 0 };

	settings.kernel |= with_kernel;
	dump_frames(stack, &settings, &frames);
	vec_each(frame, &frames) {
		PUT(page, "    %c ", *frame == caller ? '>' : ' ');
		if (*frame == caller)
			caller = NULL;
		write_frame(page, *frame);
		end_line(page);
	}
	vec_free(&frames);
}

/* Ends the line of a group. An idle one only names where it waits. */
static void write_place(const struct page *page, enum activity activity, const struct stack *stack,
			bool with_kernel)
{
	bool brief = activity == ACTIVITY_IDLE && !page->style.idle_stacks;
	const struct frame *caller = brief ? origin_caller(stack) : NULL;

	if (caller) {
		PUT(page, "  %s ", _("in"));
		write_frame(page, caller);
	}
	end_line(page);
	if (!brief)
		write_stack(page, stack, with_kernel);
}

static void write_group(const struct page *page, const struct process *process,
			const struct thread_group *group)
{
	const struct thread *first = group->threads.at[0];
	size_t count = group->threads.count;

	PUT(page, "  %s", group->name);
	if (count > 1)
		PUT(page, " %s%zu", times_sign(page), count);
	if (count == 1 || first->activity != ACTIVITY_IDLE || page->style.idle_stacks) {
		size_t listed = page->style.idle_stacks ? count : MIN(count, MOST_TIDS);

		for (size_t i = 0; i < listed; i++)
			PUT(page, "%s%d", i ? " " : " (", group->threads.at[i]->tid);
		PUT(page, "%s)", listed < count ? " ..." : "");
	}
	PUT(page, "  %s", activity_name(first->activity) ?: "-");
	if (group->oldest_ns && !activity_is_runnable(first->activity)) {
		struct units_text least = age(page, group->newest_ns);
		struct units_text most = age(page, group->oldest_ns);

		if (strcmp(least.text, most.text) != 0)
			PUT(page, " %s..%s", least.text, most.text);
		else
			PUT(page, " %s", most.text);
	}
	if (first->state == 'D')
		PUT(page, "  %s", _("state D"));
	write_wait(page, process, group);
	if (first->note)
		PUT(page, "  %s", first->note);
	write_place(page, first->activity, first->stack, first->state == 'D');
}

static void write_parked(const struct page *page, const struct parked_group *group)
{
	PUT(page, "  %s %s%s  %s", group->name ?: "-", times_sign(page),
	    units_grouped(group->count).text, activity_name(group->activity) ?: "-");
	if (group->since_ns)
		PUT(page, " %s", age(page, group->since_ns).text);
	if (group->reason)
		PUT(page, "  %s", group->reason);
	if (group->created_by) {
		PUT(page, ", %s ", _("created by"));
		write_frame(page, &group->created_by->frames->at[0]);
	}
	write_place(page, group->activity, group->stack, false);
}

static void write_heading(const struct page *page, const struct process *process)
{
	const char *details[] = { process->runtime, process->user, process->unit };
	char *command = secrets_mask(process->command_line);

	end_line(page);
	PUT(page, "%s %d  ", process->comm, process->pid);
	for (size_t i = 0; i < ARRAY_SIZE(details); i++)
		if (details[i])
			PUT(page, "%s  ", details[i]);
	if (process->alive)
		write_thread_count(page, MAX(process->threads, 0));
	else
		PUT(page, "%s", _("ended"));
	if (process->thread_list)
		write_activities(page, process->activities);
	end_line(page);
	if (command && *command) {
		int most = page->view->settings->full_command ? INT_MAX : LONGEST_COMMAND;

		PUT(page, "  $ %.*s%s", most, command, strlen(command) > (size_t)most ? "..." : "");
		end_line(page);
	}
	free(command);
	if (process->unreadable)
		fprintf(page->out, _("  Its stacks were not read: %s.\n"),
			process_unreadable_reason(process->unreadable));
}

static void write_process(const struct page *page, const struct process *process)
{
	const struct thread_list *list = process->thread_list;
	thread_group_vec groups = { 0 };

	write_heading(page, process);
	if (!list)
		return;
	if (list->not_kept)
		fprintf(page->out, "  %s\n", _("Its threads were not kept for that time."));
	vec_each(note, &list->notes) {
		PUT(page, "  %s", note_translated(*note));
		end_line(page);
	}
	thread_groups_find(process, &page->view->settings->tree, &groups);
	vec_each(group, &groups)
		write_group(page, process, *group);
	thread_groups_free(&groups);
	if (page->view->settings->tree.parked)
		vec_each(group, &list->parked)
			write_parked(page, group);
}

static bool is_blamed(const struct table *table, pid_t pid)
{
	vec_each(process, &table->processes)
		vec_each(finding, &(*process)->findings)
			vec_each(other, &finding->pids)
				if (*other == pid)
					return true;
	return false;
}

static bool is_worth_listing(const struct page *page, const struct process *process)
{
	const struct thread_list *list = process->thread_list;

	if (page->style.idle_processes || process->findings.count ||
	    is_blamed(page->table, process->pid))
		return true;
	if (!list)
		return process->alive && process->unreadable;
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (activity != ACTIVITY_IDLE && process->activities[activity])
			return true;
	return false;
}

/* Those with findings first, the gravest on top; then by their stuck threads. */
static int by_interest(const void *left, const void *right)
{
	const struct process *a = *(const struct process *const *)left;
	const struct process *b = *(const struct process *const *)right;
	int a_id = a->findings.count ? (int)a->findings.at[0].id : FINDING_COUNT;
	int b_id = b->findings.count ? (int)b->findings.at[0].id : FINDING_COUNT;

	if (a_id != b_id)
		return a_id - b_id;
	if (a->stuck.count != b->stuck.count)
		return a->stuck.count > b->stuck.count ? -1 : 1;
	return a->pid - b->pid;
}

void dump_write_text(FILE *out, const struct column_view *view, struct dump_style style)
{
	struct page page = { out, view, view->table, style };
	process_vec rows = { 0 };
	size_t omitted = 0;

	vec_each(process, &view->table->processes)
		if (((*process)->alive && !(*process)->own) || (*process)->findings.count)
			vec_push(&rows, *process);
	if (rows.count)
		qsort(rows.at, rows.count, sizeof(*rows.at), by_interest);
	write_title(&page, &rows);
	write_findings(&page, &rows);
	vec_each(row, &rows) {
		if (is_worth_listing(&page, *row))
			write_process(&page, *row);
		else
			omitted += (*row)->thread_list != NULL;
	}
	if (omitted)
		fprintf(out,
			P_("\n%zu idle process is left out; --all lists it.\n",
			   "\n%zu idle processes are left out; --all lists them.\n", omitted),
			omitted);
	vec_free(&rows);
}
