/* Code gets its own name, as it was mapped when the sample was taken, or none. */
#include "probes/stacks/symbolize/symbolize.h"
#include "tests/probes/profiler/sample/fixture.h"

#include <signal.h>

SUITE(symbols);

static bool has_line_in(const struct profile *profile, const char *function, const char *file)
{
	for (uint32_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = profile_location(profile, i);

		for (uint32_t line = 0; line < location->line_count; line++) {
			const struct profile_function *found =
				profile_function(profile, location->lines[line].function);

			if (!strcmp(profile_string(profile, found->name), function) &&
			    strstr(profile_string(profile, found->file), file))
				return location->lines[line].line > 0;
		}
	}
	return false;
}

Test(symbols, inlined_functions_and_lines_come_from_dwarf)
{
	const struct profile *profile = record("$RECORD -- plain burn 100");

	assert_about_ms(weight(.leaf = "hot", .function = "spin", .caller = "inlined_part"), 100);
	cr_assert(has_line_in(profile, "spin", "subject.h") &&
		  has_line_in(profile, "hot", "plain.c"));
}

Test(symbols, a_program_whose_addresses_are_not_its_offsets_is_named)
{
	const struct profile *profile = record("$RECORD -- plain-shifted burn 100");
	const struct profile_mapping *program = profile_mapping(profile, 1);
	struct stat file;

	cr_assert(strstr(profile_string(profile, program->file), "plain-shifted"));
	cr_assert(!stat(SUBJECTS "/plain-shifted", &file) &&
		  program->limit > (uint64_t)file.st_size);
	assert_about_ms(weight(.leaf = "hot"), 100);
}

Test(symbols, a_static_function_in_a_stripped_library_has_no_name)
{
	record("strip -o bare.so $SUBJECTS/first.so && $RECORD -- plain dlopen 100 ./bare.so "
	       "first");
	assert_about_ms(
		weight(.leaf = "", .file = "bare.so", .function = "first", .caller = "main"), 100);
	cr_assert_eq(count(.function = "exported_neighbour"), 0);
}

Test(symbols, a_separate_debug_file_is_used_only_if_it_is_of_the_same_build)
{
	record("objcopy --only-keep-debug $SUBJECTS/first.so bare.debug &&"
	       "objcopy --strip-all --add-gnu-debuglink=bare.debug $SUBJECTS/first.so bare.so &&"
	       "$RECORD -- plain dlopen 100 ./bare.so first");
	assert_about_ms(weight(.leaf = "hidden_work", .function = "spin"), 100);
	record("objcopy --only-keep-debug $SUBJECTS/second.so bare.debug &&"
	       "$RECORD -- plain dlopen 100 ./bare.so first");
	assert_about_ms(weight(.leaf = "", .file = "bare.so"), 100);
}

Test(symbols, with_no_build_id_the_checksum_of_the_debug_file_decides)
{
	record("objcopy --remove-section=.note.gnu.build-id $SUBJECTS/first.so whole.so &&"
	       "objcopy --only-keep-debug whole.so bare.debug &&"
	       "objcopy --strip-all --add-gnu-debuglink=bare.debug whole.so bare.so &&"
	       "$RECORD -- plain dlopen 100 ./bare.so first");
	cr_assert_gt(count(.leaf = "hidden_work"), 0);
	record("echo >>bare.debug && $RECORD -- plain dlopen 100 ./bare.so first");
	cr_assert_eq(count(.leaf = "hidden_work"), 0);
	cr_assert_gt(count(.leaf = "", .file = "bare.so"), 0);
}

EACH_SAMPLER(symbols, libraries_that_take_turns_at_one_address_keep_their_names)
{
	record("$RECORD -- plain dlopen 100 $SUBJECTS/first.so first $SUBJECTS/second.so second");
	assert_about_ms(weight(.file = "first.so", .function = "first"), 100);
	assert_about_ms(weight(.file = "second.so", .function = "second"), 100);
}

static void assert_original_names(const struct profile *profile)
{
	cr_assert_gt(weight(.leaf = "hot", .file = "/victim"), 0);
	for (uint32_t i = 0; i < profile->strings.count; i++)
		cr_assert_null(strstr(profile_string(profile, i), "(deleted)"));
}

EACH_SAMPLER(symbols, a_binary_that_is_replaced_keeps_its_names)
{
	assert_original_names(record("cp $SUBJECTS/plain victim && cp $SUBJECTS/first.so new &&"
				     "$RECORD -- ./victim replace 100 new victim"));
}

Test(symbols, a_binary_that_was_replaced_before_attaching_keeps_its_names)
{
	char script[64];

	use_sampler("perf");

	int pid = start("cp $SUBJECTS/plain victim && cp $SUBJECTS/first.so new &&"
			"exec ./victim replace 60000 new victim");

	await_output("replaced");
	snprintf(script, sizeof(script), "grunning record -d 1s -p %d", pid);
	shell(script);
	kill(pid, SIGKILL);
	finish(pid);
	assert_original_names(load_profile("grunning.pb.gz"));
}

Test(symbols, a_walk_passes_through_a_signal_handler)
{
	record("$RECORD -- plain handler 100");
	assert_about_ms(weight(.function = "on_alarm", .caller = "in_handler"), 100);
}

Test(symbols, frame_pointers_are_an_option)
{
	record("$RECORD --unwind frame-pointers -- plain-framed burn 100");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 100);
#ifdef __x86_64__ /* On arm64 the ABI keeps them anyway. */
	record("$RECORD --unwind frame-pointers -- plain burn 100");
	assert_about_ms(weight(.function = "hot", .caller = PROFILE_TRUNCATED), 100);
#endif
}

Test(symbols, cxx_names_are_demangled)
{
	char *name = symbolize_display_name(
		(struct code_place){ 0 },
		&(struct source_frame){ .function = "_ZN4plan4Scan4nextEi" });

	cr_assert_str_eq(name, "plan::Scan::next(int)");
	free(name);
}
