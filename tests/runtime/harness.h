/*
 * What the runtime's tests share.
 *
 * They run under Criterion, and also under standalone.c, because Criterion does not survive TSan,
 * Valgrind or qemu-user. So they use only Test() and the checks below.
 */
#ifndef GRT_TESTS_HARNESS_H
#define GRT_TESTS_HARNESS_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/rt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TIMEOUT 120

#ifdef STANDALONE

void register_test(const char *name, void (*fn)(void));

#define TEST(suite, name)                                                        \
	static void test_##suite##_##name(void);                                 \
	__attribute__((constructor)) static void register_##suite##_##name(void) \
	{                                                                        \
		register_test(#suite "/" #name, test_##suite##_##name);          \
	}                                                                        \
	static void test_##suite##_##name(void)

#else

#include <criterion/criterion.h>

#define TEST(suite, name) Test(suite, name, .timeout = TIMEOUT)

#endif

/* A test whose body is the main green thread. The rest are fields of struct grt_opts. */
#define GREEN_TEST(suite, name, ...)                                          \
	static void green_##name(void *unused);                               \
	TEST(suite, name)                                                     \
	{                                                                     \
		struct grt_opts opts = { .size = sizeof(opts), __VA_ARGS__ }; \
                                                                              \
		equal(grt_run(green_##name, NULL, &opts), 0);                 \
	}                                                                     \
	static void green_##name(UNUSED void *unused)

/* These end the test's process, so they work on any thread and any stack. */
_Noreturn void fail(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
_Noreturn void skip(const char *reason); /* Not from a green thread. */

#define check(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))

void check_range(const char *file, int line, const char *what, long long actual, long long low,
		 long long high);

#define within(actual, low, high) \
	check_range(__FILE__, __LINE__, #actual, (long long)(actual), low, high)
#define equal(actual, expected) within(actual, (long long)(expected), (long long)(expected))

#define contains(text, part) \
	(strstr(text, part) ? (void)0 : fail(__FILE__, __LINE__, "no \"%s\" in:\n%s", part, text))

grt_thread *spawn(void (*fn)(void *), void *arg);
grt_thread *spawn_as(const char *name, grunning_account *account, void (*fn)(void *), void *arg);
void join(grt_thread *thread);

/* Runs `count` threads to their end; each gets its index as its argument. */
void run_many(unsigned count, void (*fn)(void *));

void do_nothing(void *unused);

/* Computes, with no checkpoint, until *(bool *)flag is set. */
void spin_until(void *flag);

/* Computes, with no checkpoint, for this much of the caller's CPU time. */
void burn(int64_t nanos);

/* Also checks that the states add up to the lifetime. */
struct grunning_snapshot snapshot_of(const grt_thread *thread);
void await_state(const grt_thread *thread, enum grunning_state state);

struct grt_stats stats_now(void);
grt_chan *new_chan(size_t item_size, size_t capacity);
pthread_t start_pthread(void *(*fn)(void *), void *arg);
int64_t soon(void); /* a deadline that passes */

/* Skips the test where a signal cannot stop a thread at any instruction. */
void need_signals(void);

/* Skips the test under a sanitizer, Valgrind or an emulator. */
void need_bare_machine(const char *why);
bool under_emulator(void);
bool under_valgrind(void);

/* Runs fn() in a child process. Returns its wait status, and its standard error in `output`. */
int run_child(void (*fn)(void), char *output, size_t size);

/* Runs `fn` as the main green thread of a child, which must abort. Returns its standard error. */
const char *dying_words(void (*fn)(void *));

#endif
