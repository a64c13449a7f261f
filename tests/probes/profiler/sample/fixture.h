/* Running `grunning record` in a scratch folder, and adding up what it wrote. */
#ifndef GRUNNING_TESTS_SAMPLER_FIXTURE_H
#define GRUNNING_TESTS_SAMPLER_FIXTURE_H

#include "base/time.h"
#include "probes/profiler/format/pprof.h"

#include <criterion/criterion.h>

#define SUBJECTS TOP_BUILDDIR "/tests/probes/profiler/sample/subjects"

#define SUITE(name) TestSuite(name, .init = enter_scratch, .fini = leave_scratch, .timeout = 120)

/* Three tests in one. The body that follows has `sampler`, and $SAMPLER is set for its commands. */
#define EACH_SAMPLER(suite, name)              \
	static void name(const char *sampler); \
	Test(suite, name##_with_bpf)           \
	{                                      \
		name(use_sampler("bpf"));      \
	}                                      \
	Test(suite, name##_with_perf)          \
	{                                      \
		name(use_sampler("perf"));     \
	}                                      \
	Test(suite, name##_with_signal)        \
	{                                      \
		name(use_sampler("signal"));   \
	}                                      \
	static void name(UNUSED const char *sampler)

void enter_scratch(void);
void leave_scratch(void);

/* Skips the test, with the reason, unless the sampler works here. */
const char *use_sampler(const char *name);

/* From here on the test is an ordinary user. Skips it if that user cannot reach the build. */
void drop_privileges(void);

/*
 * Runs a shell script in the scratch folder and returns its status. `grunning` and the subjects are
 * on its PATH, and $RECORD is `grunning record` with $SAMPLER at a high rate.
 */
int shell(const char *script);

/* The same, without waiting. Pair with finish(). */
int start(const char *script);
int finish(int pid);

/* What the last script wrote to standard output and error, and a wait for `text` in that. */
const char *output(void);
void await_output(const char *text);

#define assert_says(text) cr_assert(strstr(output(), text), "no '%s' in: %s", text, output())
#define assert_status(script, status) cr_assert_eq(shell(script), status, "%s", output())

/* Reads a profile, which the functions below then look at. */
const struct profile *load_profile(const char *path);

/* Runs the script, which must succeed, and reads grunning.pb.gz. */
const struct profile *record(const char *script);

/* Samples match if they have everything that is not NULL. */
struct query {
	const char *account;
	const char *thread;
	const char *reason;
	const char *function; /* anywhere in the stack */
	const char *caller;   /* further out than that */
	const char *leaf;     /* the innermost function that is not inlined; "" if it has no name */
	const char *file;     /* a part of the path of the leaf's mapping */
};

int64_t sum_of(struct query query, unsigned value);

#define count(...) sum_of((struct query){ __VA_ARGS__ }, 0)
#define weight(...) sum_of((struct query){ __VA_ARGS__ }, 1)
#define EVERYTHING .account = NULL

/* The ledger's figures for an account; fails if the profile has none. */
struct profile_account exact(const char *path);

#define assert_between(value, least, most)                                                         \
	do {                                                                                       \
		int64_t seen = (value), low = (least), high = (most);                              \
		cr_assert(seen >= low && seen <= high, "%s is %lld, not %lld to %lld\n%s", #value, \
			  (long long)seen, (long long)low, (long long)high, output());             \
	} while (0)

/* Generous: perf's clock also counts time that a hypervisor took, and perf misses the kernel's. */
#define assert_about_ms(value, millis) \
	assert_between(value, (millis)*MILLISECOND * 6 / 10, (millis)*MILLISECOND * 16 / 10)

#endif
