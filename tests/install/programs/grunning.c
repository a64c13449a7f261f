#include <grunning/embed.h>
#include <grunning/load.h>
#include <grunning/metrics.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
	grunning_account *tenant;
	grunning_task *task;
	grunning_load *load;
	grunning_metrics *metrics;
	char *text;

	if (grunning_account_create(&tenant, NULL, "tenant") || grunning_worker_attach() ||
	    grunning_task_adopt(&task, NULL) || grunning_load_create(&load, NULL) ||
	    grunning_metrics_create(&metrics, NULL))
		return 1;
	grunning_account_enter(tenant);
	while (grunning_account_cpu_time(tenant) < 1000000)
		;
	if (grunning_load_add(load, 1, grunning_time()) ||
	    grunning_metrics_text(metrics, &text) < 0)
		return 2;

	bool is_shown = strstr(text, "\"tenant\"");

	free(text);
	return is_shown ? 0 : 3;
}
