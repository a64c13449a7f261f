/* main calls middle calls leaf, into which a loop is inlined. An argument puts a twist on that. */
#define _GNU_SOURCE 1
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

extern char etext[];

static inline __attribute__((always_inline)) void inlined_loop(void)
{
	for (volatile int i = 0; i < 500000; i++)
		continue;
}

static __attribute__((noinline)) void leaf(void)
{
	inlined_loop();
}

static __attribute__((noinline)) int middle(void)
{
	volatile int frame[20] = { 0 };

	leaf();
	return frame[3];
}

static void handler(int signal)
{
	for (int i = 0; i < signal; i++)
		middle();
}

/* The copy takes the place of the code in one step, since this function is part of it. */
static void move_code(void)
{
	char *start = (char *)((uintptr_t)leaf & -(uintptr_t)getpagesize());
	size_t size = etext - start;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, start, size);
	__builtin___clear_cache(copy, copy + size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
	    mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC))
		exit(1);
	puts("moved");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	static char signal_stack[1 << 18];
	const char *twist = argc > 1 ? argv[1] : "";

	if (strcmp(twist, "moved") == 0)
		move_code();
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	while (clock() < CLOCKS_PER_SEC / 8 || argc > 2)
		strcmp(twist, "handler") == 0 ? raise(SIGUSR1) : middle();
	return 0;
}
