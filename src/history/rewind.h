/*
 * Gives a live source a past: the last 15 minutes, in at most 16 MB of memory. Collection goes on
 * while that is shown.
 */
#pragma once

#include "model/source.h"

struct rewinder;

/* `live` has every operation but `seek`, refreshes that often, and stays the caller's. */
struct rewinder *rewinder_new(struct source *live, uint64_t refresh_ns);
void rewinder_free(struct rewinder *rewinder);
struct source *rewinder_source(struct rewinder *rewinder);
