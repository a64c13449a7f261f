/* Helpers that fail the test on any error. */
#include "tests/runtime/harness.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/wait.h>

void fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	dprintf(STDERR_FILENO, "%s:%d: ", file, line);
	vdprintf(STDERR_FILENO, format, args);
	dprintf(STDERR_FILENO, "\n");
	va_end(args);
	abort();
}

void check_range(const char *file, int line, const char *what, long long actual, long long low,
		 long long high)
{
	if (actual < low || actual > high)
		fail(file, line, "%s is %lld, not in [%lld, %lld]", what, actual, low, high);
}

#ifndef STANDALONE
void skip(const char *reason)
{
	cr_skip_test("%s", reason);
	abort();
}
#endif

grt_thread *spawn_as(const char *name, grunning_account *account, void (*fn)(void *), void *arg)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts), .name = name, .account = account };
	grt_thread *thread;

	equal(grt_spawn(&thread, fn, arg, &opts), 0);
	return thread;
}

grt_thread *spawn(void (*fn)(void *), void *arg)
{
	grt_thread *thread;

	equal(grt_spawn(&thread, fn, arg, NULL), 0);
	return thread;
}

void join(grt_thread *thread)
{
	equal(grt_join(thread), 0);
}

void run_many(unsigned count, void (*fn)(void *))
{
	grt_thread **threads = calloc(count, sizeof(void *));

	check(threads);
	for (uintptr_t i = 0; i < count; i++)
		threads[i] = spawn(fn, (void *)i);
	for (unsigned i = 0; i < count; i++)
		join(threads[i]);
	free(threads);
}

void do_nothing(UNUSED void *unused)
{
}

NOINLINE void spin_until(void *flag)
{
	while (!load_acquire(*(bool *)flag))
		continue;
}

void burn(int64_t nanos)
{
	for (int64_t end = grunning_cpu_time() + nanos; grunning_cpu_time() < end;)
		continue;
}

struct grunning_snapshot snapshot_of(const grt_thread *thread)
{
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };
	int64_t sum = 0;

	equal(grunning_task_snapshot(grt_thread_task(thread), &snapshot), 0);
	for (int state = 0; state < GRUNNING_STATES; state++)
		sum += snapshot.state_ns[state];
	equal(sum, snapshot.lifetime_ns);
	return snapshot;
}

void await_state(const grt_thread *thread, enum grunning_state state)
{
	while (snapshot_of(thread).state != state)
		grt_sleep(100 * MICROSECOND);
}

struct grt_stats stats_now(void)
{
	struct grt_stats stats = { .size = sizeof(stats) };

	equal(grt_stats_read(&stats), 0);
	return stats;
}

grt_chan *new_chan(size_t item_size, size_t capacity)
{
	grt_chan *chan;

	equal(grt_chan_create(&chan, item_size, capacity), 0);
	return chan;
}

pthread_t start_pthread(void *(*fn)(void *), void *arg)
{
	pthread_t pthread;

	equal(pthread_create(&pthread, NULL, fn, arg), 0);
	return pthread;
}

int64_t soon(void)
{
	return grt_now() + 2 * MILLISECOND;
}

/* Whoever starts the tests under one of these says so. */
static bool runner_is(const char *name)
{
	const char *runner = getenv("GRUNNING_TEST_RUNNER");

	return runner && !strcmp(runner, name);
}

bool under_emulator(void)
{
	return runner_is("qemu");
}

bool under_valgrind(void)
{
	return runner_is("valgrind");
}

void need_signals(void)
{
	if (WITH_TSAN || under_valgrind())
		skip("this tool delays signals, and runs their handlers at points of its own");
}

void need_bare_machine(const char *why)
{
	if (WITH_ASAN || WITH_TSAN || under_emulator() || under_valgrind())
		skip(why);
}

int run_child(void (*fn)(void), char *output, size_t size)
{
	int ends[2], status;
	size_t length = 0;

	equal(pipe(ends), 0);

	pid_t child = fork();

	check(child >= 0);
	if (!child) {
		alarm(TIMEOUT);
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		dup2(ends[1], STDERR_FILENO);
		fn();
		_exit(0);
	}
	close(ends[1]);
	for (ssize_t got; (got = read(ends[0], output + length, size - 1 - length)) > 0;)
		length += got;
	output[length] = '\0';
	close(ends[0]);
	equal(waitpid(child, &status, 0), child);
	return status;
}

static void (*doomed)(void *);

static void run_doomed(void)
{
	/* These tools have threads of their own, which the runtime takes for possible wakers. */
	unsigned flags = WITH_TSAN || under_emulator() ? GRT_NO_FOREIGN_WAKERS : 0;

	grt_run(doomed, NULL, &(struct grt_opts){ sizeof(struct grt_opts), 2, .flags = flags });
}

const char *dying_words(void (*fn)(void *))
{
	static char output[65536];

	doomed = fn;

	int status = run_child(run_doomed, output, sizeof(output));

	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGABRT)
		fail(__FILE__, __LINE__, "status %#x, not an abort; it said:\n%s", status, output);
	return output;
}
