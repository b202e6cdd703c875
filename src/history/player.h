/* An archive as a source, so that history is shown by the same code as the present. */
#pragma once

#include "history/cursor.h"

struct player;

/* It is nowhere until its first seek. The archive stays the caller's. */
struct player *player_new(struct archive *archive);
/* Takes NULL. Its snapshots must have been released. */
void player_free(struct player *player);
struct source *player_source(struct player *player);
