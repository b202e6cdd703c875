#include "model/idle.h"

#include <stdlib.h>

#include "model/idle_known.h"
#include "model/origin.h"
#include "model/pattern.h"
#include "util/intern.h"

/* One bit for each built-in rule, the first in the lowest. */
typedef __uint128_t rule_set;

struct added_rule {
	enum category_subject subject;
	const char *pattern;
};

/* What the rules make of one location's frames, or of a whole stack. */
struct match {
	rule_set rules;
	bool added, request, application, managed;
};

struct idle_rules {
	VEC(struct added_rule) added;
	/* By the address of a frame list. A location that is renamed gets a new one. */
	struct hash matches;
	rule_set for_kind[WAIT_KIND_COUNT];
	rule_set direct, no_request, native, own_call, by_thread;
};

static rule_set bit(size_t rule)
{
	return (rule_set)1 << rule;
}

struct idle_rules *idle_rules_new(const struct idle_rules *model)
{
	struct idle_rules *rules = xcalloc(1, sizeof(*rules));

	for (size_t i = 0; i < idle_known_count; i++) {
		const struct idle_rule *rule = &idle_known[i];

		for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
			rules->for_kind[kind] |= rule->kinds & IDLE_KIND(kind) ? bit(i) : 0;
		rules->direct |= rule->conditions & IDLE_DIRECT ? bit(i) : 0;
		rules->no_request |= rule->conditions & IDLE_NO_REQUEST ? bit(i) : 0;
		rules->native |= rule->conditions & IDLE_NATIVE ? bit(i) : 0;
		rules->own_call |= rule->conditions & IDLE_OWN_CALL ? bit(i) : 0;
		rules->by_thread |= rule->threads ? bit(i) : 0;
	}
	for (size_t i = 0; model && i < model->added.count; i++)
		vec_push(&rules->added, model->added.at[i]);
	return rules;
}

void idle_rules_free(struct idle_rules *rules)
{
	if (!rules)
		return;
	vec_free(&rules->added);
	hash_free(&rules->matches, free);
	free(rules);
}

void idle_rules_add(struct idle_rules *rules, enum category_subject subject, const char *pattern)
{
	vec_push(&rules->added, (struct added_rule){ subject, intern(pattern) });
	hash_free(&rules->matches, free);
}

static bool fits_added(const struct idle_rules *rules, enum category_subject subject,
		       const char *text)
{
	vec_each(rule, &rules->added)
		if (rule->subject == subject && pattern_fits(rule->pattern, text))
			return true;
	return false;
}

static struct match match_frame(const struct idle_rules *rules, const struct frame *frame)
{
	struct match match = {
		.added = fits_added(rules, CATEGORY_BY_FRAME, frame->name) ||
			 fits_added(rules, CATEGORY_BY_FILE, frame->file),
		.application = origin_is_application(frame),
		.managed = frame_kind_is_managed(frame->kind),
	};

	for (size_t i = 0; frame->kind != FRAME_KERNEL && i < idle_known_count; i++) {
		const struct idle_rule *rule = &idle_known[i];

		if (!rule->threads && pattern_any_fits(rule->files, frame->file) &&
		    pattern_any_fits(rule->modules, frame->module) &&
		    pattern_any_fits(rule->names, frame->name))
			match.rules |= bit(i);
	}
	return match;
}

/* Adds the next frame outward. */
static void extend(const struct idle_rules *rules, struct match *inner, const struct match *outer)
{
	/* The native code that a runtime calls into is not what makes its thread busy. */
	if (outer->managed && !inner->managed)
		inner->application = false;
	inner->rules |= outer->rules & (inner->application ? ~rules->direct : ~(rule_set)0);
	inner->added |= outer->added;
	inner->request |= outer->request;
	inner->application |= outer->application && (outer->managed || !inner->managed);
	inner->managed |= outer->managed;
}

static const struct match *match_location(struct idle_rules *rules, const struct location *location)
{
	const struct frame_list *frames = location->frames;
	struct match *match = hash_get(&rules->matches, (uintptr_t)frames);

	if (match)
		return match;
	match = xcalloc(1, sizeof(*match));
	match->request = category_is_request(frames);
	for (uint32_t i = 0; i < frames->count; i++) {
		struct match frame = match_frame(rules, &frames->at[i]);

		extend(rules, match, &frame);
	}
	hash_put(&rules->matches, (uintptr_t)frames, match);
	return match;
}

static struct match match_stack(struct idle_rules *rules, const struct stack *stack)
{
	struct match match = { 0 };
	const char *module = NULL;
	int modules = 0; /* that the calls have passed through; the first is the C library */

	for (uint32_t i = 0; stack && i < stack->depth; i++) {
		const struct frame_list *frames = stack->at[i]->frames;
		struct match outer = *match_location(rules, stack->at[i]);

		if (frames->at[0].kind != FRAME_KERNEL && frames->at[0].module != module) {
			module = frames->at[0].module;
			modules++;
		}
		if (modules > 2)
			outer.rules &= ~rules->own_call;
		extend(rules, &match, &outer);
	}
	return match;
}

static const struct idle_rule *first_rule(const struct idle_rules *rules, const struct match *match,
					  const struct idle_question *question)
{
	rule_set left =
		(match->rules | rules->by_thread) & rules->for_kind[question->kind ?: WAIT_OTHER];

	if (match->request)
		left &= ~rules->no_request;
	if (match->managed)
		left &= ~rules->native;
	for (const struct idle_rule *rule = idle_known; left; rule++, left >>= 1)
		if ((left & 1) && pattern_any_fits(rule->threads, question->thread_name))
			return rule;
	return NULL;
}

bool idle_is_in_request(struct idle_rules *rules, const struct stack *stack)
{
	return match_stack(rules, stack).request;
}

struct idle_answer idle_classify(struct idle_rules *rules, const struct idle_question *question)
{
	struct idle_answer answer = { question->activity, question->kind };

	if (activity_is_runnable(answer.activity) || answer.activity == ACTIVITY_STOPPED)
		return answer;

	struct match match = match_stack(rules, question->stack);

	if (match.added || fits_added(rules, CATEGORY_BY_THREAD, question->thread_name))
		return (struct idle_answer){ ACTIVITY_IDLE, answer.kind };

	const struct idle_rule *rule = first_rule(rules, &match, question);

	if (rule && rule->kind)
		answer = (struct idle_answer){ wait_activity(rule->kind), rule->kind };
	else if (rule && rule->activity)
		answer.activity = rule->activity;
	/* A handler that polls, or reads its client, is in the middle of its request. */
	else if (match.request && (answer.kind == WAIT_EVENTS || answer.kind == WAIT_REQUEST))
		answer.activity = ACTIVITY_IO;
	return answer;
}
