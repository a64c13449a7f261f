/* The supervisor: it starts a scenario's process, says when to stop, and notices a hang. */
#include "stress/supervise.h"

#include "base/time.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a scenario may take to reach its paths on a slow machine, and then to wind down. */
#define OVERTIME (20 * SECOND)
#define GRACE (20 * SECOND)

static void read_counters(const struct stress_run *run, struct stress_outcome *outcome)
{
	outcome->missing = 0;
	for (int counter = 0; counter < COUNTERS; counter++) {
		outcome->count[counter] = 0;
		for (unsigned i = 0; i < load(shm->actor_count); i++)
			outcome->count[counter] += load(shm->actors[i].count[counter]);
		if (!outcome->count[counter])
			outcome->missing |= run->scenario->paths & BIT(counter);
	}
}

static _Noreturn void be_child(const struct stress_run *run, pid_t supervisor)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != supervisor)
		_exit(1);
	scenario_run(run->scenario, run->workers, run->seed);
	exit(0); /* Sanitizers have their say at exit. */
}

/* Returns false if the child had to be killed. */
static bool watch(const struct stress_run *run, pid_t child, struct stress_outcome *outcome)
{
	int64_t start = read_clock(CLOCK_MONOTONIC), give_up = INT64_MAX;

	while (!waitpid(child, &outcome->status, WNOHANG)) {
		nanosleep(&(struct timespec){ .tv_nsec = 10 * MILLISECOND }, NULL);
		outcome->elapsed_ns = read_clock(CLOCK_MONOTONIC) - start;
		if (outcome->elapsed_ns > give_up) {
			kill(child, SIGKILL);
			waitpid(child, &outcome->status, 0);
			return false;
		}
		if (!keep_running() || outcome->elapsed_ns < run->duration_ns)
			continue;
		read_counters(run, outcome);
		if (!(outcome->missing & ~load(shm->impossible)) ||
		    outcome->elapsed_ns > run->duration_ns + OVERTIME) {
			store(shm->stop, true);
			give_up = outcome->elapsed_ns + GRACE;
		}
	}
	return true;
}

int supervise(const struct stress_run *run, struct stress_outcome *outcome)
{
	int error = shm_reset();

	if (error)
		return error;
	*outcome = (struct stress_outcome){ 0 };
	/* If it was left ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	fflush(NULL);

	pid_t supervisor = getpid(), child = fork();

	if (child < 0)
		return -errno;
	if (!child)
		be_child(run, supervisor);

	bool ended = watch(run, child, outcome);

	read_counters(run, outcome);
	if (shm->violations)
		outcome->verdict = VIOLATED;
	else if (!ended)
		outcome->verdict = HUNG;
	else if (outcome->status || !shm->actors[0].finished)
		outcome->verdict = CRASHED;
	else if (outcome->missing & ~load(shm->impossible))
		outcome->verdict = MISSED;
	else
		outcome->verdict = outcome->missing ? SKIPPED : PASSED;
	return 0;
}
