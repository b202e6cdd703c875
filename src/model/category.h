/*
 * Sorts samples into Web Request, Background and Other, by rules on frames and thread names.
 * The caller owns a set of rules. It remembers its answers, so one thread uses it at a time.
 */
#pragma once

#include "model/profile.h"

struct category_rules;
struct settings;

/* The user's rules, unless `settings` is NULL; then those for well-known servers and job runners.
 */
struct category_rules *category_rules_new(const struct settings *settings);
void category_rules_free(struct category_rules *rules);

/* Never CATEGORY_UNSET. Only the user's rules override the category that a file gave a sample. */
enum category category_of(struct category_rules *rules, const struct sample *sample);

/* "web", "background", "other" */
const char *category_name(enum category category);
/* "Web Request", "Background", "Other"; not yet translated. */
const char *category_title(enum category category);
/* Reads a name, in any letter case. CATEGORY_UNSET if it is none. */
enum category category_parse(const char *name);
