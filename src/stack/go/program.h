/*
 * Where a Go program keeps its goroutines, found without symbols and without a table of versions.
 * The table of functions gives a few functions of the runtime; their code gives the variables and
 * the description of runtime.g; and that gives the offsets of its fields.
 */
#pragma once

#include "object/golang.h"
#include "proc/memory.h"

/* The functions that are looked for, as (identifier, name). */
#define GO_FUNCTIONS(X)                                                                            \
	X(GO_ALLGADD, "runtime.allgadd")                                                           \
	X(GO_MALG, "runtime.malg")                                                                 \
	X(GO_CHECKMCOUNT, "runtime.checkmcount")                                                   \
	X(GO_HEADER, "runtime.goroutineheader")                                                    \
	X(GO_REASON_STRING, "runtime.waitReason.String")                                           \
	X(GO_EXIT, "runtime.goexit")                                                               \
	X(GO_FUTEX, "runtime.futex")                                                               \
	X(GO_USLEEP, "runtime.usleep")                                                             \
	X(GO_RUNTIME_LOCK, "runtime.lock2")                                                        \
	X(GO_SIGNAL_RECEIVE, "os/signal.signal_recv")                                              \
	X(GO_SEMACQUIRE, "runtime.semacquire1")                                                    \
	X(GO_CHAN_RECEIVE, "runtime.chanrecv")                                                     \
	X(GO_CHAN_SEND, "runtime.chansend")                                                        \
	X(GO_SEMACQUIRE_MUTEX, "sync.runtime_SemacquireMutex")                                     \
	X(GO_MUTEX_LOCK, "sync.(*Mutex).lockSlow")                                                 \
	X(GO_RWMUTEX_LOCK, "sync.(*RWMutex).Lock")                                                 \
	X(GO_GROUP_WAIT, "sync.(*WaitGroup).Wait")                                                 \
	X(GO_ACCEPT, "internal/poll.(*FD).Accept")                                                 \
	X(GO_WRITE, "internal/poll.(*FD).Write")                                                   \
	X(GO_CONNECT, "net.(*netFD).connect")                                                      \
	X(GO_HTTP_READ, "net/http.(*connReader).Read")                                             \
	X(GO_HTTP_WATCH, "net/http.(*connReader).backgroundRead")                                  \
	X(GO_HTTP_READ_LOOP, "net/http.(*persistConn).readLoop")                                   \
	X(GO_HTTP_WRITE_LOOP, "net/http.(*persistConn).writeLoop")                                 \
	X(GO_HTTP_ROUND_TRIP, "net/http.(*persistConn).roundTrip")                                 \
	X(GO_SQL_BORROW, "database/sql.(*DB).conn")                                                \
	X(GO_SQL_DRIVER, "database/sql.withLock")

enum go_function {
	GO_NO_FUNCTION,
#define X(identifier, name) identifier,
	GO_FUNCTIONS(X)
#undef X
	GO_FUNCTION_COUNT,
};

enum {
	GO_MOST_G_BYTES = 1024,
	GO_REASON_COUNT = 256,
};

/* Offsets in runtime.g, which starts with the bounds of its stack. */
struct go_layout {
	uint16_t thread, sp, pc, self, link, status, id, since, reason, switches, go_pc, start_pc;
	uint16_t size; /* enough to hold all of those */
};

struct go_program {
	struct memory *memory;
	uint64_t bias; /* from the file's addresses to the process's */
	/* In the process; empty for a function that the program lacks. */
	struct {
		uint64_t start, end;
	} functions[GO_FUNCTION_COUNT];

	/* Each is 0 until it is found. */
	struct go_layout g;
	uint64_t all_goroutines; /* the slice runtime.allgs */
	uint64_t reason_strings;
	uint64_t thread_limit; /* runtime.sched.maxmcount */

	const char *reasons[GO_REASON_COUNT];
};

/* The header of a Go slice. */
struct go_slice {
	uint64_t at, count, room;
};

void go_program_find_functions(struct go_program *program, struct go_table *table, int fd);
/* Looks for what is still missing. A runtime that has not yet started has no goroutines to find. */
void go_program_discover(struct go_program *program);
/* "chan receive", interned; NULL where there is no such reason. */
const char *go_program_reason(struct go_program *program, uint8_t number);

static inline bool go_is_in(const struct go_program *program, enum go_function function,
			    uint64_t address)
{
	return address >= program->functions[function].start &&
	       address < program->functions[function].end;
}
