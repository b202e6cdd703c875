#include "ui/wait_text.h"

#include <string.h>

#include "ui/names.h"
#include "util/i18n.h"
#include "util/text.h"

/* Each part has a long form and a short one, either of which may be empty. */
enum form {
	FORM_LONG,
	FORM_SHORT,
	FORM_NONE,
};

static const char *kind_of(const struct wait *wait)
{
	bool vague = wait->kind == WAIT_NONE || wait->kind == WAIT_OTHER ||
		     wait->kind == WAIT_GIL || wait->kind == WAIT_GVL;

	return (vague ? wait->call : NULL) ?: wait_kind_name(wait->kind) ?: "";
}

static struct words object_of(const struct thread_node *node, enum form form)
{
	const char *object = node->thread->wait.object, *dot = strrchr(object, '.');

	if (node->objects_differ || *node->thread->wait.peer || form == FORM_NONE ||
	    (form == FORM_SHORT && text_starts_with(object, "0x")))
		object = "";
	else if (form == FORM_SHORT)
		object = strchr(object, '/') ? text_basename(object) : dot ? dot + 1 : object;
	return words_format("%s", object);
}

static struct words holder_of(const struct thread_node *node)
{
	const struct wait *wait = &node->thread->wait;
	const struct wait_node *next = node->link ? node->link->next : NULL;
	const struct process *other = node->link ? node->link->other : NULL;

	if (wait->holder_gone)
		return words_format("%s", wait->forked_from ? _("left by a fork") : _("ended"));
	if (other)
		return words_format("%s %d", other->comm, other->pid);
	if (next && next->thread->name && strcmp(next->thread->name, next->process->comm) != 0)
		return words_format("%s", next->thread->name);
	if (next)
		return words_format("%s %d", next->process->comm, next->thread->tid);
	if (wait->holder_tid || wait->holder_pid)
		return words_format("%d", wait->holder_tid ?: wait->holder_pid);
	return (struct words){ "" };
}

/* The holder or the peer, with its arrow. */
static struct words other_end(const struct thread_node *node, enum form form)
{
	const struct wait *wait = &node->thread->wait;
	const struct process *other = node->link ? node->link->other : NULL;

	if (*wait->peer && !node->peers_differ) {
		struct words peer = words_format("%s%s", pen_glyph(GLYPH_TO), wait->peer);

		if (other && form == FORM_LONG)
			return words_format("%s (%s %d)", peer.text, other->comm, other->pid);
		return peer;
	}

	struct words holder = holder_of(node);
	bool shared = (!node->objects_differ && !node->peers_differ) || wait->holder_tid ||
		      wait->holder_pid;

	if (!*holder.text || !shared)
		return (struct words){ "" };
	return words_format("%s %s%s", pen_glyph(GLYPH_FROM), holder.text,
			    wait->probable ? "?" : "");
}

static struct words join(const char *first, const char *second)
{
	return words_format("%s%s%s", first, *first && *second ? " " : "", second);
}

struct words wait_text(const struct thread_node *node, int width)
{
	static const struct {
		bool kind;
		enum form object, end;
	} spellings[] = {
		{ true, FORM_LONG, FORM_LONG },	 { true, FORM_SHORT, FORM_LONG },
		{ true, FORM_NONE, FORM_LONG },	 { false, FORM_NONE, FORM_LONG },
		{ true, FORM_NONE, FORM_SHORT }, { false, FORM_NONE, FORM_SHORT },
	};
	struct words text = { "" };

	if (node->parked)
		return words_format("%s", node->parked->reason ?: wait_kind_name(node->parked->kind) ?: "");

	const char *kind = kind_of(&node->thread->wait);

	if (node->activity == ACTIVITY_IDLE)
		return words_format("%s", kind);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct words object = object_of(node, spellings[i].object);
		struct words end = other_end(node, spellings[i].end);

		/* With no other end, the file's name says more than its kind. */
		if (!*end.text && spellings[i].object == FORM_NONE)
			return *object_of(node, FORM_SHORT).text ? object_of(node, FORM_SHORT)
								 : words_format("%s", kind);
		text = join(join(spellings[i].kind ? kind : "", object.text).text, end.text);
		if (pen_measure(text.text) <= width)
			return text;
	}
	/* Threads of a pool differ only in the end of their names. */
	return words_format("%.*s%s", (int)pen_fitting(text.text, 1), text.text,
			    names_keep_end(text.text + pen_fitting(text.text, 1), width - 1).text);
}
