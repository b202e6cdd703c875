/*
 * Where Ruby's stack meets the machine's: compiled code, and the order of the two kinds of frame.
 */
#pragma once

#include "stack/ruby/names.h"
#include "stack/runtime.h"

/* Unwinds a frame of YJIT's or ZJIT's code. `text` is the interpreter's own machine code. */
enum step ruby_native_step(struct walk *walk, struct ruby_range text);

/*
 * Ruby 3.1's YJIT publishes a control frame before it fills it in. True if the thread stands in
 * between, where its innermost frame is left over from an earlier call.
 */
bool ruby_native_is_pushing_frame(const struct walk *walk);

/* Puts Ruby's frames among the walk's. `interpreter` is as in struct ruby_names. */
void ruby_native_merge(struct walk *walk, const ruby_frame_vec *frames, uint64_t interpreter);

/* For a walk whose Ruby frames are whole: marks it as cut only where native frames are shown. */
void ruby_native_hide_cut(struct walk *walk);
