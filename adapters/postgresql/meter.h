/* Bills each plan node to an account of its own while the executor runs. */
#ifndef PG_GRUNNING_METER_H
#define PG_GRUNNING_METER_H

#include "plan.h"

#pragma GCC visibility push(hidden)

/* The node that is being billed, or NULL outside every metered plan. */
extern struct node *current_node;

/* Whether a statement that starts now would have room for a tree of accounts. */
bool meter_has_room(void);

/*
 * These go around one call of the executor. meter_end() must follow even if meter_begin() throws.
 * It returns to the caller's account, adds to each node's local_ns, and releases every account.
 */
void meter_begin(struct plan *plan);
void meter_end(struct plan *plan);

#pragma GCC visibility pop

#endif
