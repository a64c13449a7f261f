/* How soon, and on which CPU, a thread runs when it wakes beside threads that reach no checkpoint.
 */
#include "tests/runtime/harness.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define OPTIONS(...) (&(struct grt_opts){ sizeof(struct grt_opts), __VA_ARGS__ })

#define QUANTUM (100 * MILLISECOND)
#define HOGS 4

static bool stop;
static cpu_set_t cpus_at_start;

/* A fault costs the sleeper a turn in every second quantum. A stall of the machine may cost it one.
 */
static void sleep_beside_hogs(UNUSED void *unused)
{
	grt_thread *hogs[HOGS];
	int64_t waited = 0, start = grt_now();

	for (int i = 0; i < HOGS; i++)
		hogs[i] = spawn(spin_until, &stop);
	while (grt_now() - start < 12 * QUANTUM) {
		int64_t before = snapshot_of(grt_self()).state_ns[GRUNNING_RUNNABLE];

		equal(grt_sleep(MILLISECOND / 2), 0);

		int64_t queued = snapshot_of(grt_self()).state_ns[GRUNNING_RUNNABLE] - before;

		waited += queued > QUANTUM / 2;
	}
	store(stop, true);
	for (int i = 0; i < HOGS; i++)
		join(hogs[i]);
	within(waited, 0, 2);
}

TEST(waking, the_time_of_a_thread_that_lends_does_not_count_against_those_that_borrow)
{
	need_bare_machine("the tool delays the monitor");
	equal(grt_run(sleep_beside_hogs, NULL, OPTIONS(.workers = 1, .quantum_ns = QUANTUM)), 0);
}

static void watch_affinity(UNUSED void *unused)
{
	for (cpu_set_t cpus; stats_now().parks < 20;) {
		equal(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
		check(CPU_EQUAL(&cpus, &cpus_at_start));
	}
}

static void preempt_watchers(UNUSED void *unused)
{
	run_many(3, watch_affinity);
}

static void run_watchers(void)
{
	equal(sched_getaffinity(0, sizeof(cpus_at_start), &cpus_at_start), 0);
	equal(grt_run(preempt_watchers, NULL, OPTIONS(.workers = 1, .quantum_ns = MILLISECOND)), 0);
}

TEST(waking, no_thread_sees_its_affinity_change)
{
	need_signals();
	run_watchers();
}

static void contend(UNUSED void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	while (stats_now().parks < 20) {
		pthread_mutex_lock(&mutex);
		burn(100 * MICROSECOND);
		pthread_mutex_unlock(&mutex);
	}
}

static void preempt_lock_holders(UNUSED void *unused)
{
	run_many(3, contend);
}

TEST(waking, the_calls_for_which_filters_kill_are_never_tried)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setattr, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	need_bare_machine("the tool has no seccomp, or makes such calls itself");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(rules), rules }))
		skip("no seccomp filter can be installed here");
	run_watchers();
	equal(grt_run(preempt_lock_holders, NULL, OPTIONS(.workers = 1, .quantum_ns = MILLISECOND)),
	      0);
}

static int order[4], steps;

static void note_step(void *step)
{
	order[steps++] = (int)(intptr_t)step;
}

static void sleep_and_delegate(void *step)
{
	equal(grt_sleep(MILLISECOND), 0);
	note_step(step);
	join(spawn(note_step, step));
}

/* The monitor may cut in at a tick, so it is enough that this happens in most of the rounds. */
GREEN_TEST(waking, what_a_woken_thread_hands_on_to_runs_before_the_next_one_woken, .workers = 1,
	   .flags = GRT_COOPERATIVE)
{
	int in_order = 0;

	for (int round = 0; round < 21; round++) {
		grt_thread *first = spawn(sleep_and_delegate, (void *)1);
		grt_thread *second = spawn(sleep_and_delegate, (void *)2);

		steps = 0;
		grt_yield();
		while (snapshot_of(second).state != GRUNNING_RUNNABLE && steps < 4)
			burn(10 * MICROSECOND);
		while (load(steps) < 4)
			grt_yield();
		join(first);
		join(second);
		in_order += order[0] == order[1];
	}
	within(in_order, 11, 21);
}

static void nap_between_checkpoints(UNUSED void *unused)
{
	while (!load(stop)) {
		usleep(500);
		grt_checkpoint();
	}
}

GREEN_TEST(waking, short_unannounced_calls_between_checkpoints_free_the_processor, .workers = 1,
	   .quantum_ns = 1000 * SECOND)
{
	grt_thread *napper = spawn(nap_between_checkpoints, NULL);

	grt_yield();
	store(stop, true);
	join(napper);
}
