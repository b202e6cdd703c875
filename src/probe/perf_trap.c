#include "probe/perf_trap.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/macros.h"

enum {
	TIMER_NS = 20000,
	STACK_BYTES = 60 * 1024, /* a whole record must stay under 64 KB */
};

/* The registers are sent in the order of perf's numbers. */
#ifdef __x86_64__
#define WANTED_REGISTERS UINT64_C(0xff01ff) /* all but the flags and segments */
static const uint8_t dwarf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 0, 8, 9, 10, 11, 12, 13, 14, 15 };
#define DWARF_NUMBER(index) dwarf_numbers[index]
#define PC_INDEX PERF_REG_X86_IP
#else
#define WANTED_REGISTERS ((UINT64_C(1) << (PERF_REG_ARM64_PC + 1)) - 1)
#define DWARF_NUMBER(index) (index)
#define PC_INDEX PERF_REG_ARM64_PC
#endif

struct record {
	struct perf_event_header header;
	uint64_t abi;
	uint64_t registers[ABI_REGISTERS + 1];
	uint64_t stack_room;
	uint8_t stack[STACK_BYTES];
	uint64_t stack_size;
};

_Static_assert(sizeof(struct record) < sizeof(struct perf_catch), "the ring holds one record");

static int open_timer(pid_t tid, bool only_user)
{
	return perf_open(
		(struct perf_event_attr){
			.config = PERF_COUNT_SW_CPU_CLOCK,
			.sample_period = TIMER_NS,
			.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
			.sample_regs_user = WANTED_REGISTERS,
			.sample_stack_user = STACK_BYTES,
			.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
			.wakeup_events = 1,
			.disabled = true,
			.exclude_kernel = only_user,
		},
		tid, -1);
}

bool perf_trap_set(struct perf_trap *trap, pid_t tid)
{
	int fd = open_timer(tid, false);
	struct {
		uint64_t count, running_ns;
	} timer = { 0 };

	/* For an ordinary user, a thread that is in the kernel is caught once it has come back. */
	if (fd < 0 && errno == EACCES)
		fd = open_timer(tid, true);
	if (!perf_ring_map(&trap->ring, fd, sizeof(struct perf_catch)))
		return false;
	ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
	trap->was_on_cpu = read(fd, &timer, sizeof(timer)) > 0 && timer.running_ns;
	return true;
}

void perf_trap_remove(struct perf_trap *trap)
{
	perf_ring_close(&trap->ring);
}

bool perf_trap_take(struct perf_trap *trap, uint64_t wait_ns, struct perf_catch *room,
		    struct raw_sample *sample)
{
	const struct record *record = (const struct record *)room;
	struct timespec timeout = clock_timespec(wait_ns);

	ppoll(&(struct pollfd){ .fd = trap->ring.fd, .events = POLLIN }, 1, &timeout, NULL);
	do {
		if (!perf_ring_take(&trap->ring, room, sizeof(*room)))
			return false;
	} while (record->header.type != PERF_RECORD_SAMPLE);
	if (record->header.size != sizeof(*record) || record->abi != PERF_SAMPLE_REGS_ABI_64)
		return false;

	sample->registers = (struct abi_registers){ .syscall = -1 };
	for (size_t i = 0; i < ARRAY_SIZE(record->registers); i++)
		*(i == PC_INDEX ? &sample->registers.pc : &sample->registers.r[DWARF_NUMBER(i)]) =
			record->registers[i];
	sample->stack_address = sample->registers.r[ABI_SP];
	sample->stack = record->stack;
	sample->stack_size = MIN(record->stack_size, STACK_BYTES);
	return true;
}

int perf_trap_keep_ready(void)
{
	return open_timer(0, true);
}
