#include "model/detectors/facts.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/origin.h"
#include "util/text.h"

struct process_facts facts_of_process(const struct process *process)
{
	struct process_facts facts = { 0 };

	if (process) {
		facts.pid = process->pid;
		text_copy(facts.comm, sizeof(facts.comm), process->comm);
	}
	return facts;
}

struct thread_facts facts_of_thread(const struct look *look, const struct wait_node *node)
{
	const struct thread *thread = node->thread;
	struct thread_facts facts = {
		.process = facts_of_process(node->process),
		.tid = thread->tid,
		.alone = node->process->thread_list->threads.count == 1,
		.state = thread->state,
		.activity = thread->activity,
		.kind = thread->wait.kind,
		.call = thread->wait.call,
		.other = facts_of_process(node->other),
		.waited_ns = look_age(look, thread->since_ns),
		.caller = origin_nearest(thread->stack),
		.callee = origin_callee(thread->stack),
	};
	const struct wait *wait = &thread->wait;
	pid_t other = wait->holder_pid ?: wait->peer_count == 1 ? wait->peer_pids[0] : 0;

	/* One that is out of scope has no row to give its name. */
	if (!node->other && other != node->process->pid && !wait->holder_gone)
		facts.other.pid = other;
	text_copy(facts.name, sizeof(facts.name), thread->name);
	text_copy(facts.object, sizeof(facts.object), wait->object);
	text_copy(facts.peer, sizeof(facts.peer), wait->peer);
	return facts;
}

struct thread_facts facts_of_parked(const struct look *look, const struct process *process,
				    const struct parked_group *group)
{
	struct thread_facts facts = {
		.process = facts_of_process(process),
		.state = 'S',
		.activity = group->activity,
		.kind = group->kind,
		.waited_ns = look_age(look, group->since_ns),
		.caller = origin_nearest(group->stack),
		.callee = origin_callee(group->stack),
	};

	text_copy(facts.name, sizeof(facts.name), group->name);
	return facts;
}

struct phrase phrase_of(const char *format, ...)
{
	struct phrase phrase;
	va_list args;

	va_start(args, format);
	vsnprintf(phrase.text, sizeof(phrase.text), format, args);
	va_end(args);
	return phrase;
}

struct phrase phrase_process(const struct process_facts *process)
{
	return process->comm[0] ? phrase_of("%s %d", process->comm, process->pid)
				: phrase_of(_("process %d"), process->pid);
}

/* What follows the last separator but one. */
static const char *last_two_parts(const char *name, const char *separator)
{
	const char *before = name, *last = name;

	for (const char *next; (next = strstr(last, separator));) {
		before = last;
		last = next + strlen(separator);
	}
	return before;
}

struct phrase phrase_function(const struct frame *frame)
{
	const char *name = frame->name;

	if (frame->kind == FRAME_JAVA || frame->kind == FRAME_DOTNET)
		name = last_two_parts(name, ".");
	else if (frame->file && text_ends_with(frame->file, ".go"))
		name = text_basename(name);
	else if (!strpbrk(name, "<("))
		name = last_two_parts(name, "::");
	return phrase_of("%.80s", name);
}

struct phrase phrase_in_line(const struct frame *frame)
{
	if (!frame)
		return (struct phrase){ "" };
	/* TRANSLATORS: these follow what a thread does, so keep the leading space. */
	return frame->line && origin_standing(frame) != STANDING_RUNTIME
		       ? phrase_of(_(" in %s:%u"), phrase_function(frame).text, frame->line)
		       : phrase_of(_(" in %s"), phrase_function(frame).text);
}

struct phrase phrase_in_place(const struct frame *frame)
{
	if (!frame)
		return (struct phrase){ "" };
	if (!frame->file || !frame->line)
		return phrase_of(_(" in %s"), frame->name);
	return phrase_of(_(" in %.200s (%.150s:%u)"), frame->name, text_basename(frame->file),
			 frame->line);
}

