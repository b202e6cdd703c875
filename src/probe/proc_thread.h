/* What /proc tells of one thread, in the forms that BPF gives. None of it stops the thread. */
#pragma once

#include "probe/sample.h"

/*
 * For the thread that `pid` and `tid` name: sets its name, status and switches, and if it has run
 * since those were last set, its times. False if it has ended.
 */
bool proc_thread_update(struct abi_thread *thread, pid_t *own_tid);
/* On the monotonic clock, to within one of the kernel's ticks; 0 if it has gone. */
uint64_t proc_thread_start(pid_t pid, pid_t tid);

/*
 * Sets the registers of a thread that sleeps: its address, its stack pointer, and any system call
 * with its arguments. The others are marked as unknown. False with errno set, EAGAIN if it runs.
 */
bool proc_thread_registers(pid_t pid, struct raw_sample *sample);
/* It reads the thread's memory. 0 where it cannot be found: on aarch64, and with musl. */
uint64_t proc_thread_pointer(pid_t tid);

/* The parts of those that read text. */
bool proc_thread_parse_status(const char *text, struct abi_thread *thread);
bool proc_thread_parse_syscall(const char *text, struct raw_sample *sample);
