#include "model/remedy.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/i18n.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

enum {
	HIGHEST_PID_MAX = 4194304,
};

struct dialect {
	enum frame_kind kind;
	const char *marks[4]; /* a word of the runtime's name, or the suffix of a source file */
	const char *remedies[REMEDY_TOPIC_COUNT];
};

/* The last is for all others. */
static const struct dialect dialects[] = {
	{ FRAME_JAVA,
	  { "JDK", "Java" },
	  { N_("Submit the work to one shared ExecutorService, such as "
	       "Executors.newFixedThreadPool(n), in place of a new Thread for each task."),
	    N_("Build that executor, Timer or client once and share it, or call shutdown(), "
	       "cancel() or close() on each when its work is done."),
	    N_("Start the JVM with a smaller -Xss, such as -Xss512k.") } },
	{ FRAME_DOTNET,
	  { ".NET" },
	  { N_("Queue the work on the thread pool with Task.Run, in place of a new Thread or a "
	       "LongRunning task for each item."),
	    N_("If these are pool threads, something blocks them: await in place of Wait() and "
	       "Result. Otherwise dispose of what starts them."),
	    N_("Pass maxStackSize to new Thread, or set DOTNET_DefaultStackSize=100000.") } },
	{ FRAME_PYTHON,
	  { "Python" },
	  { N_("Submit the work to one shared concurrent.futures.ThreadPoolExecutor, in place of "
	       "a new Thread for each task."),
	    N_("Make that pool or client once and share it, or close each when its work is done, "
	       "as a 'with' block does."),
	    N_("Call threading.stack_size(1024 * 1024) before starting threads.") } },
	{ FRAME_RUBY,
	  { "Ruby" },
	  { N_("Post the work to a Concurrent::FixedThreadPool, or to a few threads that read a "
	       "Queue, in place of Thread.new for each task."),
	    N_("Make that pool or client once and share it, or stop and join each thread when its "
	       "work is done."),
	    N_("Set RUBY_THREAD_MACHINE_STACK_SIZE=524288.") } },
	{ FRAME_NATIVE,
	  { ".go", "Go" },
	  { N_("A goroutine that ends while locked to its thread takes the thread with it: call "
	       "runtime.UnlockOSThread, or hand the work to a few lasting goroutines."),
	    N_("Each goroutine that blocks in a system call or in cgo holds a thread: give those "
	       "calls a timeout, and bound them with a semaphore."),
	    N_("With cgo the size follows RLIMIT_STACK: start the program under ulimit -s "
	       "1024.") } },
	{ FRAME_NATIVE,
	  { ".rs" },
	  { N_("Hand the work to a pool, such as rayon's or tokio's spawn_blocking, in place of "
	       "thread::spawn for each task."),
	    N_("Build that runtime or pool once and share it, or make each thread return by "
	       "closing its channel."),
	    N_("Use thread::Builder::stack_size, or set RUST_MIN_STACK=524288.") } },
	{ FRAME_NATIVE,
	  { ".cc", ".cpp", ".cxx", ".hpp" },
	  { N_("Post the work to a pool, such as boost::asio::thread_pool, in place of a "
	       "std::thread or std::async for each task."),
	    N_("Make each thread return when its work is done, or use a pool of fixed size."),
	    N_("std::thread takes the default size: call pthread_setattr_default_np, or start the "
	       "program under ulimit -s 1024.") } },
	{ FRAME_NATIVE,
	  { NULL },
	  { N_("Keep a pool of threads that take work from a queue, in place of pthread_create "
	       "for each task."),
	    N_("Make each thread return when its work is done, or use a pool of fixed size."),
	    N_("Call pthread_attr_setstacksize, or start the program under ulimit -s 1024.") } },
};

bool remedy_is_go_runtime(const struct frame *frame)
{
	return frame && frame->kind == FRAME_NATIVE && text_starts_with(frame->name, "runtime.");
}

static bool speaks(const struct dialect *dialect, const struct frame *caller, const char *runtime)
{
	if (caller && frame_kind_is_managed(caller->kind))
		return caller->kind == dialect->kind;
	for (size_t i = 0; i < ARRAY_SIZE(dialect->marks) && dialect->marks[i]; i++) {
		const char *mark = dialect->marks[i];

		if ((runtime && strstr(runtime, mark)) ||
		    (mark[0] == '.' && caller && caller->file &&
		     text_ends_with(caller->file, mark)))
			return true;
	}
	return false;
}

char *remedy_in_code(enum remedy_topic topic, const struct frame *caller, const char *runtime)
{
	const struct dialect *dialect = dialects;

	if (remedy_is_go_runtime(caller))
		runtime = "Go";
	while (dialect < dialects + ARRAY_SIZE(dialects) - 1 && !speaks(dialect, caller, runtime))
		dialect++;
	return xstrdup(_(dialect->remedies[topic]));
}

