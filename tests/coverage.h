/*
 * scripts/coverage puts this before every source file. gcov writes its counts at exit(), but forked
 * children leave by _exit(). Each library has a gcov of its own, so each has to ask for the write.
 */
#if !defined(GRUNNING_TESTS_COVERAGE_H) && !defined(__ASSEMBLER__) && !defined(__cplusplus)
#define GRUNNING_TESTS_COVERAGE_H

/* Renames the symbol, and includes nothing, so that feature macros may still follow. */
#pragma redefine_extname _exit quick_exit

void coverage_dump(void) __asm__("__gcov_dump");
int coverage_at_exit(void (*function)(void)) __asm__("atexit");
int coverage_at_quick_exit(void (*function)(void)) __asm__("at_quick_exit");

/* gcov needs memory to write, so the refusals of tests/memory end first. */
void coverage_end_shortage(void) __asm__("shortage_end") __attribute__((weak));

__attribute__((no_profile_instrument_function)) static void coverage_write(void)
{
	if (coverage_end_shortage)
		coverage_end_shortage();
	coverage_dump();
}

/* One for each library or program. Past 32 handlers, libc would need memory for them. */
__attribute__((weak, visibility("hidden"))) int coverage_has_begun;

__attribute__((constructor, no_profile_instrument_function)) static void coverage_begin(void)
{
	if (coverage_has_begun++)
		return;
	coverage_at_quick_exit(coverage_write);
	if (coverage_end_shortage)
		coverage_at_exit(coverage_end_shortage);
}

#endif
