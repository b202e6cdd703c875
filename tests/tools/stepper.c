/*
 * stepper PID TID EVERY
 *
 * Runs a thread one instruction at a time, until it is killed. Prints the stack that the walker
 * finds at each instruction of generated code, and at one in EVERY of the rest: the address, then
 * the frames from the outermost, without inlined ones; none if it would sample again. Sampling
 * meets a given instruction only by chance.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "stack/target.h"

static struct raw_sample sample_of(pid_t tid)
{
	struct raw_sample sample = {
		.kind = RAW_STILL, .tid = tid, .own_tid = tid, .runnable = true
	};
#ifdef __x86_64__
	struct user_regs_struct at;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &at))
		err(1, "cannot read the registers");
	sample.registers = (struct abi_registers){
		.r = { at.rax, at.rdx, at.rcx, at.rbx, at.rsi, at.rdi, at.rbp, at.rsp, at.r8, at.r9,
		       at.r10, at.r11, at.r12, at.r13, at.r14, at.r15 },
		.pc = at.rip,
		.thread_pointer = at.fs_base,
		.syscall = -1,
	};
#endif
	return sample;
}

static void print_stack(struct target *target, const struct raw_sample *sample)
{
	struct walk_result result;

	target_begin(target);
	target_walk(target, sample, &result);
	printf("%llx ", sample->registers.pc);
	for (size_t i = result.depth; i--;) {
		const struct frame_list *frames = result.at[i]->frames;
		const struct frame *frame = &frames->at[frames->count - 1];

		/* Names in files change as they are looked up. */
		printf("%s%s", result.at[i]->address ? "native" : frame->name, i ? ";" : "");
	}
	putchar('\n');
}

/* Returns the signal that is to be passed on: runtimes use faults for their own ends. */
static long await_stop(pid_t tid)
{
	int status;

	if (waitpid(tid, &status, __WALL) < 0 || !WIFSTOPPED(status))
		errx(1, "the thread has ended");
	return WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
}

static bool is_generated(struct target *target, uint64_t pc)
{
	const struct mapping *mapping = maps_find(target_maps(target), pc);

	return !mapping || !*mapping->path || mapping->deleted;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: stepper PID TID EVERY");

	struct target *target =
		target_open(walker_new(NULL, NULL), (pid_t)strtol(argv[1], NULL, 10));
	pid_t tid = (pid_t)strtol(argv[2], NULL, 10);
	unsigned long every = strtoul(argv[3], NULL, 10) ?: 1;

	target_begin(target);
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL))
		err(1, "cannot stop the thread");
	setlinebuf(stdout);
	for (unsigned long count = 0;; count++) {
		long pending = await_stop(tid);
		struct raw_sample sample = sample_of(tid);

		if (is_generated(target, sample.registers.pc) || count % every == 0)
			print_stack(target, &sample);
		if (ptrace(PTRACE_SINGLESTEP, tid, NULL, pending))
			err(1, "cannot step");
	}
}