static bool is_unit(const char *owner)
{
	return owner[0] != '/' &&
	       (text_ends_with(owner, ".service") || text_ends_with(owner, ".scope") ||
		text_ends_with(owner, ".slice"));
}

static char *name_setting(const struct limit *limit)
{
	const char *owner = limit->owner;

	switch (limit->kind) {
	case LIMIT_CGROUP_PIDS:
		if (!owner)
			return xstrdup(_("pids.max of an outer cgroup"));
		return is_unit(owner) ? xasprintf(_("TasksMax of %s"), owner)
				      : xasprintf(_("pids.max of %s"), owner);
	case LIMIT_NPROC:
		return owner ? xasprintf(_("RLIMIT_NPROC of user %s"), owner)
			     : xstrdup("RLIMIT_NPROC");
	case LIMIT_THREADS_MAX:
		return xstrdup("kernel.threads-max");
	case LIMIT_PID_MAX:
		return xstrdup("kernel.pid_max");
	case LIMIT_MAP_COUNT:
		return xstrdup("vm.max_map_count");
	case LIMIT_RUNTIME_THREADS:
		return xstrdup(_("Go's own limit"));
	case LIMIT_ADDRESS_SPACE:
		return xstrdup("RLIMIT_AS");
	case LIMIT_NONE:
	case LIMIT_KIND_COUNT:
		break;
	}
	assert(!"only a known limit has a setting");
	abort();
}

char *remedy_describe_limit(const struct limit *limit)
{
	char *setting = name_setting(limit), *text;
	struct units_text used = units_grouped(limit->used), max = units_grouped(limit->max);

	if (limit->kind == LIMIT_ADDRESS_SPACE)
		text = xasprintf(_("%s of %s of address space (%s)"), units_bytes(limit->used).text,
				 units_bytes(limit->max).text, setting);
	else if (limit->kind == LIMIT_MAP_COUNT)
		text = xasprintf(_("%s of %s mappings (%s)"), used.text, max.text, setting);
	else if (limit->kind == LIMIT_RUNTIME_THREADS)
		text = xasprintf(_("%s of %s threads (%s)"), used.text, max.text, setting);
	else
		text = xasprintf(_("%s of %s tasks (%s)"), used.text, max.text, setting);
	free(setting);
	return text;
}

static char *raise_cgroup(const char *owner, long long wanted)
{
	if (owner && is_unit(owner))
		return xasprintf(_("Raise the limit: systemctl set-property %s TasksMax=%lld"),
				 owner, wanted);
	if (owner && text_starts_with(owner, "docker:"))
		return xasprintf(_("Raise the limit: docker update --pids-limit %lld %s"), wanted,
				 strchr(owner, ':') + 1);
	if (owner && owner[0] == '/' && owner[1])
		return xasprintf(_("Raise the limit: write %lld to pids.max of the cgroup %s."),
				 wanted, owner);
	return xasprintf(
		_("Raise the container's limit to %lld: --pids-limit for Docker and Podman, "
		  "podPidsLimit for Kubernetes."),
		wanted);
}

char *remedy_raise_limit(const struct limit *limit, pid_t pid)
{
	long long wanted = 2 * MIN(MAX(limit->max, MAX(limit->used, 1)), INT64_MAX / 2);

	switch (limit->kind) {
	case LIMIT_CGROUP_PIDS:
		return raise_cgroup(limit->owner, wanted);
	case LIMIT_NPROC:
		return xasprintf(_("Raise the limit: prlimit --pid %d --nproc=%lld (for good, "
				   "LimitNPROC= in its unit or nproc in limits.conf)."),
				 pid, wanted);
	case LIMIT_THREADS_MAX:
		return xasprintf(_("Raise the limit: sysctl kernel.threads-max=%lld"), wanted);
	case LIMIT_PID_MAX:
		return xasprintf(_("Raise the limit: sysctl kernel.pid_max=%lld"),
				 MIN(wanted, HIGHEST_PID_MAX));
	case LIMIT_MAP_COUNT:
		return xasprintf(_("Raise the limit: sysctl vm.max_map_count=%lld"), wanted);
	case LIMIT_RUNTIME_THREADS:
		return xasprintf(_("Go aborts at the limit; debug.SetMaxThreads(%lld) raises it."),
				 wanted);
	case LIMIT_ADDRESS_SPACE:
		return xasprintf(
			_("Raise the limit: prlimit --pid %d --as=%lld (for good, LimitAS= "
			  "in its unit or ulimit -v)."),
			pid, wanted);
	case LIMIT_NONE:
	case LIMIT_KIND_COUNT:
		break;
	}
	assert(!"only a known limit can be raised");
	abort();
}
