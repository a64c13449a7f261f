/* Bills a green thread to an account: its work counts, and its sleep does not. */
#include <grunning/rt.h>
#include <stdio.h>

static void query(void *tenant)
{
	grunning_account_enter(tenant);
	while (grunning_cpu_time() < 20000000) /* work for 20 ms */
		grt_checkpoint();
	grt_sleep(100000000); /* sleep for 100 ms */
}

int main(void)
{
	grunning_account *tenant;

	if (grunning_account_create(&tenant, NULL, "tenant-a") || grt_run(query, tenant, NULL))
		return 1;
	printf("tenant-a used %.0f ms of CPU\n", (double)grunning_account_cpu_time(tenant) / 1e6);
	grunning_account_release(tenant);
	return 0;
}
