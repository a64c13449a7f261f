/* Signal handlers that read the clocks, or switch, in the middle of whatever their thread does. */
#include "stress/harness/alarm.h"

/* As a runtime that preempts by force does. */
static void preempt(struct alarm *alarm)
{
	grunning_task *task = grunning_task_self();

	if (!task)
		return;
	if (load(alarm->is_switching) || !grunning_interruptible()) {
		count_event(alarm->actor, MID_WRITE, is_in_write());
		return;
	}
	grunning_switch(NULL, GRUNNING_PREEMPTED);
	check_interrupted_clocks(alarm);
	grunning_switch(task, GRUNNING_RUNNABLE);
}

/* It exits inside a task, and then the library switches, so the handler must not. */
static void *schedule(void *arg)
{
	struct alarm *alarm = arg;
	struct actor *self = alarm->actor;
	grunning_account *query;

	must(self, grunning_account_create(&query, actors_account, "query"));
	make_tasks(alarm);
	alarm_start(alarm);
	for (unsigned left = pick(self, 1 << 17); left && keep_running(); left--) {
		switch_at_random(alarm);
		if (pick(self, 2))
			check_interrupted_clocks(alarm);
		if (!pick(self, 8) && grunning_task_self())
			grunning_account_enter(grunning_account_enter(query));
	}
	grunning_account_release(query);
	store(alarm->is_switching, true);
	return NULL;
}

static void run_scheduler(struct actor *self)
{
	while (keep_running()) {
		struct alarm alarm = { .actor = self, .also = preempt };

		alarm_run(&alarm, schedule);
		destroy_tasks(&alarm);
	}
}

static void set_up_signals(UNUSED struct actor *coordinator)
{
	add_actors(1, "scheduler", run_scheduler, PLAIN);
	add_actors(2, "interrupted pthread", run_interrupted_pthreads, PLAIN);
}

const struct scenario signals_scenario = {
	.name = "signals",
	.about = "handlers that read or switch inside reads, switches, and a thread's start and "
		 "exit",
	.paths = BIT(SIGNALS) | BIT(MID_WRITE) | BIT(PTHREADS),
	.set_up = set_up_signals,
};
