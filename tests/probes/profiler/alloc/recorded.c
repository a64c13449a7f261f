/* Real programs, with libgrunning-alloc really preloaded. */
#include "tests/probes/profiler/sample/fixture.h"

#include <glob.h>
#include <grunning/probes.h>

#define PLAIN TOP_BUILDDIR "/tests/probes/profiler/alloc/subjects/plain"
#define GREEN TOP_BUILDDIR "/tests/probes/profiler/alloc/subjects/green"
#define LIBRARY TOP_BUILDDIR "/probes/.libs/libgrunning-alloc.so.0"

/* So that even on a slow machine, each of a few paced allocations is taken. */
#define EVERY "grunning record --overhead 50 --types "

/* For busy programs: thousands of samples, and room for them while the recorder is held up. */
#define MANY "grunning record --overhead 10 --buffer 131072 --types "

#define assert_roughly(value, wanted) assert_between(value, (wanted)*7L / 10, (wanted)*13L / 10)

SUITE(recorded);

static const struct {
	const char *site;
	int64_t allocated, live;
} family[] = {
	{ "by_malloc", 101, 101 },	    { "by_calloc", 102, 0 },
	{ "by_realloc", 103000, 0 },	    { "by_reallocarray", 104, 104 },
	{ "by_memalign", 105, 105 },	    { "by_posix_memalign", 106, 106 },
	{ "by_aligned_alloc", 1024, 1024 }, { "by_valloc", 108, 108 },
	{ "by_pvalloc", 109, 109 },	    { "by_strdup", 12, 12 },
	{ "short_lived", 777, 0 },	    { "in_vain", 0, 0 },
};

Test(recorded, each_function_of_the_family_is_counted_once)
{
	const struct profile *profile = record(EVERY "allocation -- " PLAIN " family 0");

	cr_assert_str_eq(profile_string(profile, profile->types[1].name), "alloc_space");
	for (size_t i = 0; i < ARRAY_SIZE(family); i++) {
		cr_expect_eq(weight(.function = family[i].site, .caller = "main"),
			     family[i].allocated, "%s", family[i].site);
		cr_expect_eq(count(.function = family[i].site), family[i].allocated > 0);
	}
	cr_assert_eq(weight(.leaf = "by_malloc", .thread = "plain"), 101);
	assert_status("grunning report grunning.pb.gz", 0);
	assert_says("by_realloc");
}

Test(recorded, the_heap_holds_what_was_not_freed)
{
	record(EVERY "heap -- " PLAIN " family 0");
	for (size_t i = 0; i < ARRAY_SIZE(family); i++)
		cr_expect_eq(weight(.function = family[i].site), family[i].live, "%s",
			     family[i].site);
}

Test(recorded, frame_pointers_find_the_caller_too)
{
	record(EVERY "allocation --unwind frame-pointers -- " PLAIN " family 0");
	cr_assert_eq(weight(.leaf = "by_malloc"), 101);
}

Test(recorded, busy_threads_are_sampled_and_a_huge_block_is_exact)
{
	record(MANY "allocation -- " PLAIN " threads 0");
	assert_roughly(weight(.leaf = "make_kept"), 600000 * 48);
	assert_roughly(count(.leaf = "make_dropped"), 600000);
	assert_roughly(weight(.leaf = "make_dropped", .thread = "other"), 300000 * 144);
	cr_assert_eq(weight(.leaf = "make_huge"), 300 << 20);
	cr_assert_eq(count(.leaf = "make_huge"), 1);
}

Test(recorded, a_block_may_be_freed_by_another_thread)
{
	record(MANY "heap -- " PLAIN " threads 0");
	assert_roughly(weight(.leaf = "make_kept"), 600000 * 48);
	cr_assert_eq(weight(.leaf = "make_dropped"), 0);
}

Test(recorded, after_a_spike_every_allocation_is_taken_again)
{
	record("grunning record --overhead 5 --types allocation -- " PLAIN " lull 0");
	cr_assert_eq(weight(.leaf = "by_malloc"), 10 * 101);
	cr_assert_eq(count(.leaf = "by_malloc"), 10);
}

Test(recorded, children_have_heaps_of_their_own)
{
	record(EVERY "heap -- " PLAIN " forks 0");
	cr_assert_eq(weight(.leaf = "in_child"), 20 * 555);
	cr_assert_eq(weight(.leaf = "by_malloc"), 101); /* which every child has freed */
}

Test(recorded, the_heap_of_a_killed_program_is_kept)
{
	assert_status(EVERY "heap -- " PLAIN " crash 0", 137);
	load_profile("grunning.pb.gz");
	cr_assert_eq(weight(.leaf = "by_malloc"), 101);
}

Test(recorded, samples_that_are_too_dear_turn_it_off_and_it_says_so)
{
	record("grunning record --quiet --overhead 0.001 --types allocation -- " PLAIN
	       " threads 0");
	assert_says("sampling of allocations has turned off");
	cr_assert_eq(weight(.leaf = "make_huge"), 0);
}

