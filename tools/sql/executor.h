/* The query phase. */
#ifndef GRUNNING_SQL_EXECUTOR_H
#define GRUNNING_SQL_EXECUTOR_H

#include "tools/sql/database.h"
#include "tools/sql/workload.h"

/* Fills in the executions and the totals. False, having said why, if the runtime cannot start. */
bool execute(struct workload *workload, struct database *database);

#endif
