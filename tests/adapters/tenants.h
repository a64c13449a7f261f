/* The work that both programs of installed.sh give to their two tenants. */
#ifndef GRUNNING_TESTS_ADAPTERS_TENANTS_H
#define GRUNNING_TESTS_ADAPTERS_TENANTS_H

#include <grunning/embed.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

/* Work is measured by the kernel's clock, so the shares are 3:1 on any machine. */
static int64_t kernel_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Returns the time that it took, which is a little more than asked for. */
__attribute__((noinline)) static int64_t tenant_work(int64_t millis)
{
	int64_t start = kernel_cpu_time(), spent;

	while ((spent = kernel_cpu_time() - start) < millis * 1000000)
		for (int step = 0; step < 10000; step++)
			__asm__ volatile("");
	return spent;
}

struct tenant {
	const char *name;
	const char *thread;
	int millis; /* in each turn */
	grunning_account *account;
	int64_t spent;
};

static struct tenant tenants[] = {
	{ "heavy", "heavy-thread", 30, NULL, 0 },
	{ "light", "light-thread", 10, NULL, 0 },
};

static long turns;

__attribute__((noinline)) static void tenant_main(struct tenant *tenant, void (*yield)(void))
{
	grunning_task_set_name(grunning_task_self(), tenant->thread);
	for (long turn = 0; turn < turns; turn++) {
		tenant->spent += tenant_work(tenant->millis);
		yield();
	}
}

/* Fails unless the bills are in the proportion of the work, within 2%. */
static int check_bills(void)
{
	double billed = (double)grunning_account_cpu_time(tenants[0].account) /
			(double)grunning_account_cpu_time(tenants[1].account);
	double worked = (double)tenants[0].spent / (double)tenants[1].spent;

	printf("worked %.3f:1, billed %.3f:1\n", worked, billed);
	return !(billed > 0.98 * worked && billed < 1.02 * worked);
}

#endif
