/* The built-in rules of model/category, which alone includes this. */
#pragma once

#include "model/profile.h"

/* Shell wildcards, NULL for any. A rule tests either the thread's name, or one frame. */
struct category_rule {
	enum category category;
	const char *name, *file;
	const char *thread;
};

/* The first that matches a sample decides. Those for Web Request come first. */
extern const struct category_rule category_known[];
extern const size_t category_known_count;
