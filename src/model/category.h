/*
 * Sorts samples into Web Request, Background and Other, by rules on frames and thread names.
 * The caller owns a set of rules. It remembers its answers, so one thread uses it at a time.
 */
#pragma once

#include "model/profile.h"

enum category_subject {
	CATEGORY_BY_FRAME,  /* a function's name, as the tree spells it */
	CATEGORY_BY_FILE,   /* a frame's source file, with its path */
	CATEGORY_BY_THREAD, /* the thread's full name */
};

struct category_rules;

/* Starts with the rules for well-known servers and job runners. */
struct category_rules *category_rules_new(void);
void category_rules_free(struct category_rules *rules);
/*
 * `pattern` is a shell wildcard for the whole name, and is copied. It outranks the built-in rules.
 */
void category_rules_add(struct category_rules *rules, enum category category,
			enum category_subject subject, const char *pattern);

/* Never CATEGORY_UNSET. Only added rules override the category that a file gave a sample. */
enum category category_of(struct category_rules *rules, const struct sample *sample);

/* Whether the built-in rules know these frames to be on a stack only while a request is served. */
bool category_is_request(const struct frame_list *frames);

/* "web", "background", "other" */
const char *category_name(enum category category);
/* "Web Request", "Background", "Other"; not yet translated. */
const char *category_title(enum category category);
/* Reads a name, in any letter case. CATEGORY_UNSET if it is none. */
enum category category_parse(const char *name);
