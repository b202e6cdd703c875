/* Completes each process's limit and findings from cgroups and the kernel's settings. */
#pragma once

#include <pthread.h>

#include "model/table.h"

struct headroom;

struct headroom *headroom_new(pthread_mutex_t *model_lock);
void headroom_free(struct headroom *headroom);

/*
 * Called at each refresh with the model locked, once counts, sites and `usage` are current. Sets
 * `limit` and `findings` of each process, and `tasks` and `tasks_max`. It runs over thousands of
 * idle rows, so it reads no file for each. It may be called again within one interval.
 * It lets readers have the lock during its long reads; no other thread may change the rows.
 */
void headroom_update(struct headroom *headroom, struct table *table);

/* Interned, and remembered; NULL for an unknown id. The first call for an id may ask the network.
 */
const char *headroom_user_name(struct headroom *headroom, uid_t uid);
