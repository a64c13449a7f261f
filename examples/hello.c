/* Bills a request to its tenant: its work counts, and its sleep does not. */
#include <grunning/grunning.h>
#include <stdio.h>
#include <unistd.h>

static void handle(grunning_account *tenant)
{
	grunning_account *request;

	if (grunning_account_create(&request, tenant, "lookup"))
		return;
	grunning_account_enter(request);
	for (int64_t end = grunning_cpu_time() + 20000000; grunning_cpu_time() < end;)
		continue; /* work for 20 ms */
	usleep(100000);	  /* sleep for 100 ms */
	grunning_account_enter(NULL);
	grunning_account_release(request);
}

int main(void)
{
	grunning_account *tenant;

	if (grunning_account_create(&tenant, NULL, "tenant-a"))
		return 1;
	handle(tenant);
	printf("tenant-a used %.0f ms of CPU\n", (double)grunning_account_cpu_time(tenant) / 1e6);
	grunning_account_release(tenant);
	return 0;
}
