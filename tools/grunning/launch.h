/* Starting the command that is to be recorded, with the preload in its environment. */
#ifndef GRUNNING_CLI_LAUNCH_H
#define GRUNNING_CLI_LAUNCH_H

#include "probes/profiler/record/recorder.h"

#include <limits.h>
#include <signal.h>

struct child_launch {
	char **argv;
	char program[PATH_MAX]; /* its real path */
	int pid;
	int gate; /* the child waits to read a byte from its end */
};

/*
 * Forks a child, with the signal mask `mask`, that waits for launch_release(), and fills in the
 * options that concern it. Exits as a shell would if there is no such command.
 */
void launch_prepare(struct child_launch *launch, char **argv, const sigset_t *mask,
		    struct recorder_options *options);

/*
 * Lets the child exec, with `invitation` for its preload; without this call it exits when we do.
 * Returns the errno of exec, or 0.
 */
int launch_release(struct child_launch *launch, const char *invitation);

/* Where the command is on the PATH. Exits as a shell would if it is not. */
void launch_find(const char *command, char path[PATH_MAX]);

/* Exits as a shell would when `command` cannot be run for this errno. */
_Noreturn void launch_die(const char *command, int error);

#endif