struct phrase phrase_thread(const struct thread_facts *facts, bool brief)
{
	if (facts->alone || (brief && facts->tid == facts->process.pid))
		return phrase_process(&facts->process);
	if (!facts->tid)
		return brief ? phrase_of("%s", facts->name) : phrase_of(_("One %s"), facts->name);
	if (!brief)
		return phrase_of(_("Thread \"%s\" (%d)"), facts->name, facts->tid);
	return strcmp(facts->name, facts->process.comm) ? phrase_of("%s", facts->name)
							: phrase_of(_("thread %d"), facts->tid);
}

/* What each kind of wait is for. Those with a second form can name a file or a peer. */
static const struct {
	const char *plain, *named;
} awaited[WAIT_KIND_COUNT] = {
	[WAIT_MUTEX] = { N_("a mutex"), NULL },
	[WAIT_RWLOCK] = { N_("a read-write lock"), NULL },
	[WAIT_MONITOR] = { N_("a monitor"), NULL },
	[WAIT_LOCK] = { N_("a lock"), NULL },
	[WAIT_GIL] = { N_("the GIL"), NULL },
	[WAIT_GVL] = { N_("the GVL"), NULL },
	[WAIT_FILE_LOCK] = { N_("a file lock"), N_("the lock on %s") },
	[WAIT_FUTEX] = { N_("a futex"), NULL },
	[WAIT_JOIN] = { N_("a thread to end"), NULL },
	[WAIT_CHILD] = { N_("a child to end"), NULL },
	[WAIT_CONDITION] = { N_("a condition"), NULL },
	[WAIT_SEMAPHORE] = { N_("a semaphore"), NULL },
	[WAIT_POOL] = { N_("a pool"), NULL },
	[WAIT_FUTURE] = { N_("a future"), NULL },
	[WAIT_CHANNEL] = { N_("a channel"), NULL },
	[WAIT_SLEEP] = { N_("a sleep to end"), NULL },
	[WAIT_FILE] = { N_("the disk"), N_("the file %s") },
	[WAIT_PIPE_READ] = { N_("data from a pipe"), NULL },
	[WAIT_PIPE_WRITE] = { N_("room in a full pipe"), NULL },
	[WAIT_CONNECT] = { N_("a connection"), N_("a connection to %s") },
	[WAIT_REPLY] = { N_("a reply"), N_("a reply from %s") },
	[WAIT_SEND] = { N_("room to send"), N_("room to send to %s") },
	[WAIT_ACCEPT] = { N_("a client"), NULL },
	[WAIT_REQUEST] = { N_("a request"), N_("data from %s") },
	[WAIT_EVENTS] = { N_("events"), NULL },
	[WAIT_SIGNAL] = { N_("a signal"), NULL },
	[WAIT_TERMINAL] = { N_("its terminal"), NULL },
};

/* The formats come from the table above. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static struct phrase name_awaited(enum wait_kind kind, const char *name)
{
	return phrase_of(_(awaited[kind].named), name);
}
#pragma GCC diagnostic pop

struct phrase phrase_awaited(const struct thread_facts *facts, bool brief)
{
	enum wait_kind kind = facts->kind;
	bool file = kind == WAIT_FILE || kind == WAIT_FILE_LOCK;
	const char *name = !file   ? facts->peer
			   : brief ? text_basename(facts->object)
				   : facts->object;
	struct phrase phrase;

	if (!awaited[kind].plain)
		return facts->call ? phrase_of(_("%s to return"), facts->call)
				   : phrase_of("%s", _("the kernel"));
	phrase = awaited[kind].named && name[0] ? name_awaited(kind, name)
						: phrase_of("%s", _(awaited[kind].plain));
	if (wait_activity(kind) != ACTIVITY_LOCK && facts->other.pid)
		return phrase_of("%s (%s)", phrase.text, phrase_process(&facts->other).text);
	if (wait_activity(kind) == ACTIVITY_LOCK && !brief && !file && facts->object[0])
		return phrase_of("%s (%s)", phrase.text, facts->object);
	return phrase;
}

struct phrase phrase_doing(const struct thread_facts *facts, bool brief)
{
	if (facts->activity == ACTIVITY_CPU)
		return phrase_of("%s", _("runs"));
	if (facts->activity == ACTIVITY_QUEUED)
		return phrase_of("%s", _("waits for a CPU"));
	if (facts->activity == ACTIVITY_STOPPED)
		return phrase_of("%s", _("is stopped"));
	if (facts->kind == WAIT_SLEEP)
		return phrase_of("%s", _("sleeps"));
	if (facts->activity == ACTIVITY_IDLE && brief && facts->kind != WAIT_CHILD)
		return phrase_of("%s", _("is idle"));
	return phrase_of(_("waits for %s"), phrase_awaited(facts, brief).text);
}

struct phrase phrase_sentence(const struct thread_facts *facts)
{
	struct phrase who = phrase_thread(facts, false), doing = phrase_doing(facts, false);
	struct phrase place = phrase_in_place(facts->caller);

	/* TRANSLATORS: a thread, what it does ("sleeps"), where (" in main"), and a duration. */
	if (facts->waited_ns >= NS_PER_S)
		return phrase_of(_("%s %s%s, and has for at least %s."), who.text, doing.text,
				 place.text, TIME(facts->waited_ns));
	/* TRANSLATORS: a thread, what it does ("sleeps"), and where (" in main"). */
	return phrase_of(_("%s %s%s."), who.text, doing.text, place.text);
}

