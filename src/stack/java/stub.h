/* The callers of HotSpot's stubs, on x86-64. */
#pragma once

#include "stack/java/jvm.h"
#include "stack/walk.h"

/* Finds the caller of the walk's present frame. Also for the interpreter, where it has no frame. */
bool java_caller_of_stub(struct java_jvm *jvm, struct walk *walk, const struct java_blob *blob,
			 struct java_place *caller);
