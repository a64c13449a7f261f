/* An error in words. The probes print nothing, so whoever finds a cause hands it up in this. */
#ifndef GRUNNING_BASE_PROBLEM_H
#define GRUNNING_BASE_PROBLEM_H

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct problem {
	char text[512];
};

/* `why` may be NULL. Keeps errno. */
__attribute__((format(printf, 2, 3))) static inline void problem_set(struct problem *why,
								     const char *format, ...)
{
	int saved = errno;
	va_list args;

	va_start(args, format);
	if (why)
		vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	errno = saved;
}

/* For `return fail(why, -EINVAL, "...")`. A macro, so that analysers can see what it yields. */
#define fail(why, error, ...) (problem_set(why, __VA_ARGS__), (error))

#endif
