/* What the tests of both adapters share. Unlike the ledger's fixture, it is also C++. */
#ifndef GRUNNING_TESTS_ADAPTERS_COMMON_H
#define GRUNNING_TESTS_ADAPTERS_COMMON_H

#include <criterion/criterion.h>
#include <grunning/embed.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "tests/libgrunning/ledger/fixture.h"

/* Tasks that have not been destroyed. */
int count_tasks(void);

/* By the bounds that the caller's task has; 0 unless the caller is just below their top. */
size_t own_stack_size(void);

struct grunning_worker_snapshot first_worker(void);

#ifdef __cplusplus
}
#endif

#endif
