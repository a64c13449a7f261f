/* The query phase. */
#ifndef GRUNNING_SQL_EXECUTOR_H
#define GRUNNING_SQL_EXECUTOR_H

#include "examples/sql/database.h"
#include "examples/sql/workload.h"

/* Fills in the executions and the totals. False, having said why, if the runtime cannot start. */
bool execute(struct workload *workload, struct database *database);

#endif
