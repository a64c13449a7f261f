/* Quanta, forced preemption, blocking calls and pinning. Most of these hang if they fail. */
#include "tests/runtime/harness.h"

#include "runtime/core/runtime.h"

#include <poll.h>
#include <signal.h>

#define ONE_WORKER(...) (&(struct grt_opts){ sizeof(struct grt_opts), .workers = 1, __VA_ARGS__ })

static bool stop;
static int ends[2];
static int arrived;
static __thread uintptr_t kernel_local;

static void checkpoint_until_stopped(UNUSED void *unused)
{
	while (!load(stop))
		grt_checkpoint();
}

GREEN_TEST(preempt, a_checkpoint_yields_after_a_quantum_and_not_before, .workers = 1,
	   .flags = GRT_COOPERATIVE, .max_kernel_threads = 1)
{
	grt_thread *threads[] = { spawn(checkpoint_until_stopped, NULL),
				  spawn(checkpoint_until_stopped, NULL) };
	int64_t start = grt_now();

	while (snapshot_of(threads[0]).preemptions < 3 || snapshot_of(threads[1]).preemptions < 3)
		grt_yield();
	check(grt_now() - start >= 5 * 10 * MILLISECOND);
	store(stop, true);
	join(threads[0]);
	join(threads[1]);
	equal(stats_now().retakes, 0);
}

static pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER;
static FILE *sink;
static uint64_t guarded_count, unguarded_count;

static void hog(void *index)
{
	pid_t tid = gettid();
	uint64_t rounds = 0;
	double sum = 0;

	kernel_local = (uintptr_t)index;
	add_fetch(arrived, 1);
	for (; load(arrived) < 6 || stats_now().parks < 30; rounds++) {
		char *volatile block = malloc(100 + rounds % 5000);

		fprintf(sink, "%f", sum);
		free(block);
		errno = 1000 + (int)(uintptr_t)index;
		pthread_mutex_lock(&shared);
		for (int i = 0; i < 2000; i++)
			sum += 0.5;
		guarded_count++;
		pthread_mutex_unlock(&shared);
		equal(errno, 1000 + (uintptr_t)index);
	}
	check(gettid() == tid && kernel_local == (uintptr_t)index &&
	      sum == 1000.0 * (double)rounds);
	add_fetch(unguarded_count, rounds);
}

static void run_hogs(UNUSED void *unused)
{
	run_many(6, hog);
	equal(guarded_count, unguarded_count);
}

TEST(preempt, hogs_on_malloc_stdio_and_a_mutex_all_run_and_notice_nothing)
{
	need_signals();
	sink = fopen("/dev/null", "w");
	equal(grt_run(run_hogs, NULL, ONE_WORKER(.quantum_ns = 2 * MILLISECOND)), 0);
	fclose(sink);
}

static void burn_and_sleep_unannounced(UNUSED void *unused)
{
	while (stats_now().parks < 40) {
		burn(MILLISECOND);
		equal(nanosleep(&(struct timespec){ .tv_nsec = 20 * MICROSECOND }, NULL), 0);
		equal(poll(NULL, 0, 1), 0);
	}
}

static void run_sleepers(UNUSED void *unused)
{
	run_many(4, burn_and_sleep_unannounced);
}

TEST(preempt, causes_no_eintr)
{
	need_bare_machine("the tool delivers signals in a way of its own");
	equal(grt_run(run_sleepers, NULL, ONE_WORKER(.quantum_ns = MILLISECOND)), 0);
}

static void wake_and_spin(UNUSED void *unused)
{
	grt_sleep(MILLISECOND);
	spin_until(&stop);
}

static void tick_beside_a_spinner(UNUSED void *unused)
{
	grt_thread *spinner = spawn(wake_and_spin, NULL);

	for (int tick = 0; tick < 20; tick++)
		grt_sleep(5 * MILLISECOND);
	store(stop, true);
	check(stats_now().loans > 0);
	join(spinner);
}

TEST(preempt, a_due_timer_does_not_wait_for_the_quantum)
{
	need_signals();
	equal(grt_run(tick_beside_a_spinner, NULL, ONE_WORKER(.quantum_ns = 1000 * SECOND)), 0);
}

static void stop_after_a_sleep(UNUSED void *unused)
{
	equal(grt_sleep(2 * MILLISECOND), 0);
	store(stop, true);
}

static void stop_when_signalled(void *chan)
{
	equal(grt_chan_recv(chan, NULL, GRT_FOREVER), 0);
	store(stop, true);
}

