/* Code that no compiler has described, or that is not where its file was mapped. */
#include "tests/probes/stacks/fixture.h"

#include <signal.h>

#define CALLS "cc -O1 -g -o calls" SOURCE("calls.c")
#define CALLER "cc -O1 -o caller -Wl,-rpath,$PWD" SOURCE("caller.c")
#define RUN "&& $RECORD -- ./caller"

SUITE(code);

static void assert_stubs_are_named(const char *flags)
{
	setenv("FLAGS", flags, 1);
	record("cc -O1 -shared -fPIC -o tiny.so" SOURCE(
		"caller.c") "&&" CALLER "-DCALLEE=tiny ./tiny.so $FLAGS" RUN);
	cr_assert_eq(count(.leaf = "", .file = "/caller"), 0, "%s", flags);
	cr_assert_gt(count(.leaf = "tiny@plt"), 0, "%s", flags);
	cr_assert_eq(count(.leaf = "tiny@plt", .function = "main", .caller = "_start"),
		     count(.leaf = "tiny@plt"), "%s", flags);
}

Test(code, stubs_have_names_and_callers)
{
	assert_stubs_are_named("");
#ifdef __x86_64__
	assert_stubs_are_named("-fcf-protection -Wl,-z,ibtplt,-z,now");
#endif
}

Test(code, stubs_of_lld_which_writes_no_rules_for_them)
{
	needs("ld.lld --version");
	assert_stubs_are_named("-fuse-ld=lld");
}

#ifdef __x86_64__
Test(code, bare_assembly_has_its_label_and_its_callers)
{
	record(CALLER "-DCALLEE=bare" SOURCE("bare.S") RUN);
	assert_most(.leaf = "bare", .function = "main", .caller = "_start");
}

Test(code, a_label_does_not_name_the_stripped_function_after_it)
{
	record("cc -shared -s -o bare.so" SOURCE("bare.S") "&&" CALLER
							   "-DCALLEE=to_hidden ./bare.so" RUN);
	assert_most(.leaf = "", .file = "bare.so", .function = "main");
	record(CALLER "-DCALLEE=bare ./bare.so" RUN);
	assert_most(.leaf = "bare", .function = "main", .caller = "_start");
}
#endif

EACH_SAMPLER(code, a_handler_on_a_signal_stack_leads_to_main)
{
	record(CALLS "&& $RECORD -- ./calls handler");
	assert_most(.function = "handler", .caller = "main");
}

EACH_SAMPLER(code, text_that_moves_to_other_memory_keeps_its_names)
{
	record(CALLS "&& $RECORD -- ./calls moved");
	assert_most(.function = "inlined_loop", .caller = "main");
}

Test(code, text_that_was_moved_before_attaching_keeps_its_names)
{
	char script[64];

	use_sampler("perf");

	int pid = start(CALLS "&& exec ./calls moved for-ever");

	await_output("moved");
	snprintf(script, sizeof(script), "grunning record -F 997 -d 500ms -p %d", pid);
	shell(script);
	kill(pid, SIGKILL);
	finish(pid);
	load_profile("grunning.pb.gz");
	assert_most(.function = "inlined_loop", .caller = "main");
}
