/* A block counts once, and is forgotten when freed, whichever allocator and entry point it takes.
 */
#include "tests/probes/stacks/fixture.h"

#define BUILD "c++ -std=c++17 -O1 -o blocks" SOURCE("blocks.cc") "-Wl,--no-as-needed "
#define HEAP "grunning record --types heap --overhead 50 -- "

SUITE(allocators);

static void assert_live_blocks(const char *script)
{
	static const char *const kept[] = { "kept_new",		 "kept_array",	 "kept_aligned",
					    "kept_reallocarray", "kept_mallocx", "kept_rallocx",
					    "kept_tc_malloc" };
	const struct profile *profile = record(script);

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		cr_assert_eq(weight(.function = kept[i], .caller = "main"), 4 << 20, "%s has %lld",
			     kept[i], (long long)weight(.function = kept[i]));
	cr_assert_eq(weight(.function = "freed_new"), 0);
	cr_assert_eq(weight(.function = "freed_aligned"), 0);
	cr_assert_eq(weight(.function = "freed_malloc"), 0);
	for (uint32_t i = 0; i < profile->strings.count; i++)
		cr_assert_null(strstr(profile_string(profile, i), "libgrunning-alloc"));
	cr_assert_str_eq(profile_string(profile, profile->period_type.name), "space");
}

Test(allocators, glibc)
{
	assert_live_blocks(BUILD "&&" HEAP "./blocks");
}

Test(allocators, jemalloc)
{
	needs(BUILD "-l:libjemalloc.so.2");
	assert_live_blocks(HEAP "./blocks");
}

Test(allocators, tcmalloc)
{
	needs(BUILD "-l:libtcmalloc_minimal.so.4");
	assert_live_blocks(HEAP "./blocks");
}

Test(allocators, a_library_of_cxx_in_a_program_of_c)
{
	assert_live_blocks(BUILD "-shared -fPIC && cc -o loader" SOURCE(
		"loader.c") "&&" HEAP "./loader ./blocks");
}
