/* The ledger, audited: each thread's times, worked out again from nothing but the trace. */
#include "tests/probes/trace/recording.h"

#include <stdlib.h>

SUITE(audit);

struct account {
	int64_t running, syscall, lifetime;
	int64_t switches, preemptions;
	int64_t slices;
};

static bool is_state(const char *event)
{
	return is(event, "running") || is(event, "syscall") || is(event, "runnable") ||
	       is(event, "preempted") || is(event, "dead") || !strncmp(event, "wait:", 5);
}

/* A slice on the CPU ends at the thread's next state in the same source. */
static const struct row *end_of_slice(const struct row *start)
{
	for (const struct row *row = start + 1; row < rows + row_count; row++)
		if (is(row->uid, start->uid) && is_state(row->event) && is(row->tid, start->tid))
			return row;
	cr_assert_fail("a slice of %s never ends", start->uid);
	return NULL;
}

static struct account recompute(const char *uid)
{
	struct account sums = { 0 };

	for_each_row(row) {
		if (!is(row->uid, uid))
			continue;
		if (is(row->event, "running") || is(row->event, "syscall")) {
			bool runs = is(row->event, "running");

			*(runs ? &sums.running : &sums.syscall) +=
				end_of_slice(row)->time - row->time;
			sums.switches += runs ? 1 : -1; /* A return from a syscall is no switch. */
			sums.slices++;
		}
		sums.lifetime += (is(row->event, "dead") - is(row->event, "spawn")) * row->time;
		sums.preemptions += is(row->event, "preempted");
	}
	return sums;
}

static int64_t next_number(char **at)
{
	return strtoll(*at, at, 10);
}

/* Rounding a counter's ticks to nanoseconds moves each end of a slice by less than one. */
static void audit(int64_t rounding)
{
	json_t *summary = parsed(run(TRACE "summary --json t"));
	int threads = 0;
	char uid[32];

	read_trace("t");
	cr_assert(dropped() == 0 && has_end());
	for (char *at = (char *)slurp("run.out"); *at; at++, threads++) {
		snprintf(uid, sizeof(uid), "thread.%" PRId64, next_number(&at));

		struct account trace = recompute(uid);
		int64_t running = next_number(&at), syscall = next_number(&at);

		cr_expect_gt(running, 0);
		cr_expect_leq(llabs(trace.running - running), rounding * trace.slices,
			      "%s ran %" PRId64 " ns by the trace, %" PRId64 " by the ledger", uid,
			      trace.running, running);
		cr_expect_eq(nanos(find(summary, "threads", "uid", uid), "running"), trace.running);
		cr_expect_leq(llabs(trace.syscall - syscall), rounding * trace.slices);
		cr_expect_leq(llabs(trace.lifetime - next_number(&at)), rounding);
		cr_expect_eq(trace.switches, next_number(&at));
		cr_expect_eq(trace.preemptions, next_number(&at));
	}
	cr_assert_eq(threads, 20);

	const char *const ways_out[] = { "syscall",    "preempted", "wait:sleep",
					 "wait:mutex", "wait:join", "wait:suspended" };

	for (size_t i = 0; i < ARRAY_SIZE(ways_out); i++)
		cr_expect_gt(count_rows(ways_out[i], NULL, NULL), 0, "no %s", ways_out[i]);
}

Test(audit, trace_agrees_with_the_ledger_to_a_nanosecond_a_slice)
{
	expect_status(RUN("env", "GRUNNING_TRACE=t", UNAWARE), 0);
	cr_assert_str_empty(slurp("run.err"));
	audit(1);
}

Test(audit, trace_equals_the_ledger_when_a_tick_is_a_nanosecond)
{
	setenv("GRUNNING_CLOCK", "monotonic", true);
	expect_status(RUN(GRUNNING, "trace", "record", "-o", "t", UNAWARE), 0);
	audit(0);
}

/* The tracer brings a second libgrunning with it, whose ledger is empty. */
Test(audit, a_program_with_libgrunning_linked_in_is_traced_too)
{
	expect_status(RUN("env", "GRUNNING_TRACE=t",
			  ("LD_LIBRARY_PATH=" TOP_BUILDDIR "/probes/.libs"),
			  (TOP_BUILDDIR "/tests/probes/trace/unaware-static")),
		      0);
	cr_assert_str_empty(slurp("run.err"));
	audit(1);
}

Test(audit, trace_and_wait_profile_run_at_once)
{
	expect_status(RUN(GRUNNING, "record", "--wait", "-o", "waits.pb.gz", "--", "env",
			  "GRUNNING_TRACE=t", UNAWARE),
		      0);
	assert_has(slurp("run.err"), "of waiting");
	cr_assert(!strstr(slurp("run.err"), ": 0 samples"), "%s", slurp("run.err"));
	audit(1);
}
