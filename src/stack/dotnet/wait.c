#include "stack/dotnet/wait.h"

#include <string.h>

#include "stack/dotnet/method.h"
#include "stack/dotnet/names.h"
#include "util/text.h"

enum {
	/* How far above the stack pointer a record can lie, and above the id the pointer to it. */
	STACK_REACH = 8192,
	THREAD_REACH = 1024,

	/* The kinds of record. */
	ENTERING_MONITOR = 0,
	WAITING_ON_MONITOR = 1,
	ENTERING_LOCK = 2,
	NO_TIMEOUT = -1,

	/* An AwareLock, which is a Monitor's lock and begins a SyncBlock. */
	MONITOR_STATE = 0,
	MONITOR_OWNER = 8,
	MONITOR_OS_ID = 16, /* added in an update of version 8, which moved the index */
	MONITOR_INDEX = 28,
	OLD_MONITOR_INDEX = 20,
	INDEX_MASK = (1 << 26) - 1,
	SYNC_ENTRY_SIZE = 16, /* a SyncBlock, then its object */

	/* System.Threading.Lock, and the objects that lead to the handle of its event. */
	LOCK_EVENT = 8,
	LOCK_OS_ID = 16,
	LOCK_STATE = 20,
	EVENT_SAFE_HANDLE = 8,
	SAFE_HANDLE_VALUE = 8,

	IS_LOCKED = 1, /* in either state */
};

#define THREADING "System.Threading."
/* Keeps a handle, which is a small number, apart from the addresses that are ids too. */
#define HANDLE_MARK (UINT64_C(1) << 63)

/* A DebugBlockingItem, which the Thread points to. */
struct monitor_record {
	uint64_t monitor, domain;
	int32_t kind, timeout;
};

/* A ThreadBlockingInfo.Scope. `place` points at `object` for as long as the wait lasts. */
struct lock_record {
	uint64_t object, place;
	int32_t kind, timeout;
};

static const struct rule {
	const char *type, *method; /* the start of the method's name */
	enum wait_kind kind;
} rules[] = {
	{ THREADING "Lock", "TryEnterSlow", WAIT_LOCK },
	{ THREADING "ReaderWriterLockSlim", "", WAIT_RWLOCK },
	{ THREADING "ReaderWriterLock", "", WAIT_RWLOCK },
	{ THREADING "Tasks.Task", "Wait", WAIT_FUTURE },
	{ THREADING "Tasks.Task", "SpinThenBlockingWait", WAIT_FUTURE },
	{ THREADING "SemaphoreSlim", "Wait", WAIT_SEMAPHORE },
	{ THREADING "ManualResetEventSlim", "Wait", WAIT_CONDITION },
	{ THREADING "CountdownEvent", "Wait", WAIT_CONDITION },
	{ THREADING "Barrier", "SignalAndWait", WAIT_CONDITION },
	{ THREADING "WaitHandle", "Wait", WAIT_CONDITION },
	{ THREADING "Thread", "Join", WAIT_JOIN },
	{ THREADING "Thread", "Sleep", WAIT_SLEEP },
};

static const struct rule *match_rule(const char *name)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		size_t length = strlen(rule->type);

		if (!strncmp(name, rule->type, length) && name[length] == '.' &&
		    text_starts_with(name + length + 1, rule->method))
			return rule;
	}
	return NULL;
}

/* These are built on each other, so the outermost is the one that the program called. */
static const struct rule *find_rule(const struct waiter *waiter)
{
	const struct rule *found = NULL;

	for (size_t i = 0; i < waiter->depth; i++) {
		const struct frame *frame = atomic_load(&waiter->at[i]->frames)->at;

		if (frame->kind != FRAME_DOTNET)
			continue;
		if (!text_starts_with(frame->name, THREADING))
			break;

		const struct rule *rule = match_rule(frame->name);

		found = rule ? rule : found;
	}
	return found;
}

static void name_object(const struct clr_wait_reader *reader, uint64_t object,
			struct wait_reading *reading)
{
	/* The collector marks an object in the low bits of this pointer. */
	uint64_t type = clr_pointer(reader->clr, object, 0) & ~UINT64_C(7);
	struct pe_image image;
	uint32_t row = method_type_row(reader->clr, type, &image);
	const struct assembly *assembly =
		row && image.bytes.size ? assembly_get(reader->assemblies, &image) : NULL;

	if (assembly)
		names_type(&assembly->metadata, row, reading->object, sizeof(reading->object));
}

/* The monitor's entry in the table of SyncBlocks, if the number at that offset leads to it; or 0.
 */
static uint64_t sync_entry(const struct clr *clr, uint64_t monitor, unsigned index_offset)
{
	uint64_t table = clr_pointer(clr, clr_global(clr, clr->layout->sync_table_slot), 0);
	uint64_t index = clr_field(clr, monitor, index_offset, 4) & INDEX_MASK;
	uint64_t entry = table + SYNC_ENTRY_SIZE * index;

	return table && index && clr_pointer(clr, entry, 0) == monitor ? entry : 0;
}

/* Where the pointer lies in a Thread differs from build to build, so each word is tried. */
static bool find_monitor_record(const struct clr_wait_reader *reader, const struct waiter *waiter,
				struct monitor_record *record)
{
	const struct clr *clr = reader->clr;
	uint64_t os_id = clr_threads_find(reader->threads, clr, waiter->own_tid, reader->now_ns);
	uint64_t words[THREAD_REACH / 8];

