/* <grunning/trace.h>, and what the built-in events say. */
#include "base/atomic.h"
#include "base/time.h"
#include "tests/probes/trace/recording.h"

#include <grunning/embed.h>
#include <grunning/rt.h>
#include <grunning/trace.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

SUITE(api);

static grunning_event *tick;
static struct grunning_trace_result result = { .size = sizeof(result) };

static void begin(const char *events, size_t buffer_size)
{
	struct grunning_trace_opts opts = { sizeof(opts), events, "here", buffer_size };

	cr_assert_eq(grunning_event_define(&tick, "test", "tick"), 0);
	cr_assert_eq(grunning_trace_start("t", &opts), 0, "%s", grunning_trace_message());
}

static void end(void)
{
	cr_assert_eq(grunning_trace_stop(&result), 0, "%s", grunning_trace_message());
	read_trace("t");
	cr_assert(has_end() && count_rows("trace_partition_end", "here", "") == 1);
	cr_assert_eq(dropped(), (int64_t)result.dropped);
}

Test(api, any_text_survives_and_is_no_formula)
{
	char bytes[256] = "";
	const char *const texts[] = { "a,b",	  "say \"hi\"",	  "two\r\nlines", "=1+1",
				      "+x",	  "-x",		  "@x",		  "\t=x",
				      "a;=cmd",	  "100%2C",	  " padded ",	  "żółw 🐢",
				      "\xff\xc3", "\u202e\u202c", bytes };

	for (int i = 1; i < 128; i++)
		bytes[i - 1] = (char)(2 * i);
	begin(NULL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		cr_assert_eq(grunning_event_emit(tick, texts[i], texts[i]), 0);
	end();
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		cr_expect_eq(count_rows("tick", texts[i], texts[i]), 1, "text %zu", i);
	assert_has(slurp("t"), ",żółw 🐢\n");
	cr_assert_eq(count_rows("trace_component", "tick", "test"), 1);
}

Test(api, text_of_each_length_is_whole_until_the_limit_and_then_cut)
{
	char text[GRUNNING_EVENT_MESSAGE_MAX + 2] = "";
	size_t length = 0;

	begin(NULL, 0);
	for (size_t i = 0; i <= GRUNNING_EVENT_MESSAGE_MAX; i++) {
		text[i] = ",;\"%\n"[i % 5];
		cr_assert_eq(grunning_event_emit(tick, text, text),
			     i < GRUNNING_EVENT_UID_MAX ? 0 : -E2BIG);
	}
	end();
	for_each_row(row) {
		if (!is(row->event, "tick"))
			continue;
		length += length < GRUNNING_EVENT_MESSAGE_MAX;
		cr_assert(strlen(row->message) == length && !memcmp(row->message, text, length));
		cr_assert_eq((int64_t)strlen(row->uid), min64(length, GRUNNING_EVENT_UID_MAX));
	}
	cr_assert_eq(length, GRUNNING_EVENT_MESSAGE_MAX);
}

Test(api, text_may_end_where_memory_does)
{
	size_t page = getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *nul = pages + page - 1;

	cr_assert(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
	for (size_t i = 0; i < page - 1; i++)
		pages[i] = (char)('a' + i % 26);
	begin(NULL, 0);
	for (int length = 1; length <= 70; length++)
		cr_assert_eq(grunning_event_emit(tick, nul - length, nul - length), 0);
	end();
	for (int length = 1; length <= 70; length++)
		cr_expect_eq(count_rows("tick", nul - length, nul - length), 1);
}

Test(api, sync_record_places_events_in_real_time)
{
	int64_t before = read_clock(CLOCK_REALTIME);

	begin(NULL, 0);
	grunning_event_emit(tick, NULL, NULL);
	end();

	char *fraction;
	int64_t epoch = strtoll(strstr(rows[1].message, "::0.000000000:") + 14, &fraction, 10);

	epoch = epoch * SECOND + strtoll(fraction + 1, NULL, 10);
	cr_assert(before <= epoch &&
		  epoch + rows[row_count - 1].time <= read_clock(CLOCK_REALTIME) + MILLISECOND);
}

Test(api, events_are_chosen_by_component_and_name)
{
	static const struct {
		const char *list, *expected;
	} cases[] = { { "", "abc" },	      { "sql", "ab" },	   { "parse_*", "ac" },
		      { "sql/parse_*", "a" }, { "-sql", "c" },	   { "*, -sql,step", "bc" },
		      { "net/step", "" },     { "s?l,-step", "a" } };
	grunning_event *events[3];

	cr_assert_eq(grunning_event_define(&events[0], "sql", "parse_query"), 0);
	cr_assert_eq(grunning_event_define(&events[1], "sql", "step"), 0);
	cr_assert(!grunning_event_enabled(events[0]));
	begin("nothing", 0);
	cr_assert_eq(grunning_event_define(&events[2], "net", "parse_packet"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cr_assert_eq(grunning_trace_select(cases[i].list), 0);
		for (int e = 0; e < 3; e++)
			grunning_event_emit(events[e], "x", cases[i].list);
	}
	end();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *const names[] = { "parse_query", "step", "parse_packet" };

		for (int e = 0; e < 3; e++)
			cr_expect_eq(count_rows(names[e], "x", cases[i].list),
				     !!strchr(cases[i].expected, 'a' + e), "%s", cases[i].list);
	}
}

Test(api, bad_calls_are_refused_with_a_cause)
{
	struct grunning_trace_opts opts = { .size = sizeof(opts), .events = "sql/a/b" };
	grunning_event *event;

	cr_expect_eq(grunning_trace_stop(NULL), -ESRCH);
	cr_expect_eq(grunning_trace_select("x"), -ESRCH);
	cr_expect_eq(grunning_trace_start(NULL, NULL), -EINVAL);
	cr_expect_eq(grunning_trace_start("t", &opts), -EINVAL);
	assert_has(grunning_trace_message(), "'sql/a/b'");
	cr_expect_eq(grunning_trace_start("no/such/t", NULL), -ENOENT);
	assert_has(grunning_trace_message(), "no/such/t");
	cr_expect_eq(grunning_trace_start("/dev/full", NULL), -ENOSPC);
	cr_expect_eq(grunning_trace_start("tcp://127.0.0.1", NULL), -EINVAL);
	begin(NULL, 0);
	cr_expect_eq(grunning_trace_start("u", NULL), -EBUSY);
	cr_expect_eq(grunning_event_define(&event, "test", "a,b"), -EINVAL);
	cr_expect_eq(grunning_event_define(&event, "", "a"), -EINVAL);
	cr_expect_eq(grunning_event_define(&event, "thread", "running"), -EEXIST);
	cr_expect_eq(grunning_event_define(&event, "test", "trace_dropped"), -EEXIST);
	cr_expect_eq(grunning_event_define(&event, "other", "tick"), -EEXIST);
	cr_expect(!grunning_event_define(&event, "test", "tick") && event == tick);
	end();
}

Test(api, a_full_ring_drops_and_the_trace_says_how_many_and_where)
{
	enum {
		EVENTS = 200000
	};
	int64_t refused = 0, next = 0;
	char number[16];

	begin(NULL, 4096);
	for (int i = 0; i < EVENTS; i++) {
		snprintf(number, sizeof(number), "%d", i);
		refused += grunning_event_emit(tick, NULL, number) == -ENOBUFS;
	}
	end();
	cr_assert(refused > 0 && dropped() == refused);
	cr_assert_eq(result.events + result.dropped, EVENTS);
	for_each_row(row) {
		if (is(row->event, "trace_dropped"))
			next += strtoll(row->message, NULL, 10);
		else if (is(row->event, "tick") && strtoll(row->message, NULL, 10) != next++)
			cr_assert_fail("%s stands where %" PRId64 " should", row->message,
				       next - 1);
	}
	cr_assert_eq(next, EVENTS);
}

static grunning_task *create(const char *name, char uid[32])
{
	struct grunning_task_opts opts = { .size = sizeof(opts), .name = name };
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };
	grunning_task *task;

	cr_assert(!grunning_task_create(&task, &opts) && !grunning_task_snapshot(task, &snapshot));
	snprintf(uid, 32, "thread.%" PRIu64, snapshot.id);
	return task;
}

/* "event uid message", with each thread as a letter. */
static void expect_story(char uids[][32], const char *expected)
{
	char story[2048] = "", *at = story;

	for_each_row(row) {
		const char *words[] = { row->uid, row->message };

		if (!row->source || !strncmp(row->event, "trace_", 6) || is(row->event, "END"))
			continue;
		at = stpcpy(at, row->event);
		for (int i = 0; i < 2 && *words[i]; i++) {
			const char *word = is(words[i], uids[0]) ? "A" : words[i];

			at = stpcpy(stpcpy(at, " "), is(word, uids[1]) ? "B" : word);
		}
		at = stpcpy(at, "; ");
	}
	cr_assert_str_eq(story, expected, "%s", story);
}

Test(api, every_transition_is_told_with_its_cause)
{
	grunning_account *tenant;
	char uids[2][32];

	begin(NULL, 0);
	cr_assert(!grunning_worker_attach() && !grunning_account_create(&tenant, NULL, "acme"));

	grunning_task *a = create("first", uids[0]);

	grunning_switch(a, GRUNNING_RUNNABLE);
	grunning_account_enter(tenant);

	grunning_task *b = create(NULL, uids[1]);

	grunning_switch(b, GRUNNING_WAIT_MUTEX);
	grunning_task_set_name(b, "second");
	grunning_task_ready(a);
	grunning_event_emit(tick, NULL, "hello");
	grunning_task_destroy(b);
	grunning_worker_idle(true);
	grunning_task_destroy(a);
	cr_assert_eq(grunning_worker_detach(), 0);
	end();
	expect_story(uids,
		     "scheduler worker.0; spawn A worker.0; name A first; runnable A; "
		     "running A; account A acme; spawn B A; account B acme; runnable B; "
		     "wait:mutex A; running B; name B second; runnable A B; tick B hello; "
		     "dead B; scheduler worker.0; idle worker.0; dead A; detached worker.0; ");
	grunning_account_release(tenant);
}

Test(api, each_later_trace_starts_with_the_states_that_it_finds)
{
	char uids[2][32];

	cr_assert_eq(grunning_worker_attach(), 0);

	grunning_task *a = create("first", uids[0]);

	grunning_switch(a, GRUNNING_RUNNABLE);
	uids[1][0] = '\0';
	for (int i = 0; i < 3; i++) {
		usleep(10); /* for a coarse counter to move */
		begin(NULL, 0);
		grunning_syscall_begin();
		end();
		grunning_syscall_end();
		expect_story(uids, "name A first; running A initial; syscall A; ");
		for_each_row(row)
			if (is(row->event, "running"))
				cr_assert(is(row->source, "worker.0"));
	}
	grunning_task_destroy(a);
}

static void *emit_once(UNUSED void *arg)
{
	grunning_event_emit(tick, NULL, NULL);
	return NULL;
}

static int64_t mapped_pages(void)
{
	return strtoll(slurp("/proc/self/statm"), NULL, 10);
}

Test(api, kernel_threads_come_and_go_and_their_rings_with_them)
{
	enum {
		THREADS = 200,
		RING = 64 << 20
	};
	pthread_t thread;

	begin(NULL, RING);

	int64_t before = mapped_pages();

	for (int i = 0; i < THREADS; i++)
		cr_assert(!pthread_create(&thread, NULL, emit_once, NULL) &&
			  !pthread_join(thread, NULL));
	while ((mapped_pages() - before) * getpagesize() > (int64_t)RING * THREADS / 4)
		usleep(1000);
	end();
	cr_assert(count_rows("tick", NULL, NULL) == THREADS && !dropped());
	for_each_row(row)
		if (is(row->event, "tick"))
			cr_assert(is(row->uid, row->source) && is(row->uid + 8, row->tid));
}

static uint64_t emitted;

static void emit_until_preempted(UNUSED void *arg)
{
	struct grt_stats stats = { .size = sizeof(stats) };

	do {
		for (int i = 0; i < 100; i++) {
			grunning_event_emit(tick, "hog.1", "a message of some length");
			grunning_task_set_name(grunning_task_self(), "hog");
		}
		add_fetch(emitted, 100);
		grt_stats_read(&stats);
	} while (stats.can_park && stats.parks < 10);
}

static void spawn_hogs(UNUSED void *arg)
{
	for (int i = 0; i < 3; i++)
		grt_spawn(NULL, emit_until_preempted, NULL, NULL);
}

/* In a ring that keeps filling, so the trace stays small. */
Test(api, parking_a_thread_never_splits_an_event)
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = 1, .quantum_ns = MILLISECOND };

	begin("tick,name,preempted", 4096);
	cr_assert_eq(grt_run(spawn_hogs, NULL, &opts), 0);
	end();
	cr_assert_eq(count_rows("tick", NULL, NULL),
		     count_rows("tick", "hog.1", "a message of some length"));
	cr_assert_geq(result.events + result.dropped, emitted);
	cr_assert_eq(count_rows("trace_dropped", "", NULL), 0, "a switch came in mid-event");
}

