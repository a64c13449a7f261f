/* A plain pthread that signals keep interrupting, and that may be a scheduler of its own. */
#ifndef GRUNNING_STRESS_ALARM_H
#define GRUNNING_STRESS_ALARM_H

#include "stress/harness/scenario.h"

#include <grunning/embed.h>
#include <time.h>

#define TASKS 3

/* The latest readings, by the thread or by its handler. A task keeps them in its data. */
struct clocks {
	int64_t time;
	int64_t cpu;
};

struct alarm {
	struct actor *actor;
	void (*also)(struct alarm *alarm); /* what the handler does between two checks */
	timer_t timer;
	struct clocks latest; /* outside any task */
	grunning_task *tasks[TASKS];
	bool is_switching; /* so the handler may not */
};

/* Runs `body` on a new pthread, which calls alarm_start(). Signals go on while it exits. */
void alarm_run(struct alarm *alarm, void *(*body)(void *alarm));
void alarm_start(struct alarm *alarm);

/* check_own_clocks() for such a thread and for its handler. */
void check_interrupted_clocks(struct alarm *alarm);

/* Attaches the caller. Pair with destroy_tasks(), once the thread has exited. */
void make_tasks(struct alarm *alarm);
void destroy_tasks(struct alarm *alarm);
void switch_at_random(struct alarm *alarm);

/* In a handler, in a task: whether its running time stands, as in the middle of a transition. */
bool is_in_write(void);

/* An actor's body: pthreads that are interrupted from their first read to their exit. */
void run_interrupted_pthreads(struct actor *self);

#endif
