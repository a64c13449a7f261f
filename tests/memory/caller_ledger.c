/* The scenes of libgrunning. */
#include "tests/memory/caller.h"

#include <grunning/embed.h>
#include <grunning/load.h>
#include <grunning/metrics.h>
#include <grunning/queue.h>
#include <netinet/in.h>
#include <stdio.h>

#define ACCOUNTS 16 /* with long names, enough for a scrape to outgrow its first buffer */

static void burn(void)
{
	for (int64_t start = grunning_cpu_time(); grunning_cpu_time() - start < 100 * MICROSECOND;)
		continue;
}

static struct grunning_stats stats(void)
{
	struct grunning_stats now = { .size = sizeof(now) };

	invariant(grunning_stats_read(&now) == 0);
	return now;
}

/* Time is billed where it belongs, or else the ledger says that it was not. */
static void spend(grunning_account *account)
{
	grunning_account *previous = grunning_account_enter(account);

	burn();
	grunning_account_enter(previous);
	invariant(grunning_account_cpu_time(account) > 0 || stats().misbilled);
}

void scene_accounts(void)
{
	struct grunning_stopwatch_times times = { .size = sizeof(times) };
	grunning_account *tenant, *query;
	grunning_stopwatch *watch;

	if (!worked(grunning_account_create(&tenant, NULL, "tenant")))
		return;
	worked(grunning_account_set_weight(tenant, 2));
	worked(grunning_account_set_budget(
		tenant, &(struct grunning_budget){ sizeof(struct grunning_budget),
						   .limit_ns = 100 * SECOND }));
	if (worked(grunning_account_create(&query, tenant, "query"))) {
		spend(query);
		grunning_account_release(query);
	}
	if (worked(grunning_stopwatch_create(&watch))) {
		invariant(!grunning_stopwatch_start(watch));
		spend(tenant);
		invariant(!grunning_stopwatch_stop(watch) &&
			  !grunning_stopwatch_read(watch, &times));
		invariant(times.laps == 1 && times.inclusive_cpu_ns > 0);
		grunning_stopwatch_destroy(watch);
	}
	grunning_account_release(tenant);
	invariant(stats().accounts == 0);
}

static void run_task(grunning_account *account)
{
	grunning_task *task;

	if (!worked(grunning_task_create(&task, NULL)))
		return;
	grunning_switch(task, GRUNNING_RUNNABLE);
	spend(account);
	grunning_switch(NULL, GRUNNING_DEAD);
	invariant(grunning_task_cpu_time(task) > 0);
	grunning_task_destroy(task);
}

void scene_tasks(void)
{
	grunning_account *account;

	if (!worked(grunning_worker_attach()))
		return;
	if (worked(grunning_account_create(&account, NULL, "tenant"))) {
		run_task(account);
		grunning_account_release(account);
	}
	invariant(!grunning_worker_detach() && stats().accounts == 0);
}

void scene_load(void)
{
	struct grunning_load_entry top[2];
	grunning_load *tracker;

	if (!worked(grunning_load_create(&tracker, NULL)))
		return;
	for (int key = 1; key <= 3; key++)
		invariant(!grunning_load_add(tracker, key, key * SECOND));
	invariant(!grunning_load_split(tracker, 1, 4, 0.5));

	int count = grunning_load_top(tracker, top, 2);

	if (worked(count))
		invariant(count == 2 && top[0].key == 3 && top[1].key == 2);
	grunning_load_destroy(tracker);
}

/* A scrape may leave accounts out if it says so, but no piece of a line. */
static void check_scrape(char *text)
{
	int accounts = 0;

	invariant(strstr(text, "{worker=\"0\"") && strstr(text, "{guard=\"misbilled\"}"));

	bool is_whole = strstr(text, "\ngrunning_accounts_omitted 0\n");

	for (char *line; *(line = strsep(&text, "\n"));) {
		const char *value = strchr(line, ' ');

		invariant(text && value);
		invariant(*line == '#' ||
			  (!strncmp(line, "grunning_", 9) && !strstr(line + 1, "grunning_") &&
			   !value[strspn(value, " 0123456789.")]));
		accounts += strstr(line, "_account_cpu_seconds_total{") ||
			    strstr(line, "_account_running_seconds_total{");
	}
	invariant(!text && (accounts == 2 * ACCOUNTS || !is_whole));
}

/* With no memory for an answer, the endpoint may only hang up. */
static void fetch(int port)
{
	static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
	static char response[1 << 20];
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	invariant(fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)));
	invariant(send(fd, request, strlen(request), MSG_NOSIGNAL) > 0);
	response[max64(recv(fd, response, sizeof(response) - 1, MSG_WAITALL), 0)] = '\0';
	close(fd);
	if (worked(!*response || strstr(response, "HTTP/1.1 5") ? -ENOMEM : 0))
		check_scrape(strstr(response, "\r\n\r\n") + 4);
}

static void scrape(void)
{
	grunning_metrics *metrics;
	char *text;

	if (!worked(grunning_metrics_create(&metrics, NULL)))
		return;
	for (int i = 0; i < 2; i++) {
		if (worked(grunning_metrics_text(metrics, &text))) {
			check_scrape(text);
			free(text);
		}
	}

	int port = grunning_metrics_serve(metrics, NULL, 0);

	if (worked(port))
		fetch(port);
	grunning_metrics_destroy(metrics);
}

void scene_metrics(void)
{
	grunning_account *accounts[ACCOUNTS];
	char name[GRUNNING_ACCOUNT_NAME_MAX];
	int count = 0;

	if (!worked(grunning_worker_attach()))
		return;
	do
		snprintf(name, sizeof(name), "%0200d", count);
	while (worked(grunning_account_create(&accounts[count], NULL, name)) && ++count < ACCOUNTS);
	if (count == ACCOUNTS)
		scrape();
	while (count--)
		grunning_account_release(accounts[count]);
	invariant(!grunning_worker_detach());
}

void scene_queue(void)
{
	struct grunning_work work = { .size = sizeof(work), .data = &work };
	grunning_account *tenant;
	grunning_queue *queue;

	if (!worked(grunning_account_create(&tenant, NULL, "tenant")))
		return;
	work.account = tenant;
	if (worked(grunning_account_set_weight(tenant, 2)) &&
	    worked(grunning_queue_create(&queue, NULL))) {
		if (worked(grunning_queue_push(queue, &work, 0))) {
			invariant(!grunning_queue_pop(queue, &work, 0) && work.data == &work);
			grunning_queue_done(&work);
		}
		grunning_queue_destroy(queue);
	}
	grunning_account_release(tenant);
}
