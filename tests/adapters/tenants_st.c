/* A user's program on State Threads. installed.sh builds it. */
#include "st_leaks.h"
#include "tenants.h"

#include <grunning/st.h>
#include <stdlib.h>

static void yield(void)
{
	st_usleep(0);
}

static void *start(void *tenant)
{
	tenant_main(tenant, yield);
	return NULL;
}

int main(int argc, char **argv)
{
	st_thread_t threads[2];

	if (argc != 2 || grunning_st_init())
		return 2;
	turns = strtol(argv[1], NULL, 10);
	for (int i = 0; i < 2; i++) {
		if (grunning_account_create(&tenants[i].account, NULL, tenants[i].name))
			return 2;
		grunning_account_enter(tenants[i].account);
		threads[i] = grunning_st_thread_create(start, &tenants[i], 1, 0);
	}
	grunning_account_enter(NULL);
	for (int i = 0; i < 2; i++)
		st_thread_join(threads[i], NULL);
	return check_bills();
}
