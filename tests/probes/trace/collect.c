/* `grunning trace collect` and its producers, over real sockets. */
#include "base/time.h"
#include "probes/trace/protocol/wire.h"
#include "tests/probes/trace/recording.h"

#include <signal.h>
#include <stdlib.h>

SUITE(collect);

#define COLLECT GRUNNING, "trace", "collect"
#define SOCKET "ipc://socket"

/* Points GRUNNING_TRACE at the collector, once it listens. */
static pid_t await_collector(pid_t collector)
{
	char address[256];

	await_text("collector.err", "\n");
	cr_assert_eq(sscanf(slurp("collector.err"), "grunning trace collect: listening on %255s",
			    address),
		     1, "%s", slurp("collector.err"));
	setenv("GRUNNING_TRACE", address, true);
	return collector;
}

#define START_COLLECTOR(...) await_collector(START("collector", COLLECT, __VA_ARGS__))

/* A producer that exits within a second waits no longer than that to be heard; so these stay. */
#define NAMED(name) "env", ("GRUNNING_TRACE_PARTITION=" name), TICKER
#define UNTIL_HEARD "tick=1", "await=heard"

static void expect_clean_exit(pid_t child)
{
	cr_assert_eq(finish(child), 0, "%s", slurp("collector.err"));
}

Test(collect, many_processes_are_merged_under_their_partitions)
{
	pid_t collector = START_COLLECTOR("-l", "tcp://127.0.0.1:*", "-o", "t", "-n", "3");
	const char *const names[] = { "web", "db", "db-2" };
	pid_t producers[] = { START("a", NAMED("web"), UNTIL_HEARD, "tick=20000"),
			      START("b", NAMED("db"), UNTIL_HEARD, "tick=20000"),
			      START("c", NAMED("db"), UNTIL_HEARD, "tick=20000") };

	await_text("t", "trace_partition,web,ticker");
	await_text("t", "trace_partition,db-2,");
	touch("heard");
	for (int i = 0; i < 3; i++)
		expect_clean_exit(producers[i]);
	expect_clean_exit(collector);
	assert_has(slurp("collector.err"), "60003 events from 3 processes, 0 dropped");
	read_trace("t");
	cr_assert(has_end());
	for (int i = 0; i < 3; i++) {
		int64_t next = 0;

		for_each_row(row)
			if (is(row->event, "tick") && is(row->partition, names[i]))
				next += strtoll(row->message, NULL, 10) == next;
		cr_assert_eq(next, 20001);
		cr_assert_eq(count_rows("trace_partition_end", names[i], ""), 1);
	}
}

/* The producers' own clocks start 300 ms apart. */
Test(collect, producers_are_put_on_one_clock)
{
	pid_t collector = START_COLLECTOR("-l", SOCKET, "-o", "t", "-n", "2");
	pid_t early = START("a", NAMED("a"), UNTIL_HEARD, "clock", "clock", "clock");

	await_text("t", "trace_partition,a,");
	usleep(300000);

	pid_t late = START("b", NAMED("b"), UNTIL_HEARD, "clock", "clock", "clock");
	int64_t offsets[] = { INT64_MAX, INT64_MAX };

	await_text("t", "trace_partition,b,");
	touch("heard");
	expect_clean_exit(early);
	expect_clean_exit(late);
	expect_clean_exit(collector);
	read_trace("t");
	cr_assert_eq(count_rows("tick", "clock.1", NULL), 6);
	for_each_row(row) {
		int64_t *offset = is(row->uid, "clock.1") ? &offsets[*row->partition - 'a'] : NULL;

		if (offset)
			*offset = min64(*offset, row->time - strtoll(row->message, NULL, 10));
	}
	cr_assert_lt(llabs(offsets[0] - offsets[1]), 100 * MILLISECOND);
}

Test(collect, the_collector_chooses_the_events_and_feeds_a_live_consumer)
{
	pid_t collector = START_COLLECTOR("-l", SOCKET, "-o", "-", "-e", "tick");
	pid_t producer = START("a", TICKER, "tock=5", UNTIL_HEARD, "tock=5", "tick=1");

	await_text("collector.out", ",tick,test.1,5\n");
	touch("heard");
	expect_clean_exit(producer);
	kill(collector, SIGINT);
	expect_clean_exit(collector);
	read_trace("collector.out");
	cr_assert(count_rows("tick", NULL, NULL) == 2 && !count_rows("tock", NULL, NULL));
	cr_assert(has_end() && !dropped());
}

Test(collect, an_absent_collector_stalls_nobody)
{
	expect_status(RUN("env", ("GRUNNING_TRACE=" SOCKET), TICKER, "tick=500000"), 0);
	assert_has(slurp("run.err"), "no collector answered at " SOCKET);
}

