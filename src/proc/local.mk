include src/proc/target.mk
include src/proc/limits.mk
