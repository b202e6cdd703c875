/* The operations of local_reader, and the helpers of the largest. */
#pragma once

#include "reader/image.h"

void reader_inspect(struct reader *reader, struct inspection *inspection);
void reader_add_mapping(struct reader *reader, const struct image_key *key,
			const struct abi_mapping_record *record);
void reader_unwind(struct reader *reader, struct unwinding *unwinding);
void reader_name_threads(struct reader *reader, const struct image_key *key, struct naming *namings,
			 size_t count);
void reader_sample(struct reader *reader, struct tick *tick, reader_enter_fn *enter, void *context);
void reader_annotate(struct reader *reader, struct tick *tick);

/*
 * Reads the wait of a thread that sleeps into `thread->wait`, with its holder under our ids. Unless
 * `peers` is NULL it finds those too, and charges the time to it.
 */
void holder_read_wait(struct image *image, struct known_thread *thread, struct allowance *peers);
/* Whether somebody else can change what this wait says while its thread sleeps. */
bool holder_can_change(const struct wait *wait);

/* Groups the stacks that have no thread. */
void parked_read(struct target *target, struct tick *tick, struct tick_process *process);
