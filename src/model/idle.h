/*
 * Tells threads that wait for work from those that wait in the middle of it, by rules on frames
 * and thread names. A set of rules remembers its answers, so one thread uses it at a time.
 */
#pragma once

#include "model/category.h"
#include "model/stack.h"
#include "model/wait.h"

struct idle_rules;

/* Starts with the built-in rules and those that were added to `model`, which may be NULL. */
struct idle_rules *idle_rules_new(const struct idle_rules *model);
void idle_rules_free(struct idle_rules *rules);
/* Adds a rule for what is idle. `pattern` is a shell wildcard for the whole name, and is copied. */
void idle_rules_add(struct idle_rules *rules, enum category_subject subject, const char *pattern);

/* What is known of a thread, or of a sample of a profile. */
struct idle_question {
	enum activity activity; /* as the kernel and the runtime tell it */
	enum wait_kind kind;
	const char *thread_name;   /* or NULL */
	const struct stack *stack; /* or NULL */
};

struct idle_answer {
	enum activity activity;
	enum wait_kind kind; /* frames may tell more, as that a condition is a pool's */
};

struct idle_answer idle_classify(struct idle_rules *rules, const struct idle_question *question);
/* Whether a thread with this stack, which may be NULL, is serving a request. */
bool idle_is_in_request(struct idle_rules *rules, const struct stack *stack);
