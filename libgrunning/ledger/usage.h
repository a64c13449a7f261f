/* An account's time as any thread sees it. All of this is for use in a read section. */
#ifndef GRUNNING_USAGE_H
#define GRUNNING_USAGE_H

#include "libgrunning/ledger/task.h"

/*
 * What is in the account's cells, and in the intervals that workers have open for it. It passes
 * through no high-water mark. Live tasks have more; read those afterwards, or a wait counts twice.
 */
struct usage gr_account_usage(const grunning_account *account);

/*
 * The task's waits that are in no cell yet, by state. Returns the account that they belong to, with
 * its ancestors; NULL if there are none, since the task has ended.
 */
const grunning_account *gr_task_uncharged_waits(const grunning_task *task,
						ticks_t waits[GRUNNING_STATES]);

#endif
