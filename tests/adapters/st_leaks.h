/* For programs on State Threads that may be built with AddressSanitizer. Include it once. */
#ifndef GRUNNING_TESTS_ADAPTERS_ST_LEAKS_H
#define GRUNNING_TESTS_ADAPTERS_ST_LEAKS_H

/* The library keeps some of its memory reachable only from stacks that LeakSanitizer cannot see. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libst.so";
}

#endif
