/*
 * The call tree: a view of a profile under some settings, or of the change between two profiles.
 * The caller owns a tree. It does not point into the profiles, and its strings last for ever;
 * they come from the target, so are not safe to print.
 */
#pragma once

#include "model/tree_settings.h"

/*
 * Nodes lie in one array in the order in which they are drawn when all are expanded, the largest
 * sibling first. Node i's first child is i + 1, if it has descendants, and what follows its
 * subtree is i + 1 + descendants. Node 0 is the root, which stands for all selected samples.
 */
struct tree_node {
	uint64_t id;	  /* from the path's names: the same after a rebuild; never 0 */
	const char *name; /* as drawn: with --lines, "name (file:line)"; NULL in the root */
	const struct frame *frame; /* for file, line and module; NULL in the root and in groups */
	uint64_t total, self;
	uint64_t running;	  /* of `total`; see tree.states_known */
	uint64_t idle, idle_self; /* of `total` and of `self` */
	uint64_t old_total;	  /* in a diff, the total in the older profile */
	uint32_t parent;	  /* 0 in the root too */
	uint32_t descendants;
	uint32_t depth;	  /* 0 in the root, 1 in the outermost frames */
	uint32_t threads; /* distinct ones that have samples here; 0 where unknown */
	const char *wait; /* what most of its waiting samples wait in, or NULL */
	uint64_t in_wait; /* how many samples wait in that */
	bool parked;	  /* greenlets or tasks: its shares are of tree.parked, not tree.total */
};

enum {
	/* For a tree that would have more, min_percent is raised: see tree.settings. */
	TREE_MOST_NODES = 1 << 22,
};

struct tree {
	struct tree_node *nodes;
	size_t count;	/* at least 1 */
	size_t omitted; /* nodes left out for being under min_percent */
	uint64_t total, parked;
	uint64_t old_total, old_parked;
	bool diff;
	bool states_known; /* false for other tools' files, where RUN is unknown */
	struct tree_settings settings;
};

enum tree_heat {
	TREE_HEAT_PLAIN,
	TREE_HEAT_YELLOW,
	TREE_HEAT_RED,
};

struct tree *tree_build(const struct profile *profile, const struct tree_settings *settings);
/* The paths of both, unless `old` is NULL. Siblings are ordered by how much changed within them. */
struct tree *tree_build_diff(const struct profile *old, const struct profile *profile,
			     const struct tree_settings *settings);
void tree_free(struct tree *tree);

/* `count`, one of the node's figures, as a percentage of the selected samples. */
double tree_percent(const struct tree *tree, const struct tree_node *node, uint64_t count);
/* In a diff: the node's percentage in the older profile, and the points by which it has grown. */
double tree_old_percent(const struct tree *tree, const struct tree_node *node);
double tree_change(const struct tree *tree, const struct tree_node *node);
/* Whether its threads nearly always wait for work there, and hold little of the tree's work. */
bool tree_is_idle(const struct tree *tree, const struct tree_node *node);
/* By the node's share; in a diff, by the points that it has grown. */
enum tree_heat tree_heat(const struct tree *tree, const struct tree_node *node);

/* "Stock.java:88  340 threads  all waiting in futex", translated. The caller frees it. */
char *tree_summary(const struct tree *tree, const struct tree_node *node);
