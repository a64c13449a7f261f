/* Interrupting a plain pthread every few tens of microseconds, with a handler that reads clocks. */
#include "stress/harness/alarm.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static __thread struct alarm *own_alarm;

/* The handler may do all of this in the middle of it, so the earlier reading is loaded first. */
static void check_clock(struct actor *self, const char *name, int64_t *latest,
			int64_t (*read)(void))
{
	int64_t seen = load(*latest), last = seen;

	check_forward(self, self, name, &last, read());
	while (last > seen && !compare_exchange(*latest, &seen, last))
		continue;
}

void check_interrupted_clocks(struct alarm *alarm)
{
	grunning_task *task = grunning_task_self();
	struct clocks *latest = task ? grunning_task_data(task) : &alarm->latest;

	check_clock(alarm->actor, "its own running time", &latest->time, grunning_time);
	check_clock(alarm->actor, "its own CPU time", &latest->cpu, grunning_cpu_time);
}

/* For one signal at a time, so that a slow handler cannot keep the thread from running. */
static void arm(struct alarm *alarm)
{
	struct itimerspec soon = { .it_value.tv_nsec = 10 * MICROSECOND +
						       pick(alarm->actor, 100 * MICROSECOND) };

	timer_settime(alarm->timer, 0, &soon, NULL);
}

static void on_alarm(UNUSED int signal)
{
	struct alarm *alarm = own_alarm;
	int saved = errno;

	errno = EDOM;
	check_interrupted_clocks(alarm);
	if (alarm->also)
		alarm->also(alarm);
	check_interrupted_clocks(alarm);
	expect(alarm->actor, errno == EDOM, "a clock changed errno to %d", errno);
	count_event(alarm->actor, SIGNALS, 1);
	arm(alarm);
	errno = saved;
}

void alarm_start(struct alarm *alarm)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };

	event._sigev_un._tid = gettid();
	own_alarm = alarm;
	must(alarm->actor, sigaction(SIGUSR1, &action, NULL));
	must(alarm->actor, timer_create(CLOCK_MONOTONIC, &event, &alarm->timer));
	signal_fence();
	arm(alarm);
}

void alarm_run(struct alarm *alarm, void *(*body)(void *alarm))
{
	run_in_pthread(alarm->actor, body, alarm);
	must(alarm->actor, timer_delete(alarm->timer));
}

bool is_in_write(void)
{
	int64_t before = grunning_time();

	for (int64_t start = grt_now(); grt_now() - start < 2 * MICROSECOND;)
		continue;
	return grunning_time() == before;
}

void switch_at_random(struct alarm *alarm)
{
	struct actor *self = alarm->actor;
	unsigned choice = pick(self, 32);

	store(alarm->is_switching, true);
	signal_fence();
	if (choice == 0) {
		grunning_switch(NULL, GRUNNING_WAIT_SLEEP);
	} else if (choice == 1) {
		grunning_syscall_begin();
		grunning_syscall_end();
	} else {
		grunning_switch(alarm->tasks[choice % TASKS], GRUNNING_RUNNABLE);
		count_event(self, SWITCHES, 1);
	}
	signal_fence();
	store(alarm->is_switching, false);
}

void make_tasks(struct alarm *alarm)
{
	struct grunning_task_opts opts = { .size = sizeof(opts), .account = actors_account };

	must(alarm->actor, grunning_worker_attach());
	for (int i = 0; i < TASKS; i++) {
		must(alarm->actor, grunning_task_create(&alarm->tasks[i], &opts));
		*(struct clocks *)grunning_task_data(alarm->tasks[i]) = (struct clocks){ 0 };
	}
}

void destroy_tasks(struct alarm *alarm)
{
	struct grunning_snapshot last;

	for (int i = 0; i < TASKS; i++) {
		const struct clocks *latest = grunning_task_data(alarm->tasks[i]);

		expect(alarm->actor,
		       audit_task(alarm->actor, NULL, alarm->tasks[i], &last) &&
			       last.state_ns[GRUNNING_RUNNING] >= latest->time &&
			       last.cpu_ns >= latest->cpu,
		       "a task's ledger lacks time that the task had read");
		grunning_task_destroy(alarm->tasks[i]);
	}
}

/* Long gaps on the CPU earn a thread a perf page, and sleeps lose it. */
static void *live_briefly(void *arg)
{
	struct alarm *alarm = arg;
	struct actor *self = alarm->actor;
	unsigned rounds = pick(self, 1 << pick(self, 13));

	alarm_start(alarm);
	for (unsigned round = 0; round < rounds && keep_running(); round++) {
		if (rounds <
		    512) { /* The handler takes the worker, perhaps from within malloc(). */
			void *volatile block = malloc(4096);

			free(block);
			continue;
		}
		if (round > 2048)
			usleep(1);
		else
			for (int64_t start = grt_now(); grt_now() - start < 25 * MICROSECOND;)
				continue;
		if (!pick(self, 4))
			grunning_account_enter(pick(self, 2) ? plain_account : NULL);
		check_interrupted_clocks(alarm);
	}
	return NULL;
}

static void read_often(struct alarm *alarm)
{
	for (unsigned left = pick(alarm->actor, 16); left; left--)
		check_interrupted_clocks(alarm);
}

void run_interrupted_pthreads(struct actor *self)
{
	while (keep_running())
		alarm_run(&(struct alarm){ .actor = self, .also = read_often }, live_briefly);
}
