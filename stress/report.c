/* What grunning-stress prints: a line for each run, the details of a failure, and the totals. */
#include "stress/supervise.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define HISTORIES_MAX 12

const char *const counter_names[COUNTERS] = {
	[READS] = "reads",
	[IN_FLIGHT] = "in-flight",
	[AUDITS] = "audits",
	[SWITCHES] = "switches",
	[YIELDS] = "yields",
	[SLEEPS] = "sleeps",
	[SYSCALLS] = "syscalls",
	[PREEMPTIONS] = "preemptions",
	[FORCED_PREEMPTIONS] = "forced-preemptions",
	[SCANS] = "scans",
	[STOPS] = "stops",
	[SPAWNS] = "spawns",
	[MIGRATIONS] = "migrations",
	[STEALS] = "steals",
	[RETAKES] = "retakes",
	[HANDOFFS] = "handoffs",
	[LOANS] = "loans",
	[CAP_HITS] = "cap-hits",
	[ACCOUNTS] = "accounts",
	[MESSAGES] = "messages",
	[LOCKS] = "locks",
	[TIMEOUTS] = "timeouts",
	[CANCELS] = "cancels",
	[THROTTLED] = "throttled",
	[PINS] = "pins",
	[WORLD_STOPS] = "world-stops",
	[DUMPS] = "dumps",
	[PTHREADS] = "pthreads",
	[SIGNALS] = "signals",
	[MID_WRITE] = "mid-write",
	[STALLS] = "stalls",
	[FORKS] = "forks",
	[FILTERS] = "filters",
	[CLOCK_STEPS] = "clock-steps",
	[CLAMPS] = "observer-clamps",
};

static void print_ledger(const char *when, const struct grunning_snapshot *ledger)
{
	if (!ledger->id)
		return;
	printf("    ledger %s: %s, %" PRIu64 " switches, %" PRIu64 " preemptions\n", when,
	       grunning_state_name(ledger->state), ledger->switches, ledger->preemptions);
	printf("      lifetime %" PRId64 ", cpu %" PRId64, ledger->lifetime_ns, ledger->cpu_ns);
	for (int state = 0; grunning_state_name(state); state++)
		if (ledger->state_ns[state])
			printf(", %s %" PRId64, grunning_state_name(state),
			       ledger->state_ns[state]);
	putchar('\n');
}

static void print_history(const struct actor *actor, uint64_t most)
{
	printf("  last transitions of %s %u, with its running and CPU time in ns:\n", actor->role,
	       actor->index);
	for (uint64_t i = actor->steps > most ? actor->steps - most : 0; i < actor->steps; i++) {
		const struct step *entry = &actor->history[i % HISTORY];

		if (entry->what)
			printf("    %14" PRId64 " %14" PRId64 "  %s\n", entry->time, entry->cpu,
			       entry->what);
	}
	print_ledger("at its last audit", &actor->ledger);
}

static void print_violation(const struct violation *found)
{
	const struct actor *about = found->subject ? found->subject : found->finder;

	if (!about)
		return;
	printf("  violation: %s %u: %s\n", about->role, about->index, found->text);
	if (found->finder != about)
		printf("  found by %s %u\n", found->finder->role, found->finder->index);
	print_history(about, HISTORY);
	print_ledger("just after", &found->ledger);
}

static void print_unfinished(void)
{
	unsigned shown = 0;

	for (unsigned i = 0; i < shm->actor_count && shown < HISTORIES_MAX; i++) {
		if (!shm->actors[i].finished) {
			print_history(&shm->actors[i], 4);
			shown++;
		}
	}
}

static void print_failure(const struct stress_run *run, const struct stress_outcome *outcome)
{
	if (outcome->verdict == VIOLATED) {
		print_violation(&shm->first);
	} else if (outcome->verdict == MISSED) {
		for (int counter = 0; counter < COUNTERS; counter++)
			if (outcome->missing & BIT(counter))
				printf("  it never took its path: no %s\n", counter_names[counter]);
	} else {
		if (outcome->verdict == HUNG)
			printf("  it hung: it was told to stop, and did not\n");
		else if (WIFSIGNALED(outcome->status))
			printf("  it crashed: %s\n", strsignal(WTERMSIG(outcome->status)));
		else
			printf("  it exited with status %d\n", WEXITSTATUS(outcome->status));
		print_unfinished();
	}
	printf("  to repeat: grunning-stress --seed %" PRIu64 " --workers %u --seconds %g %s\n",
	       run->seed, run->workers, (double)run->duration_ns / SECOND, run->scenario->name);
}

void report_run(const struct stress_run *run, const struct stress_outcome *outcome)
{
	enum stress_verdict verdict = outcome->verdict;
	uint64_t shown = run->scenario->paths | BIT(READS) | BIT(SWITCHES);

	printf("%-4s %-14s %5.1f s",
	       verdict == PASSED    ? "ok"
	       : verdict == SKIPPED ? "skip"
				    : "FAIL",
	       run->scenario->name, (double)outcome->elapsed_ns / SECOND);
	for (int counter = 0; counter < COUNTERS; counter++)
		if (shown & BIT(counter))
			printf("  %s %" PRIu64, counter_names[counter], outcome->count[counter]);
	putchar('\n');
	if (verdict == SKIPPED)
		printf("  no check failed, but %s\n", shm->why_impossible);
	else if (verdict != PASSED)
		print_failure(run, outcome);
	fflush(stdout);
}

void report_totals(const uint64_t *count, int64_t elapsed_ns)
{
	printf("\n%-20s %15.1f\n", "seconds", (double)elapsed_ns / SECOND);
	for (int counter = 0; counter < COUNTERS; counter++)
		printf("%-20s %15" PRIu64 "\n", counter_names[counter], count[counter]);
}