static void repeat_until_stopped(void (*round)(void))
{
	int64_t start = grunning_account_cpu_time(NULL);

	for (unsigned rounds = 1; !load(stop); rounds++) {
		round();
		if (rounds % 4096 == 0)
			within(grunning_account_cpu_time(NULL) - start, 0, SECOND / 2);
	}
}

/* For calls that may switch, and yet pick nobody from the queue. */
static void expect_no_starvation(void (*round)(void))
{
	grt_chan *chan = new_chan(0, 1);
	void (*const stoppers[])(void *) = { stop_when_signalled, stop_after_a_sleep };

	for (size_t i = 0; i < ARRAY_SIZE(stoppers); i++) {
		store(stop, false);

		grt_thread *stopper = spawn(stoppers[i], chan);

		grt_yield();
		equal(grt_chan_send(chan, NULL, GRT_NO_WAIT), 0);
		repeat_until_stopped(round);
		join(stopper);
		grt_chan_recv(chan, NULL, GRT_NO_WAIT);
	}
	grt_chan_destroy(chan);
}

static void spawn_and_join(void)
{
	join(spawn(do_nothing, NULL));
}

GREEN_TEST(preempt, a_loop_of_spawns_and_joins_starves_nobody, .workers = 1)
{
	expect_no_starvation(spawn_and_join);
}

static void announce_a_call(void)
{
	grt_blocking_begin();
	grt_blocking_end();
}

GREEN_TEST(preempt, nor_does_a_loop_of_short_announced_calls, .workers = 1, .max_kernel_threads = 1,
	   .quantum_ns = 50 * MILLISECOND)
{
	expect_no_starvation(announce_a_call);
}

static void sleep_in_vain(void)
{
	equal(grt_sleep(SECOND), -ECANCELED);
}

static void loop_cancelled(UNUSED void *unused)
{
	equal(grt_cancel(grt_self()), 0);
	expect_no_starvation(sleep_in_vain);
}

TEST(preempt, nor_does_a_loop_of_cancelled_sleeps)
{
	need_signals();
	equal(grt_run(loop_cancelled, NULL, ONE_WORKER()), 0);
}

static void announce_without_switching(UNUSED void *unused)
{
	grt_thread *stopper = spawn(stop_after_a_sleep, NULL);

	grt_yield();
	equal(grt_noswitch_begin(), 0);

	/* On a busy machine the monitor would catch us anyway, whenever the OS held us up. */
	const struct rt_worker *worker = worker_running(grt_self());
	uint32_t slices = load(worker->slices);

	repeat_until_stopped(announce_a_call);
	equal(load(worker->slices), slices);
	equal(grt_noswitch_end(), 0);
	join(stopper);
}

TEST(preempt, nor_do_announced_calls_in_a_no_switch_section)
{
	need_signals();
	equal(grt_run(announce_without_switching, NULL, ONE_WORKER()), 0);
}

static void read_a_byte(void *announce)
{
	if (announce)
		grt_blocking_begin();
	add_fetch(arrived, 1);
	equal(read(ends[0], &(char){ 0 }, 1), 1);
	equal(close(999), -1);
	if (announce)
		grt_blocking_end();
	equal(errno, EBADF);
}

GREEN_TEST(blocking, a_call_frees_the_processor_announced_or_not, .workers = 1,
	   .quantum_ns = 1000 * SECOND, .flags = GRT_COOPERATIVE)
{
	grt_thread *readers[20];

	equal(pipe(ends), 0);
	for (uintptr_t i = 0; i < 20; i++)
		readers[i] = spawn(read_a_byte, (void *)(i % 2));
	while (load(arrived) < 20)
		grt_yield();
	equal(snapshot_of(readers[0]).state, GRUNNING_RUNNING);
	equal(snapshot_of(readers[1]).state, GRUNNING_SYSCALL);
	check(stats_now().handoffs >= 20);
	equal(write(ends[1], "twenty bytes of text", 20), 20);
	for (int i = 0; i < 20; i++)
		join(readers[i]);
}

GREEN_TEST(blocking, an_announced_call_is_charged_its_cpu_time_but_no_running_time, .workers = 1)
{
	grt_blocking_begin();

	int64_t running = grunning_time(), cpu = grunning_cpu_time();

	burn(5 * MILLISECOND);
	equal(grunning_time(), running);
	grt_blocking_end();
	check(snapshot_of(grt_self()).cpu_ns >= cpu + 5 * MILLISECOND);
}

