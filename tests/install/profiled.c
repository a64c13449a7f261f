/*
 * A green thread that every sampler sees. It works for dozens of the kernel's ticks, and reads no
 * clock, which on a shared CPU could end each of its slices before the tick.
 */
#include <grunning/rt.h>
#include <stdio.h>

static void query(void *tenant)
{
	grunning_account_enter(tenant);
	for (long step = 0; step < 600000000; step++)
		__asm__ volatile("" : "+r"(step));
	grunning_account_enter(NULL);
}

int main(void)
{
	grunning_account *tenant;

	if (grunning_account_create(&tenant, NULL, "tenant-a") || grt_run(query, tenant, NULL))
		return 1;
	puts(grunning_account_path(tenant));
	grunning_account_release(tenant);
	return 0;
}
