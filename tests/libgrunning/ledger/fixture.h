/* What the ledger's tests share: the fake clock, and calls that fail the test on an error. */
#ifndef GRUNNING_TESTS_LEDGER_FIXTURE_H
#define GRUNNING_TESTS_LEDGER_FIXTURE_H

#include "base/compiler.h"
#include "libgrunning/seam.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <grunning/embed.h>
#include <pthread.h>

#define TIMEOUT 60

#define assert_equal(actual, expected)                                                  \
	do {                                                                            \
		long long got = (long long)(actual), wanted = (long long)(expected);    \
		cr_assert(got == wanted, "%s is %lld, not %lld", #actual, got, wanted); \
	} while (0)

/* Suite fixtures. Each test is a process of its own, so neither needs undoing. */
void use_fake_clock(void);
void attach_on_fake_clock(void);

/* Wall time passes. Every thread is on a CPU meanwhile, or none is. */
void advance(int64_t nanos);
void steal(int64_t nanos);

/* Moves the wall clock alone, either way. */
void set_wall(int64_t nanos);

grunning_task *new_task(grunning_account *account);
grunning_task *running_task(grunning_account *account);
grunning_account *new_account(grunning_account *parent, const char *name);
pthread_t start_pthread(void *(*fn)(void *), void *arg);
void on_another_pthread(void *(*fn)(void *), void *arg);

/* Also checks that the states add up to the lifetime. */
struct grunning_snapshot snapshot_of(const grunning_task *task);
struct grunning_stats stats_now(void);

/* Runs `fn` in a child process, which must abort with `message` on its standard error. */
void assert_misuse(void (*fn)(void), const char *message);

#endif
