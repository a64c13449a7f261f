/* The results of a workload that has run. */
#ifndef GRUNNING_SQL_REPORT_H
#define GRUNNING_SQL_REPORT_H

#include "tools/sql/workload.h"

/* Both write to standard output, and leave its errors for the caller to find. */
void report_tables(const struct workload *workload);
void report_json(const struct workload *workload);

/* Names each query that failed on standard error, and returns whether any did. */
bool report_failures(const struct workload *workload);

#endif
