/* The pipeline's rules for errors, which the linker lets us inject; and reading destinations. */
#include "base/atomic.h"
#include "probes/profiler/export/destination.h"
#include "tests/probes/profiler/sample/fixture.h"
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <glob.h>
#include <grunning/probes.h>
#include <unistd.h>

SUITE(pipeline);

__typeof__(profile_create) __real_profile_create, __wrap_profile_create;
__typeof__(pprof_encode) __real_pprof_encode, __wrap_pprof_encode;

static bool is_out_of_memory, cannot_encode_cpu;
static grunning_profiler *profiler;
static struct grunning_profiler_result result = { .size = sizeof(result) };

int __wrap_profile_create(struct profile **out, const char *kind)
{
	return load(is_out_of_memory) ? -ENOMEM : __real_profile_create(out, kind);
}

int __wrap_pprof_encode(const struct profile *profile, struct buffer *out)
{
	if (cannot_encode_cpu && !strcmp(profile_string(profile, profile->kind), "cpu"))
		return -EFBIG;
	return __real_pprof_encode(profile, out);
}

static void begin(const char *types)
{
	struct grunning_profiler_opts opts = { .size = sizeof(opts),
					       .sampler = "signal",
					       .types = types,
					       .period_ns = 100 * MILLISECOND };

	cr_assert_eq(grunning_profiler_start(&profiler, "out", &opts), 0, "%s",
		     grunning_profiler_message());
}

/* Returns the error that stopped the profiler first, if one did. */
static int work_until(const uint64_t *counter, uint64_t least)
{
	int error;

	while (!(error = grunning_profiler_status(profiler, &result)) && *counter < least) {
		burn(5 * MILLISECOND);
		usleep(10000);
	}
	return error;
}

static size_t count_files(const char *pattern)
{
	glob_t found;
	size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

#define assert_message(text) \
	cr_assert(strstr(grunning_profiler_message(), text), "%s", grunning_profiler_message())

Test(pipeline, a_gather_error_stops_the_profiler_and_what_it_has_is_delivered)
{
	begin("cpu");
	cr_assert_eq(work_until(&result.delivered, 1), 0);
	store(is_out_of_memory, true);
	cr_assert_eq(work_until(&result.windows, UINT64_MAX), -ENOMEM);
	assert_message("profiling has stopped: no memory for the next window");
	cr_assert_eq(grunning_profiler_stop(profiler, &result), -ENOMEM);
	cr_assert_eq(result.delivered, result.samples);
	cr_assert_eq(count_files("out/cpu-*.pb.gz"), result.windows);
}

Test(pipeline, an_encode_error_loses_that_type_alone)
{
	cannot_encode_cpu = true;
	begin("cpu,wait");
	cr_assert_eq(work_until(&result.windows, 2), 0);
	cr_assert_eq(work_until(&result.dropped, 1), 0);
	cr_assert_eq(grunning_profiler_stop(profiler, &result), 0);
	assert_message("cannot encode the cpu profile");
	cr_assert_eq(count_files("out/cpu-*"), 0);
	cr_assert_eq(count_files("out/wait-*"), result.windows);
	cr_assert_eq(result.profiles_dropped, result.windows);
	cr_assert_eq(result.dropped, result.samples);
}

Test(pipeline, a_send_error_stops_nothing)
{
	begin("cpu");
	/* The folder becomes a file. It is made again whenever it is missing. */
	assert_status("touch file && until rm -rf out && ln -T file out; do :; done", 0);
	cr_assert_eq(work_until(&result.profiles_dropped, 2), 0);
	assert_message("Not a directory");
	cr_assert_eq(unlink("out"), 0);
	cr_assert_eq(work_until(&result.delivered, result.delivered + 1), 0);
	cr_assert_eq(grunning_profiler_stop(profiler, &result), 0);
	cr_assert_eq(result.delivered + result.dropped, result.samples);
}

static struct destination destination;

static void assert_refused(const char *text, const char *words)
{
	struct problem why;

	cr_assert_eq(destination_parse(&destination, text, &why), -EINVAL, "%s", text);
	cr_assert(strstr(why.text, words), "%s: %s", text, why.text);
	cr_assert(!strstr(why.text, "secret"), "%s", why.text);
}

Test(destination, a_mistake_is_named_and_a_password_is_not)
{
	assert_refused("", "a folder or a URL");
	assert_refused("#keep=1h", "a folder or a URL");
	assert_refused("ftp://me:secret@127.0.0.1/ingest", "http:// or https://");
	assert_refused("http://me:secret@127.0.0.1:port/ingest", "malformed");
	assert_refused("http://me:secret@127.0.0.1/?key=secret", "must end in /ingest");
	assert_refused("http://127.0.0.1/ingest#keep=1h", "not a setting of a server");
	assert_refused("http://127.0.0.1/ingest#service=a{b}", "'service' needs");
	assert_refused("http://127.0.0.1/ingest#label=a:1,label=a:2", "'label' needs");
	assert_refused("http://127.0.0.1/ingest#label=__name__:x", "'label' needs");
	assert_refused("http://127.0.0.1/ingest#timeout=0", "'timeout' needs");
	assert_refused("out#depth=1", "not a setting of a folder (queue, flush, resync, keep");
	assert_refused("out#keep", "'keep' needs");
	assert_refused("out#keep=soon", "'keep' needs");
	assert_refused("out#queue=99999999999999999999", "'queue' needs");
}

Test(destination, settings_follow_the_last_hash)
{
	cr_assert_eq(destination_parse(&destination, "/a#b#keep=1h30m,resync=0,flush=0.5s", NULL),
		     0);
	cr_assert_str_eq(destination.address, "/a#b");
	cr_assert_eq(destination.keep_ns, 5400 * SECOND);
	cr_assert_eq(destination.resync_ns, 0);
	cr_assert_eq(destination.flush_ns, SECOND / 2);
}