static void on_alarm(UNUSED int signal)
{
	grunning_event_emit(tick, "handler", NULL); /* NOLINT: it is async-signal-safe. */
	add_fetch(emitted, 1);
}

Test(api, an_event_from_a_signal_handler_is_kept_or_counted)
{
	struct itimerval often = { { .tv_usec = 200 }, { .tv_usec = 200 } };
	struct sigaction action = { .sa_handler = on_alarm };
	uint64_t ours = 0;

	begin(NULL, 16384);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; load(emitted) < 200; ours++)
		grunning_event_emit(tick, "loop", "text");
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	end();
	cr_assert_eq(result.events + result.dropped, ours + emitted);
	cr_assert_eq(count_rows("tick", "loop", "text") + count_rows("tick", "handler", ""),
		     result.events);
}

static bool must_end;

static void *emit_for_ever(UNUSED void *arg)
{
	while (!load(must_end))
		grunning_event_emit(tick, "racer", "text");
	return NULL;
}

Test(api, traces_start_and_stop_under_a_busy_producer)
{
	pthread_t thread;

	cr_assert_eq(grunning_event_define(&tick, "test", "tick"), 0);
	cr_assert_eq(pthread_create(&thread, NULL, emit_for_ever, NULL), 0);
	for (int i = 0; i < 30; i++) {
		begin(NULL, (size_t)4096 << i % 4);
		await_text("t", "racer");
		end();
		cr_assert_eq(count_rows("tick", "racer", "text"), result.events);
	}
	store(must_end, true);
	pthread_join(thread, NULL);
}