const char *facts_remedy(const struct frame *frame, const struct remedies *remedies)
{
	const char *const by_kind[] = {
		[FRAME_JAVA] = remedies->java,
		[FRAME_DOTNET] = remedies->dotnet,
		[FRAME_PYTHON] = remedies->python,
		[FRAME_RUBY] = remedies->ruby,
		[FRAME_JAVASCRIPT] = remedies->javascript,
	};
	const char *remedy =
		frame && frame->kind < ARRAY_SIZE(by_kind) ? by_kind[frame->kind] : NULL;

	if (frame && frame->file && text_ends_with(frame->file, ".go"))
		remedy = remedies->go;
	return _(remedy ?: remedies->other);
}

const char *facts_remedy_for_wait(const struct thread_facts *facts)
{
	static const struct remedies connect = {
		N_("Check that the peer accepts and that no firewall drops the packets, and give the call a time limit."),
		.java = N_("Check that the peer accepts, and pass a timeout to Socket.connect or set the client's connectTimeout."),
		.python = N_("Check that the peer accepts, and pass timeout= to create_connection or to the client."),
		.ruby = N_("Check that the peer accepts, and pass connect_timeout: to Socket.tcp or set the client's open_timeout."),
		.go = N_("Check that the peer accepts, and set Timeout in the net.Dialer."),
	}, reply = {
		N_("Find out why the peer does not answer, and bound the read with SO_RCVTIMEO."),
		.java = N_("Find out why the peer does not answer, and bound the read with setSoTimeout or the driver's socketTimeout."),
		.dotnet = N_("Find out why the peer does not answer, and set ReceiveTimeout or the command's timeout."),
		.python = N_("Find out why the peer does not answer, and pass timeout= to the client or call settimeout."),
		.ruby = N_("Find out why the peer does not answer, and set the client's read_timeout."),
		.go = N_("Find out why the peer does not answer, and give the request a context with a deadline."),
	};

	if (facts->state == 'D' || facts->kind == WAIT_FILE)
		return _("Check the disk or mount behind it (iostat -x, dmesg) and its cgroup's "
			 "I/O limit; no signal ends a wait in state D.");
	if (facts->kind == WAIT_CONNECT)
		return facts_remedy(facts->caller, &connect);
	if (facts->kind == WAIT_REPLY)
		return facts_remedy(facts->caller, &reply);
	if (facts->kind == WAIT_SEND || facts->kind == WAIT_PIPE_WRITE)
		return _("The other end has stopped reading: make it drain what it is sent, or "
			 "close it.");
	if (facts->kind == WAIT_POOL)
		return _("Find what keeps the pool's borrowers, or fails to give back, and limit "
			 "the wait (such as maxWaitMillis); a larger pool only buys time.");
	if (wait_activity(facts->kind) == ACTIVITY_LOCK)
		return _("Look among the threads or transactions that do not wait for the one that "
			 "took this lock and has not released it.");
	return _("Give this wait a time limit, so that the work fails and frees its thread.");
}
