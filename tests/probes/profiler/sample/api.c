/* <grunning/probes.h> */
#include "tests/probes/profiler/sample/fixture.h"

#include "base/file.h"
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <grunning/grunning.h>
#include <grunning/probes.h>
#include <grunning/rt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

SUITE(api);

static grunning_profiler *start_profiler(const char *path, const char *sampler)
{
	struct grunning_profiler_opts opts = { .size = sizeof(opts),
					       .sampler = sampler,
					       .frequency = 997 };
	grunning_profiler *profiler;

	cr_assert_eq(grunning_profiler_start(&profiler, path, &opts), 0, "%s",
		     grunning_profiler_message());
	return profiler;
}

static NOINLINE void *work_in(void *account)
{
	grunning_account_enter(account);
	burn(200 * MILLISECOND);
	grunning_account_enter(NULL);
	return NULL;
}

/* The signal sampler looks for new threads between its other jobs, which a loaded machine delays.
 */
static void *work_once_found(void *account)
{
	const char *sampler = getenv("SAMPLER") ?: "";
	char timers[4096], ours[32];

	snprintf(ours, sizeof(ours), "tid.%d\n", gettid());
	while (!strcmp(sampler, "signal") &&
	       read_small_file("/proc/self/timers", timers, sizeof(timers)) &&
	       !strstr(timers, ours))
		usleep(1000);
	return work_in(account);
}

EACH_SAMPLER(api, a_program_profiles_itself_twice)
{
	struct grunning_profiler_result result = { .size = sizeof(result) };
	grunning_account *old, *young;
	pthread_t thread;

	cr_assert_eq(grunning_account_create(&old, NULL, "old"), 0);
	for (int round = 0; round < 2; round++) {
		grunning_profiler *profiler = start_profiler("self.pb.gz", sampler);

		cr_assert(strstr(grunning_profiler_message(), sampler));
		cr_assert_eq(grunning_account_create(&young, NULL, "young"), 0);
		cr_assert_eq(pthread_create(&thread, NULL, work_once_found, young), 0);
		work_in(old);
		pthread_join(thread, NULL);
		grunning_account_release(young);
		cr_assert_eq(grunning_profiler_stop(profiler, &result), 0);
		load_profile("self.pb.gz");
		cr_assert_eq((int64_t)result.samples, count(EVERYTHING));
		assert_about_ms(weight(.account = "old", .function = "work_in"), 200);
		assert_about_ms(weight(.account = "young", .function = "work_in"), 200);
		assert_between(exact("old").cpu_ns, 195 * MILLISECOND, 250 * MILLISECOND);
		assert_between(exact("young").cpu_ns, 195 * MILLISECOND, 250 * MILLISECOND);
	}
	grunning_account_release(old);
}

EACH_SAMPLER(api, forked_children_exit_and_export_nothing)
{
	for (int round = 0; round < 2; round++) {
		grunning_profiler *profiler = start_profiler("parent.pb.gz", sampler);

		for (int i = 0; i < 100; i++) {
			int pid = fork();

			/* A fork of a threaded program cannot call ASan's free() safely. */
			if (!pid)
				_exit(WITH_ASAN
					      ? 0
					      : grunning_profiler_stop(profiler, NULL) != -ECHILD);
			cr_assert_eq(finish(pid), 0);
		}
		cr_assert_neq(access("parent.pb.gz", F_OK), 0);
		work_in(NULL);
		cr_assert_eq(grunning_profiler_stop(profiler, NULL), 0);
		load_profile("parent.pb.gz");
		assert_about_ms(weight(.function = "work_in"), 200);
		unlink("parent.pb.gz");
	}
}

static void sleep_under_profiler(void *error)
{
	struct grunning_profiler_opts opts = { .size = sizeof(opts), .types = "wait" };
	grunning_profiler *profiler;

	if ((*(int *)error = grunning_profiler_start(&profiler, "wait.pb.gz", &opts)))
		return;
	grt_sleep(50 * MILLISECOND);
	*(int *)error = grunning_profiler_stop(profiler, NULL);
}

static void spawn_small(void *error)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts), .stack_size = WITH_ASAN ? 0 : 16384 };

	grt_spawn(NULL, sleep_under_profiler, error, &opts);
}

Test(api, a_green_thread_with_a_small_stack_can_profile_waits)
{
	int error = 1;

	cr_assert_eq(grt_run(spawn_small, &error, NULL), 0);
	cr_assert_eq(error, 0);
	load_profile("wait.pb.gz");
	cr_assert_geq(weight(.reason = "wait:sleep", .function = "sleep_under_profiler"),
		      40 * MILLISECOND);
}

static void assert_refused(const char *path, struct grunning_profiler_opts opts, int error,
			   const char *words)
{
	grunning_profiler *profiler;

	opts.size = sizeof(opts);
	cr_assert_eq(grunning_profiler_start(&profiler, path, &opts), error);
	cr_assert(strstr(grunning_profiler_message(), words), "%s", grunning_profiler_message());
}

Test(api, a_refusal_names_its_cause)
{
	typedef struct grunning_profiler_opts opts;

	assert_refused("missing/file", (opts){ 0 }, -ENOENT, "missing/file");
	assert_refused("file", (opts){ .sampler = "magic" }, -EINVAL, "sampler");
	assert_refused("file", (opts){ .event = "magic" }, -ENOENT, "unknown event");
	assert_refused("file", (opts){ .frequency = -1 }, -EINVAL, "frequency");
	assert_refused("file", (opts){ .flags = 1u << 30 }, -EINVAL, "flags");
	assert_refused("file", (opts){ .types = "" }, -EINVAL, "a profile type is needed");
	assert_refused("file", (opts){ .types = "cpu,magic" }, -EINVAL, "'magic' is not");
	assert_refused("file", (opts){ .types = "cpu,wait" }, -EINVAL, "one type");
	assert_refused("folder", (opts){ .period_ns = 1 }, -EINVAL, "period");
	assert_refused("missing/folder", (opts){ .period_ns = SECOND }, -ENOENT, "missing/folder");

	grunning_profiler *profiler = start_profiler("file", "signal");

	assert_refused("other", (opts){ 0 }, -EBUSY, "another profiler");
	cr_assert_eq(grunning_profiler_stop(profiler, NULL), 0);
}
