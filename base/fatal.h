/* The two ways to die: a caller broke the rules, or we did. */
#ifndef GRUNNING_BASE_FATAL_H
#define GRUNNING_BASE_FATAL_H

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* One write, with no lock and no allocation: a stopped thread may hold stdio's or malloc's. */
static COLD UNUSED void complain(const char *kind, const char *text)
{
	struct iovec parts[] = {
		{ (char *)kind, strlen(kind) },
		{ (char *)text, strlen(text) },
		{ (char *)"\n", 1 },
	};

	if (writev(STDERR_FILENO, parts, ARRAY_SIZE(parts)) < 0)
		return; /* There is nobody else to tell. */
}

static COLD UNUSED _Noreturn void misuse(const char *text)
{
	complain("grunning: misuse: ", text);
	abort();
}

static COLD UNUSED _Noreturn void bug(const char *text)
{
	complain("grunning: bug, please report it: ", text);
	abort();
}

#define STRINGIFY_TOKENS(tokens) #tokens
#define STRINGIFY(macro) STRINGIFY_TOKENS(macro)

/* Always checked. */
#define invariant(condition) \
	(likely(condition) ? (void)0 : bug(__FILE__ ":" STRINGIFY(__LINE__) ": " #condition))

/* What a function takes for granted about its caller. Checked in the libraries that tests use. */
#ifdef GRUNNING_TESTING
#define context(condition) invariant(condition)
#else
#define context(condition) ((void)sizeof(!(condition)))
#endif

#endif
