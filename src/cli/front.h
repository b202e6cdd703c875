/*
 * Splits threadtop into the process that the shell waits for, and a worker that does the rest.
 *
 * A thread that reads a stalled mount, or waits for a target's mmap lock, cannot be killed, and a
 * process is not reaped until all its threads are. Probes, too, must sometimes stay in for a while.
 * The front returns to the shell all the same. It passes signals on, and the worker dies with it.
 */
#pragma once

#include <sys/types.h>

/* Returns only in the worker; or, where no process can be created, without having split. */
void front_start(void);
/* 0 where there is none. */
pid_t front_pid(void);
/*
 * If any other thread is left, lets the front exit with this status, and lets go of the terminal,
 * the standard streams and the working directory.
 */
void front_release(int status);
