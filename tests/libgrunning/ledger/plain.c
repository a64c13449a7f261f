/* Plain pthreads, with no set-up, on the machine's own clocks. */
#include "libgrunning/ledger/worker.h"
#include "tests/libgrunning/ledger/machine.h"

#include <stdio.h>

TestSuite(plain, .timeout = TIMEOUT);

static int pages_mapped(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];
	int pages = 0;

	while (fgets(line, sizeof(line), maps))
		pages += strstr(line, "[perf_event]") != NULL;
	fclose(maps);
	return pages;
}

static void spin(int64_t nanos)
{
	for (int64_t end = read_clock(CLOCK_MONOTONIC) + nanos; read_clock(CLOCK_MONOTONIC) < end;)
		continue;
}

static void *compute_between_reads(UNUSED void *arg)
{
	while (!gr_self.worker->cpu.page) {
		spin(30 * MICROSECOND);
		grunning_cpu_time();
	}
	return NULL;
}

static void need_perf(void)
{
	if (strcmp(stats_now().cpu_clock, "perf") != 0)
		cr_skip_test("perf_event_open() is refused here, or its page tracks no switches");
}

Test(plain, a_thread_has_a_page_only_while_it_computes_between_reads)
{
	need_perf();
	compute_between_reads(NULL);
	for (int i = 0; i < 2000; i++) {
		usleep(1);
		grunning_cpu_time();
	}
	cr_assert_null(gr_self.worker->cpu.page);
}

Test(plain, a_threads_worker_and_page_go_back_when_it_exits)
{
	need_perf();
	on_another_pthread(compute_between_reads, NULL);

	int pages = pages_mapped();

	for (int i = 0; i < 3; i++)
		on_another_pthread(compute_between_reads, NULL);
	assert_equal(pages_mapped(), pages);
	assert_equal(gr_workers->index, 0);
}

static void *serve_requests(void *account)
{
	int64_t *kernel = malloc(sizeof(*kernel));

	*kernel = 0;
	for (int i = 0; i < 200; i++) {
		grunning_account_enter(account);
		*kernel += burn(250 * MICROSECOND);
		grunning_account_enter(NULL);
		if (i % 10 == 0)
			usleep(100);
	}
	return kernel;
}

static void share_a_cpu(const char *cpu_clock)
{
	grunning_account *accounts[] = { new_account(NULL, "a"), new_account(NULL, "b") };
	struct grunning_account_times times = { .size = sizeof(times) };
	pthread_t threads[2];
	int64_t *kernel;

	setenv("GRUNNING_CPU_CLOCK", cpu_clock, 1);
	stats_now();

	pid_t rival = start_rival();

	for (int i = 0; i < 2; i++)
		threads[i] = start_pthread(serve_requests, accounts[i]);
	for (int i = 0; i < 2; i++) {
		pthread_join(threads[i], (void **)&kernel);
		assert_equal(grunning_account_snapshot(accounts[i], &times), 0);
		cr_assert(is_near(times.cpu_ns, *kernel), "%lld ns of CPU; the kernel says %lld",
			  (long long)times.cpu_ns, (long long)*kernel);
		cr_assert(times.off_cpu_ns[GRUNNING_RUNNING] > times.cpu_ns / 4 ||
				  access("/proc/self/schedstat", R_OK),
			  "the rival's time is not shown as taken by the OS");
		free(kernel);
	}
	kill(rival, SIGKILL);
	waitpid(rival, NULL, 0);
}

Test(plain, a_pool_is_billed_its_cpu_time_beside_a_busy_process)
{
	share_a_cpu("");
}

Test(plain, a_pool_is_billed_its_cpu_time_beside_a_busy_process_without_perf)
{
	share_a_cpu("threshold");
}

static pthread_barrier_t all_inside;
static pthread_key_t late_key;
static uint64_t steps_back;

/* It runs after the library's destructor has taken the worker away. */
static void read_late(void *earlier)
{
	add_fetch(steps_back, grunning_cpu_time() < (intptr_t)earlier);
}

static void *read_and_enter(void *account)
{
	int64_t last = 0;

	for (int i = 0; i < 40; i++) { /* It gets its worker on the way. */
		int64_t now = grunning_cpu_time();

		add_fetch(steps_back, now < last);
		last = now;
	}
	grunning_account_enter(account);
	/* The clock stands still while it repays a brief absence that it had billed. */
	for (last = grunning_cpu_time(); grunning_cpu_time() == last;)
		continue;
	pthread_barrier_wait(&all_inside);
	pthread_setspecific(late_key, (void *)(intptr_t)grunning_cpu_time());
	return NULL;
}

Test(plain, ten_thousand_threads_count_at_once)
{
	static pthread_t threads[WITH_ASAN ? 1000 : 10000];
	grunning_account *account = new_account(NULL, "tenant");
	pthread_attr_t small;

	pthread_key_create(&late_key, read_late);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_barrier_init(&all_inside, NULL, ARRAY_SIZE(threads));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		if (pthread_create(&threads[i], &small, read_and_enter, account))
			cr_skip_test("this system allows only %zu threads", i);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);

	size_t cells = 0;

	for (const struct cell *cell = account->cells; cell; cell = cell->next)
		cells += cell->usage.cpu > 0;
	assert_equal(cells, ARRAY_SIZE(threads));
	assert_equal(steps_back, 0);
	assert_equal(stats_now().misbilled, 0);
	assert_equal(grunning_worker_read(ARRAY_SIZE(threads) - 1, NULL), -ESRCH);
	assert_equal(grunning_worker_read(ARRAY_SIZE(threads), NULL), -ENOENT);
}
