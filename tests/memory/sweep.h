/* Runs a program once for each place where it asks for memory, and refuses it there. */
#ifndef GRUNNING_TESTS_MEMORY_SWEEP_H
#define GRUNNING_TESTS_MEMORY_SWEEP_H

/*
 * Each run must give the right result, or else exit with 1, name the cause and leave no file. The
 * right result is that of a run with nothing refused.
 */
struct sweep {
	const char *argv[12]; /* the program is named from the top of the build */
	const char *file;     /* where the result goes, if not to standard output */
	const char *pattern;  /* an extended regular expression, for a result that varies */
	unsigned depth;	      /* these two as in struct shortage; 12 and 2 */
	unsigned repeats;
};

void sweep(struct sweep what);

#endif
