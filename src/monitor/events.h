/* The queue of creations between the kernel's ring and whoever prints them. It counts its drops. */
#pragma once

#include "model/event.h"
#include "monitor/processes.h"

struct events;

struct events *events_new(const struct parts *parts, struct processes *processes);
void events_free(struct events *events);

/* Holds one from the ring until its creator's stack has been unwound. */
void events_take_raw(struct events *events, const struct abi_event *event);
/*
 * Call it after the stacks of a drain have been posted, and before tickets are swept. Returns
 * whether any events are queued.
 */
bool events_publish(struct events *events, bool stacks_pending);
/* An instant before the creation of every event that is still held; NEVER if none is. */
uint64_t events_oldest_held(const struct events *events);

/* As `want_events` and `take_events` of a source. */
void events_want(struct events *events, bool on);
size_t events_take(struct events *events, struct spawn_event *out, size_t most);
