/* The page through which a test tells shortage.so what to refuse, and learns what it saw. */
#ifndef GRUNNING_TESTS_MEMORY_SHORTAGE_H
#define GRUNNING_TESTS_MEMORY_SHORTAGE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Both are inherited. The first holds a struct shortage. For each byte that comes on the second,
 * the loaded program forks, goes on into main(), and answers with the status from wait().
 */
#define SHORTAGE_PAGE_FD 100
#define SHORTAGE_SOCKET_FD 101

#define SHORTAGE_SECONDS 60 /* until SIGALRM */
#define SHORTAGE_PLACES 8192

/*
 * A place is the call stack of a request for memory or a thread, and which of the first few
 * requests from that stack it is. Unlike "the Nth request", it means the same in every run, however
 * the threads interleave.
 */
struct shortage {
	/* From the test. */
	unsigned depth;	  /* frames that tell one stack from another */
	unsigned repeats; /* requests from one stack that count as places */
	uint64_t refuse;  /* a place, or 0 */
	bool lasting;	  /* refuse every later request too */

	/* From the program. */
	unsigned refused;
	unsigned place_count;
	uint64_t places[SHORTAGE_PLACES];
	char stack[2048]; /* of the first refusal, in a form for addr2line */
};

/* For a program that knows of the preload. Nothing is refused or listed after the first. */
void shortage_end(void) __attribute__((weak));
long shortage_live_blocks(void) __attribute__((weak));
long shortage_mapped_pages(void) __attribute__((weak));

#endif
