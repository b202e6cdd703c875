/* Names a frame of HotSpot's generated code, and moves the walk to its caller. */
#pragma once

#include "stack/java/jvm.h"
#include "stack/runtime.h"

enum step java_step(struct java_jvm *jvm, struct walk *walk);
/*
 * For a walk that was cut in native code, such as a JNI library without unwind tables: goes on from
 * the Java frame that HotSpot noted when the thread left Java.
 */
void java_step_resume(struct java_jvm *jvm, struct walk *walk);
