/*
 * Copies between the model and the messages of a frame. Each function serves both directions, so
 * that what is saved and what is loaded cannot drift apart. A message that is being saved borrows
 * from the model; a model that is being loaded takes nothing of the message, and trusts none of it.
 */
#pragma once

#include "history/history.pb-c.h"
#include "model/table.h"

enum {
	HISTORY_MOST_SITES = 1024, /* of one process, which is more than the collector keeps */
};

struct transfer {
	bool saving;
	struct arena *scratch; /* for the arrays and inner messages that saving needs */
	/* The frame's lists of these. Saving adds to them; loading gives NULL for a bad id. */
	uint32_t (*id_of_stack)(struct transfer *transfer, const struct stack *stack);
	uint32_t (*id_of_location)(struct transfer *transfer, const struct location *location);
	const struct stack *(*stack_of)(struct transfer *transfer, uint32_t id);
	const struct location *(*location_of)(struct transfer *transfer, uint32_t id);
};

/* An initialised message in the scratch arena. */
void *transfer_new(struct transfer *transfer, const ProtobufCMessageDescriptor *kind);

/* Without its processes. */
void transfer_table(struct transfer *transfer, History__Table *message, struct table *table);
void transfer_call(struct transfer *transfer, History__Call *message, struct frame *frame);
/* Without its key and its time left. */
void transfer_limit(struct transfer *transfer, History__Limit *message, struct limit *limit);

/* These leave out the command line and whatever goes by the frame's time. */
void transfer_identity(struct transfer *transfer, History__Identity *message,
		       struct process *process);
void transfer_figures(struct transfer *transfer, History__Figures *message,
		      struct process *process);
/* Loading replaces the process's counts and sites. */
void transfer_spawns(struct transfer *transfer, History__Spawns *message, struct process *process);

/* A loaded thread borrows its name and the text of its wait from the message. */
void transfer_thread(struct transfer *transfer, History__Thread *message, struct thread *thread);
void transfer_parked(struct transfer *transfer, History__Parked *message,
		     struct parked_group *group);
