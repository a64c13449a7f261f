/* Puts green threads in each kind of place, and then calls all_in_place() for gdb to stop at. */
#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/rt.h>
#include <stdlib.h>
#include <unistd.h>

static grt_chan *never;
static bool spinning[2];
static volatile int keep; /* A store after each call keeps the caller's frame on the stack. */

static void check(int error)
{
	if (error)
		abort();
}

static NOINLINE void wait_innermost(void)
{
	keep = grt_chan_recv(never, NULL, GRT_FOREVER);
}

static NOINLINE void spin_innermost(bool *flag)
{
	while (keep >= 0)
		store(*flag, true);
}

static NOINLINE void all_in_place(void)
{
	keep = 1;
}

static void waiter_entry(UNUSED void *arg)
{
	while (grunning_cpu_time() < 30 * MILLISECOND)
		continue;
	wait_innermost();
	keep = 2;
}

static void spinner_entry(void *flag)
{
	spin_innermost(flag);
	keep = 3;
}

static grt_thread *spawn(void (*fn)(void *), void *arg, const char *name, grunning_account *account)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts), .name = name, .account = account };
	grt_thread *thread;

	check(grt_spawn(&thread, fn, arg, &opts));
	return thread;
}

static enum grunning_state state_of(const grt_thread *thread)
{
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };

	check(grunning_task_snapshot(grt_thread_task(thread), &snapshot));
	return snapshot.state;
}

static void main_entry(UNUSED void *arg)
{
	grunning_account *tenant, *query;

	check(grt_set_name("breaker"));
	check(grt_chan_create(&never, 1, 0));
	check(grunning_account_create(&tenant, NULL, "tenant"));
	check(grunning_account_create(&query, tenant, "q1"));

	grt_thread *waiter = spawn(waiter_entry, NULL, "waiter", query);
	grt_thread *parked = spawn(spinner_entry, &spinning[0], "parked", tenant);

	spawn(spinner_entry, &spinning[1], "runner\033[2J", NULL);
	while (!load(spinning[0]) || !load(spinning[1]) ||
	       state_of(waiter) != GRUNNING_WAIT_CHANNEL)
		grt_sleep(MILLISECOND);
	check(grt_suspend(parked));
	all_in_place();
	_exit(0);
}

int main(void)
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = 4, .flags = GRT_COOPERATIVE };

	return -grt_run(main_entry, NULL, &opts);
}