static void spin_until_the_cap_is_felt(UNUSED void *unused)
{
	while (stats_now().parks < 20 || !stats_now().cap_hits)
		continue;
	within(stats_now().kernel_threads, 3, 3);
	add_fetch(arrived, 1);
}

static void run_more_hogs_than_kernel_threads(UNUSED void *unused)
{
	run_many(8, spin_until_the_cap_is_felt);
	equal(arrived, 8);
}

TEST(preempt, at_the_cap_preempted_threads_rotate_and_the_rest_wait)
{
	need_signals();
	equal(grt_run(run_more_hogs_than_kernel_threads, NULL,
		      ONE_WORKER(.max_kernel_threads = 3, .quantum_ns = MILLISECOND)),
	      0);
}

static NOINLINE void set_kernel_local(uintptr_t value)
{
	kernel_local = value;
}

static NOINLINE uintptr_t get_kernel_local(void)
{
	return *(volatile uintptr_t *)&kernel_local;
}

static void never_on_a_pinned_worker(UNUSED void *unused)
{
	while (!load(stop)) {
		equal(get_kernel_local(), 0);
		grt_yield();
	}
}

static void stay_pinned(void *index)
{
	equal(grt_pin(), 0);

	pid_t tid = gettid();

	set_kernel_local((uintptr_t)index + 1);
	for (int i = 0; i < 100; i++) {
		if (i % 2)
			grt_sleep(50 * MICROSECOND);
		else
			grt_yield();
		check(gettid() == tid && get_kernel_local() == (uintptr_t)index + 1);
	}
	set_kernel_local(0);
	equal(grt_unpin(), 0);
}

GREEN_TEST(pinning, a_pinned_thread_has_its_kernel_thread_to_itself, .workers = 2)
{
	grt_thread *others[] = { spawn(never_on_a_pinned_worker, NULL),
				 spawn(never_on_a_pinned_worker, NULL) };

	run_many(3, stay_pinned);
	store(stop, true);
	join(others[0]);
	join(others[1]);
}

GREEN_TEST(pinning, a_pinned_thread_can_wait_when_no_other_worker_may_start, .workers = 1,
	   .max_kernel_threads = 1)
{
	stay_pinned(NULL);
}

GREEN_TEST(pinning, at_the_cap_pinned_threads_pass_those_that_have_no_kernel_thread, .workers = 1,
	   .max_kernel_threads = 3)
{
	run_many(6, stay_pinned);
	check(stats_now().cap_hits > 0);
}

static void arrive(UNUSED void *unused)
{
	add_fetch(arrived, 1);
}

GREEN_TEST(pinning, a_no_switch_section_ignores_yields_and_checkpoints, .workers = 1,
	   .flags = GRT_COOPERATIVE, .quantum_ns = MILLISECOND, .max_kernel_threads = 1)
{
	equal(grt_noswitch_begin(), 0);
	equal(grt_unpin(), -EINVAL);

	grt_thread *other = spawn(arrive, NULL);

	for (int i = 0; i < 10; i++) {
		burn(MILLISECOND);
		grt_checkpoint();
		grt_yield();
	}
	equal(load(arrived), 0);
	equal(grt_noswitch_end(), 0);
	grt_yield();
	equal(load(arrived), 1);
	join(other);
}

static void on_signal(UNUSED int number)
{
	add_fetch(arrived, 1);
}

static void raise_urgent(UNUSED void *unused)
{
	raise(SIGURG);
}

TEST(preempt, the_programs_own_signals_are_passed_on_and_its_handler_is_put_back)
{
	signal(SIGURG, on_signal);
	equal(grt_run(raise_urgent, NULL, NULL), 0);
	equal(arrived, 1);
	check(signal(SIGURG, SIG_DFL) == on_signal);
}

static void on_stall(const struct grunning_snapshot *thread, int64_t ran_ns, void *arg)
{
	if (strcmp(thread->name, "staller") != 0)
		return;
	check(arg == &stop && ran_ns >= 20 * MILLISECOND);
	add_fetch(arrived, 1);
}

static void stall(UNUSED void *unused)
{
	while (!load(arrived))
		sched_yield();
	burn(60 * MILLISECOND);
}

GREEN_TEST(stalls, a_long_slice_is_reported_once, .workers = 1, .on_stall = on_stall,
	   .stall_arg = &stop, .stall_ns = 20 * MILLISECOND)
{
	join(spawn_as("staller", NULL, stall, NULL));
	equal(load(arrived), 1);
}
