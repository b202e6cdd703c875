/* A process's CPU quota and how often it was throttled, from cgroups of either version. */
#pragma once

#include "model/process.h"
#include "proc/cgroup.h"

/* Its `owner` is NULL where no cgroup from the process's own upward has a quota. */
struct quota quota_read(const cgroup_mounts *mounts, pid_t pid);