static void assert_arenas(const char *type)
{
	bool is_heap = strcmp(type, "heap") == 0;

	cr_assert_eq(weight(.leaf = "cut_from", .account = "shop", .thread = "keeper"), 5000);
	cr_assert_eq(count(.leaf = "cut_from", .account = "shop"), 5);
	cr_assert_eq(weight(.leaf = "cut_from", .account = "reports"), is_heap ? 0 : 15000);
	if (!WITH_ASAN) /* Its malloc() comes first. */
		cr_assert_eq(weight(.leaf = "reset", .account = "reports", .thread = "resetter"),
			     64);
}

Test(recorded, arenas_are_billed_to_threads_and_accounts)
{
	record(EVERY "allocation -- " GREEN " arenas 0");
	assert_arenas("allocation");
	record(EVERY "heap -- " GREEN " arenas 0");
	assert_arenas("heap");
}

Test(recorded, threads_may_be_preempted_and_suspended_while_they_allocate)
{
	if (WITH_ASAN)
		cr_skip_test("the sanitizer has a malloc() of its own");
	record("GRUNNING_WORKERS=1 timeout 100 " MANY "allocation -- " GREEN " hogs 0");
	for (const char *const *name = (const char *[]){ "a", "b", "c", "d", NULL }; *name; name++)
		assert_between(weight(.leaf = "hog", .account = *name, .thread = *name), 50000000,
			       300000000);
}

Test(recorded, a_program_profiles_itself_again_and_again)
{
	assert_status(GREEN " self 0 heap allocation heap", 0);
	load_profile("allocation");
	assert_arenas("allocation");
	cr_assert_eq(weight(.leaf = "self"), 0);
	cr_assert_eq(weight(.thread = "grunning-probes"), 0);
	load_profile("heap");
	assert_arenas("heap");
}

Test(recorded, each_window_has_its_own_allocations_and_the_heap_at_its_end)
{
	int64_t allocated = 0, full = 0, last = -1;
	glob_t files;

	assert_status("mkdir out && " EVERY "cpu,allocation,heap --every 1s --to out -- " PLAIN
		      " phases 2100",
		      0);
	cr_assert_eq(glob("out/allocation-*", 0, NULL, &files), 0, "%s", output());
	for (char **path = files.gl_pathv; *path; path++) {
		load_profile(*path);
		allocated += weight(.leaf = "phases");
	}
	globfree(&files);
	cr_assert_eq(glob("out/heap-*", 0, NULL, &files), 0);
	for (char **path = files.gl_pathv; *path; path++) {
		load_profile(*path);
		last = weight(.leaf = "phases");
		full += last == 100000000;
	}
	globfree(&files);
	cr_assert_eq(allocated, 100000000);
	cr_assert_geq(full, 1);
	cr_assert_eq(last, 0);
}

Test(recorded, without_a_profiler_the_library_only_passes_calls_on)
{
	assert_status("export LD_PRELOAD=" LIBRARY "; " PLAIN " family 0 && " PLAIN " forks 0", 0);
	cr_assert_str_empty(output());
}

Test(recorded, a_malloc_in_the_executable_is_pointed_out)
{
	record(EVERY "allocation -- " TOP_BUILDDIR
		     "/tests/probes/profiler/alloc/subjects/own-malloc family 0");
	assert_says("has a malloc of its own");
	record(EVERY "allocation -- " PLAIN " family 0");
	cr_assert_null(strstr(output(), "incomplete"));
}

Test(recorded, what_cannot_work_is_refused_with_the_reason)
{
	assert_status("grunning record --types heap -p $$", 1);
	assert_says("need the preload, but the process is already running");
	assert_status("grunning record --types heap --overhead 0 -- true", 2);
	assert_says("--overhead");
	assert_status("grunning record --types heap --overhead nan -- true", 2);
	assert_status("grunning record --overhead 2 -- true", 2);
	assert_says("allocation");
}

Test(recorded, the_environment_can_ask_for_them)
{
	assert_status("mkdir out && GRUNNING_PROFILE=out GRUNNING_PROFILE_TYPES=heap " GREEN
		      " exits 0 && mv out/heap-* heap",
		      0);
	load_profile("heap");
	cr_assert_eq(weight(.leaf = "exits"), 200 << 20);
}

Test(recorded, a_program_without_the_library_is_told_to_link_it)
{
	struct grunning_profiler_opts opts = { .size = sizeof(opts), .types = "heap" };
	grunning_profiler *profiler;

	cr_assert_eq(grunning_profiler_start(&profiler, "heap", &opts), -ENOTSUP);
	cr_assert(strstr(grunning_profiler_message(), "libgrunning-alloc"));
	opts.overhead = 51;
	cr_assert_eq(grunning_profiler_start(&profiler, "heap", &opts), -EINVAL);
}
