#include "format/dump.h"
#include "model/secrets.h"

static void put_id(struct json_writer *json, const char *key, pid_t id)
{
	json_put_count(json, key, id > 0 ? id : -1);
}

static void put_text(struct json_writer *json, const char *key, const char *text)
{
	json_put_string(json, key, text && *text ? text : NULL);
}

static void put_frame(struct json_writer *json, const char *const keys[3],
		      const struct frame *frame)
{
	json_put_string(json, keys[0], frame ? frame->name : NULL);
	json_put_place(json, keys[1], keys[2], frame);
}

static void put_stack(struct json_writer *json, const struct stack *stack,
		      const struct tree_settings *settings)
{
	frame_vec frames = { 0 };

	dump_frames(stack, settings, &frames);
	json_open(json, "stack", '[');
	for (size_t i = frames.count; i--;)
		json_put_string(json, NULL, frames.at[i]->name);
	json_close(json, ']');
	vec_free(&frames);
	put_frame(json, (const char *[]){ "caller", "file", "line" }, origin_caller(stack));
}

static void put_wait(struct json_writer *json, const struct wait *wait)
{
	if (wait->kind == WAIT_NONE) {
		json_put_string(json, "wait", NULL);
		return;
	}
	json_open(json, "wait", '{');
	json_put_string(json, "kind", wait_kind_name(wait->kind));
	put_text(json, "call", wait->call);
	put_text(json, "object", wait->object);
	put_id(json, "holder_pid", wait->holder_pid);
	put_id(json, "holder_tid", wait->holder_tid);
	if (*wait->holder_name)
		json_put_string(json, "holder_name", wait->holder_name);
	if (wait->probable)
		json_put_bool(json, "probable", true);
	if (wait->holder_gone)
		json_put_bool(json, "holder_gone", true);
	put_text(json, "peer", wait->peer);
	put_id(json, "peer_pid", wait->peer_count ? wait->peer_pids[0] : 0);
	if (wait->peer_count > 1)
		json_put_ids(json, "peer_pids", wait->peer_pids, wait->peer_count);
	json_close(json, '}');
}

static void put_thread(struct json_writer *json, const struct thread *thread,
		       const struct column_view *view)
{
	json_open(json, NULL, '{');
	json_put_count(json, "tid", thread->tid);
	json_put_string(json, "name", thread->name);
	json_put_string(json, "activity", activity_name(thread->activity));
	put_text(json, "state", (char[]){ thread->state, '\0' });
	json_put_age(json, "since_s", thread->since_ns, view->table->time_ns);
	json_put_real(json, "cpu_percent", thread->cpu_percent, 1);
	put_stack(json, thread->stack, &view->settings->tree);
	put_wait(json, &thread->wait);
	json_close(json, '}');
}

static void put_parked(struct json_writer *json, const struct parked_group *group,
		       const struct column_view *view)
{
	json_open(json, NULL, '{');
	json_put_count(json, "count", (int64_t)group->count);
	json_put_string(json, "name", group->name);
	json_put_string(json, "reason", group->reason);
	json_put_string(json, "activity", activity_name(group->activity));
	json_put_age(json, "since_s", group->since_ns, view->table->time_ns);
	put_stack(json, group->stack, &view->settings->tree);
	put_frame(json, (const char *[]){ "created_by", "created_file", "created_line" },
		  group->created_by ? &group->created_by->frames->at[0] : NULL);
	json_close(json, '}');
}

static void put_threads(struct json_writer *json, const struct process *process,
			const struct column_view *view)
{
	const struct thread_list *list = process->thread_list;
	char *command = secrets_mask(process->command_line);

	json_put_string(json, "command", command);
	free(command);
	if (list && list->not_kept)
		json_put_bool(json, "threads_kept", false);
	json_open(json, "notes", '[');
	for (size_t i = 0; list && i < list->notes.count; i++)
		json_put_string(json, NULL, list->notes.at[i]);
	json_close(json, ']');
	json_open(json, "thread_list", '[');
	for (size_t i = 0; list && i < list->threads.count; i++)
		put_thread(json, &list->threads.at[i], view);
	json_close(json, ']');
	if (!view->settings->tree.parked)
		return;
	json_open(json, "parked_list", '[');
	for (size_t i = 0; list && i < list->parked.count; i++)
		put_parked(json, &list->parked.at[i], view);
	json_close(json, ']');
}

void dump_write_json(FILE *out, const struct column_view *view)
{
	table_write_json_with(out, view, put_threads);
}
