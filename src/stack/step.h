/* Moves a walk from one native frame to its caller. */
#pragma once

#include "object/rule.h"
#include "stack/runtime.h"

/* None pushes a frame. Without a rule, the frame pointer is followed. */
enum step step_by_rule(struct walk *walk, const struct rule *rule);
enum step step_by_frame_pointer(struct walk *walk);
/* Takes the rule as RULE_PLAIN, whatever its kind. */
enum step step_plain(struct walk *walk, const struct rule *rule);