Test(collect, a_stopped_collector_stalls_nobody_and_the_loss_is_counted)
{
	pid_t collector = START_COLLECTOR("-l", SOCKET, "-o", "t", "-n", "1");

	setenv("GRUNNING_TRACE_BUFFER", "4", true);

	pid_t producer = START("a", TICKER, UNTIL_HEARD, "tick=999999", "touch=done", "await=end");

	await_text("t", ",tick,");
	kill(collector, SIGSTOP);
	touch("heard");
	while (access("done", F_OK))
		usleep(1000);
	kill(collector, SIGCONT);
	touch("end");
	expect_clean_exit(producer);
	expect_clean_exit(collector);
	read_trace("t");
	cr_assert_gt(dropped(), 0);
	cr_assert_eq(count_rows("tick", NULL, NULL) + dropped(), 1000000);
}

Test(collect, a_producer_finds_a_late_collector_and_then_its_successor)
{
	setenv("GRUNNING_TRACE", SOCKET, true);

	pid_t producer = START("a", TICKER, UNTIL_HEARD, "tick=1", "await=end", "tick=1");
	pid_t first = START_COLLECTOR("-l", SOCKET, "-o", "first");

	await_text("first", ",tick,test.1,0\n");
	kill(first, SIGTERM);
	expect_clean_exit(first);
	assert_has(slurp("collector.err"), "1 of 1 processes had not ended");
	unlink("collector.err");

	pid_t second = START_COLLECTOR("-l", SOCKET, "-o", "t", "-n", "1");

	/* That event is for the first collector or, if the producer has noticed, the second. */
	usleep(500000);
	touch("heard");
	await_text("t", "trace_partition,");
	usleep(500000);
	touch("end");
	expect_clean_exit(producer);
	expect_clean_exit(second);
	read_trace("t");
	cr_assert_eq(count_rows("tick", NULL, NULL) + dropped(), 2);
	cr_assert_eq(count_rows("trace_component", "tick", "test"),
		     count_rows("tick", NULL, NULL) > 0);
}

static void send_chunk(void *socket, struct envelope *envelope, const char *lines)
{
	char message[1024];
	char *end = stpcpy(mempcpy(message, envelope, sizeof(*envelope)), lines);

	cr_assert_gt(zmq_send(socket, message, end - message, 0), 0);
}

Test(collect, what_is_not_a_trace_is_kept_out_and_a_lost_chunk_is_counted)
{
	static const char *const bad[] = {
		"garbage\n",
		"0.5,tick,a,b\n",
		"0.000000001,tick,a\n",
		"0.000000001,tick,a,b,c\n",
		"0.000000001,tick,a,b",
		"0.000000001,,a,b\n",
		"0.000000001,tick,a,=1+1\n",
		"0.000000001,tick,a,\x1b[2J\n",
		"0.000000001,tick,a,\xff\n",
		"0.000000001,END,,\n",
		"0.000000001,trace_partition,other,\n",
	};
	pid_t collector = START_COLLECTOR("-l", SOCKET, "-o", "t", "-n", "1");
	void *context = zmq_ctx_new(), *socket = zmq_socket(context, ZMQ_DEALER);
	struct envelope pong, ours = { WIRE_MAGIC, WIRE_PING, 7, .partition = "=p", .events = 1 };

	cr_assert(!zmq_connect(socket, SOCKET) && zmq_send(socket, "hello", 5, 0) == 5);
	send_chunk(socket, &ours, "");
	cr_assert_eq(zmq_recv(socket, &pong, sizeof(pong), 0), sizeof(pong));
	ours.kind = WIRE_CHUNK;
	ours.collector = pong.collector;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		send_chunk(socket, &ours, bad[i]);
	send_chunk(socket, &ours, "0.000000001,trace_source,pthread.1,1\n0.000000001,tick,a,\n");
	ours.kind = WIRE_LAST;
	ours.events_before = 41;
	send_chunk(socket, &ours, "0.000000002,tick,a,\n");
	expect_clean_exit(collector);
	zmq_close(socket);
	zmq_ctx_term(context);
	assert_has(slurp("collector.err"), "ignored 12 messages");
	read_trace("t");
	cr_assert(count_rows("tick", NULL, NULL) == 2 && dropped() == 40);
}

Test(collect, mistakes_are_named)
{
	pid_t collector = START_COLLECTOR("-l", "tcp://127.0.0.1:*", "-o", "t");

	await_text("t", "sync_abs");
	expect_status(RUN(COLLECT, "-l", getenv("GRUNNING_TRACE"), "-o", "t"), 1);
	assert_has(slurp("run.err"), "already in use");
	assert_has(slurp("t"), "sync_abs");
	kill(collector, SIGTERM);
	expect_clean_exit(collector);
	expect_status(RUN(COLLECT, "-l", "7477"), 2);
	expect_status(RUN(COLLECT, "-l", SOCKET, "-o", "/dev/full"), 1);
	assert_has(slurp("run.err"), "No space left");
	expect_status(RUN(COLLECT, "-l", SOCKET, "-d", "10ms"), 0);
	assert_has(slurp("run.err"), "0 events from 0 processes");
}