	if (!os_id || !memory_read(clr->memory, os_id, words, sizeof(words)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words[i] - waiter->registers->r[ABI_SP] < STACK_REACH &&
		    memory_read(clr->memory, words[i], record, sizeof(*record)) &&
		    (record->kind == ENTERING_MONITOR || record->kind == WAITING_ON_MONITOR) &&
		    (sync_entry(clr, record->monitor, MONITOR_INDEX) ||
		     sync_entry(clr, record->monitor, OLD_MONITOR_INDEX)))
			return true;
	return false;
}

/* The owner may have left the monitor, and ended, since this round read it. */
static bool is_still_owner(const struct clr *clr, uint64_t monitor, uint32_t low_half)
{
	uint32_t now;

	return memory_read_now(clr->memory, monitor + MONITOR_OWNER, &now, sizeof(now)) &&
	       now == low_half;
}

/*
 * For a monitor that lacks the kernel's id of its owner: it is of an old version, or was made after
 * the owner had ended, or is being taken just now. It has the owner's Thread or, from version 10,
 * its managed id. The Thread of one that has ended has the id 0 until it is freed.
 */
static void read_owning_thread(const struct clr_wait_reader *reader, uint64_t monitor,
			       struct wait_reading *reading)
{
	const struct clr *clr = reader->clr;
	unsigned offset = clr->layout->thread_os_id;
	uint64_t owner = clr_field(clr, monitor, MONITOR_OWNER, offset ? 8 : 4);
	uint64_t os_id = offset ? owner + offset : clr_threads_find_managed(clr, owner);
	uint32_t tid;

	if (owner == (offset ? UINT64_MAX : UINT32_MAX)) {
		reading->wait.holder_gone = true;
	} else if (owner && os_id && memory_read(clr->memory, os_id, &tid, sizeof(tid))) {
		if (!tid)
			reading->wait.holder_gone = is_still_owner(clr, monitor, owner);
		else if (clr_threads_find(reader->threads, clr, tid, reader->now_ns) == os_id)
			reading->holder_own_tid = (pid_t)tid;
	}
}

static void read_monitor(const struct clr_wait_reader *reader, const struct monitor_record *record,
			 struct wait_reading *reading)
{
	const struct clr *clr = reader->clr;
	uint64_t monitor = record->monitor, entry = sync_entry(clr, monitor, MONITOR_INDEX);
	bool has_os_id = entry, entering = record->kind == ENTERING_MONITOR;

	if (!entry)
		entry = sync_entry(clr, monitor, OLD_MONITOR_INDEX);
	reading->wait.kind = entering ? WAIT_MONITOR : WAIT_CONDITION;
	reading->wait.id = monitor + record->kind;
	reading->wait.endless = record->timeout == NO_TIMEOUT;
	name_object(reader, clr_pointer(clr, entry, 8), reading);
	if (!entering || !(clr_field(clr, monitor, MONITOR_STATE, 4) & IS_LOCKED))
		return;
	if (has_os_id)
		reading->holder_own_tid = MAX((pid_t)clr_field(clr, monitor, MONITOR_OS_ID, 4), 0);
	if (!reading->holder_own_tid)
		read_owning_thread(reader, monitor, reading);
}

static bool find_lock_record(const struct clr *clr, uint64_t sp, struct lock_record *record)
{
	for (uint64_t at = sp; at - sp < STACK_REACH; at += 8) {
		if (!memory_read(clr->memory, at, record, sizeof(*record)))
			break;
		if (record->place == at && record->kind == ENTERING_LOCK)
			return true;
	}
	return false;
}

static void read_lock(const struct clr_wait_reader *reader, const struct waiter *waiter,
		      struct wait_reading *reading)
{
	const struct clr *clr = reader->clr;
	struct lock_record record;

	if (!find_lock_record(clr, waiter->registers->r[ABI_SP], &record))
		return;
	reading->wait.endless = record.timeout == NO_TIMEOUT;
	/* The collector may be moving it. */
	name_object(reader, record.object, reading);
	if (strcmp(reading->object, THREADING "Lock") != 0)
		return;

	uint64_t event = clr_pointer(clr, record.object, LOCK_EVENT);
	uint64_t handle =
		clr_pointer(clr, clr_pointer(clr, event, EVENT_SAFE_HANDLE), SAFE_HANDLE_VALUE);

	reading->wait.id = handle ? HANDLE_MARK | handle : 0;
	if (clr_field(clr, record.object, LOCK_STATE, 4) & IS_LOCKED)
		reading->holder_own_tid = (pid_t)clr_field(clr, record.object, LOCK_OS_ID, 4);
}

void clr_wait_read(const struct clr_wait_reader *reader, const struct waiter *waiter,
		   struct wait_reading *reading)
{
	struct wait_reading found = {
		.wait = { .call = reading->wait.call, .endless = reading->wait.endless },
	};
	const struct rule *rule = find_rule(waiter);
	struct monitor_record record;

	if (find_monitor_record(reader, waiter, &record))
		read_monitor(reader, &record, &found);
	else if (!rule)
		return;
	else if (rule->kind == WAIT_LOCK)
		read_lock(reader, waiter, &found);

	if (rule && found.wait.kind != WAIT_MONITOR) {
		found.wait.kind = rule->kind;
		text_copy(found.object, sizeof(found.object),
			  rule->kind == WAIT_SLEEP ? "" : rule->type);
	}
	/* It has just been given the lock. */
	if (found.holder_own_tid == waiter->own_tid)
		found.holder_own_tid = 0;
	*reading = found;
}
