#include "model/detectors/loops.h"

#include "model/pattern.h"

/* Functions that wait for events, and then call their handlers. */
static const char *const loop_names[] = {
	"aeProcessEvents",
	"aeMain", /* Redis */
	"ngx_process_events_and_timers",
	"event_base_loop",
	"ev_run",
	"uv_run",
	"node::SpinEventLoop*",
	"run_poll_loop", /* HAProxy */
	"io.netty.channel.*EventLoop.run",
	"io.netty.channel.SingleThreadIoEventLoop.run",
	NULL,
};

static bool is_loop(const struct frame *frame)
{
	if (frame->kind == FRAME_PYTHON)
		return pattern_fits("*_run_once", frame->name) &&
		       pattern_fits("*asyncio/base_events.py", frame->file);
	return pattern_any_fits(loop_names, frame->name);
}

/* A location that is renamed gets a new frame list, so the address of one is a safe key. */
static bool has_loop(struct hash *known, const struct frame_list *frames)
{
	static char yes, no;
	char *answer = hash_get(known, (uintptr_t)frames);

	if (!answer) {
		answer = &no;
		for (uint32_t i = 0; i < frames->count; i++)
			answer = is_loop(&frames->at[i]) ? &yes : answer;
		hash_put(known, (uintptr_t)frames, answer);
	}
	return answer == &yes;
}

struct loop loops_find(struct look *look, const struct stack *stack)
{
	for (uint32_t i = 0; stack && i < stack->depth; i++)
		if (has_loop(look->loop_frames, stack->at[i]->frames))
			return (struct loop){ true, i };
	return (struct loop){ 0 };
}

static bool is_fork(const struct frame *frame)
{
	return pattern_fits("*multiprocessing/popen_fork.py", frame->file) ||
	       pattern_any_fits(PATTERNS("Process._fork", "Process.fork", "Kernel#fork",
					 "rdbSaveBackground", "rewriteAppendOnlyFileBackground"),
				frame->name);
}

bool loops_were_inherited(struct look *look, const struct wait_node *node)
{
	const struct process *process = node->process, *parent = NULL;
	const struct stack *stack = node->thread->stack;
	struct loop loop = loops_find(look, stack);

	if (node->thread->tid != process->pid || !process->service ||
	    process->service == process->id)
		return false;
	/* The fork lies inside the loop or the request, where a server's own lies outside. */
	for (uint32_t i = 0; i < (loop.found ? loop.inside : stack->depth); i++) {
		const struct frame_list *frames = stack->at[i]->frames;

		if (category_is_request(frames))
			return false;
		if (is_fork(&frames->at[frames->count - 1]))
			return true;
	}
	if (loop.found && !stack_has_managed(stack))
		parent = table_find_pid(look->table, process->parent);

	const struct thread *main =
		parent ? thread_list_find(parent->thread_list, parent->pid) : NULL;

	return main && loops_find(look, main->stack).found;
}
