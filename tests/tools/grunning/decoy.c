/*
 * A process that does not use grunning, and whose data looks like version 1's struct now and then:
 * a count of 1 before pointers to nearby memory, as an interpreter's objects have.
 */
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>

#define OBJECTS 4096
#define POINTERS 15

static volatile struct {
	uint64_t references;
	const volatile void *pointers[POINTERS];
} objects[OBJECTS] = { { .references = 1 } }; /* so that they are in the file's data */

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int i = 0; i < OBJECTS * POINTERS; i++)
		objects[i / POINTERS].pointers[i % POINTERS] = objects;
	puts("ready");
	fflush(stdout);
	for (uint64_t round = 0; !poll(&(struct pollfd){ .events = POLLIN }, 1, 0); round++)
		for (int i = 0; i < OBJECTS; i++)
			objects[i].references = 1 + round % 2 * 2;
	return 0;
}
