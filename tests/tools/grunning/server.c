/*
 * A server with 400 tenants and an account for each request, for the script `incidents`.
 *
 * usage: server INCIDENT SECONDS
 *
 * It serves for that long, prints the time, and then serves as long again with the incident.
 */
#include "base/time.h"

#include <grunning/rt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TENANTS 400
#define GAP (200 * MICROSECOND) /* between requests */

static const struct {
	const char *name;
	int64_t cost;
} kinds[] = { { "lookup", 30 * MICROSECOND },
	      { "search", 250 * MICROSECOND },
	      { "checkout", 120 * MICROSECOND },
	      { "login", 60 * MICROSECOND } };

static grunning_account *tenants[TENANTS];

static NOINLINE void execute(grunning_account *tenant, const char *kind, double cost)
{
	grunning_account *request;

	if (grunning_account_create(&request, tenant, kind))
		abort();
	grunning_account_enter(request);
	for (int64_t end = grunning_cpu_time() + (int64_t)cost; grunning_cpu_time() < end;)
		continue;
	grunning_account_enter(NULL);
	grunning_account_release(request);
}

static void serve(const char *incident, int64_t nanos)
{
	for (int64_t due = grt_now(), end = due + nanos; grt_now() < end; due += GAP) {
		long kind = lrand48() % (long)ARRAY_SIZE(kinds), tenant = lrand48() % TENANTS;
		double cost = (double)kinds[kind].cost * (0.5 + drand48());

		if (due > grt_now() + MILLISECOND)
			grt_sleep(due - grt_now());
		if (kind == 2 && !strcmp(incident, "dearer"))
			cost *= 1.3;
		for (int times = tenant == 217 && !strcmp(incident, "busier") ? 3 : 1; times > 0;
		     times--)
			execute(tenants[tenant], kinds[kind].name, cost);
	}
}

static void run(void *arg)
{
	char **argv = arg, name[32];
	int64_t nanos = strtol(argv[2], NULL, 10) * SECOND;

	for (int i = 0; i < TENANTS; i++) {
		snprintf(name, sizeof(name), "tenant-%d", i);
		if (grunning_account_create(&tenants[i], NULL, name))
			abort();
	}
	serve("", nanos);
	printf("@%.6f\n", (double)read_clock(CLOCK_REALTIME) / SECOND);
	fflush(stdout);
	serve(argv[1], nanos);
}

int main(int argc, char **argv)
{
	return argc != 3 ||
	       grt_run(run, argv,
		       &(struct grt_opts){ .size = sizeof(struct grt_opts), .workers = 1 });
}
