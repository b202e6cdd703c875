/* What a row of the Threads tab waits for, in as many words as there is room for. */
#pragma once

#include "ui/thread_tree.h"
#include "ui/words.h"

/* "monitor ← shipping", "→10.0.0.7:25". The holder or the peer is the last to be left out. */
struct words wait_text(const struct thread_node *node, int width);
