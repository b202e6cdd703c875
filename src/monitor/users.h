/* The names of users. Looking one up may ask the network, so the answer comes later. */
#pragma once

#include "monitor/parts.h"

struct users;

struct users *users_new(const struct parts *parts);
void users_free(struct users *users);

/*
 * Interned; NULL for an unknown id. Until the name has come, or where there is none, the number.
 */
const char *users_name(struct users *users, uid_t uid);
