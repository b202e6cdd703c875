/*
 * The queue of creations between the kernel's ring and whoever prints them. It counts what it
 * drops.
 */
#pragma once

#include "monitor/internal.h"

struct events *events_new(void);
void events_free(struct events *events);

/* Holds one from the ring until events_publish(), by when its creator's stack has been resolved. */
void events_take_raw(struct events *events, const struct abi_event *event);
/* Returns whether any are queued. Takes the lock. */
bool events_publish(struct monitor *monitor);
