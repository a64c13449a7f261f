/* What the tests of metrics share: reading a scrape, and talking to servers that they started. */
#ifndef GRUNNING_TESTS_SIGNALS_SCRAPE_H
#define GRUNNING_TESTS_SIGNALS_SCRAPE_H

#include "tests/libgrunning/ledger/fixture.h"

#include <grunning/metrics.h>

grunning_metrics *new_metrics(unsigned max_accounts, unsigned max_depth);

/* Valid until the next call. */
const char *scrape(grunning_metrics *metrics);

/* The value of a series such as `name{a="b"}`, times 1e9; -1 if it is absent. Fails on two. */
int64_t value_of(const char *text, const char *series);
int64_t cpu_of(const char *text, const char *label);
int count_of(const char *text, const char *part);

/* On the fake clock and an attached worker: runs a task in the account for that long. */
void spend(grunning_account *account, int64_t nanos);

/* To 127.0.0.1; -1 if it is refused. */
int connect_to(int port);

/* All that comes until the end of the stream; then closes it. Valid until the next call. */
const char *read_to_end(int fd);
const char *exchange_with(int port, const char *request);

#endif
