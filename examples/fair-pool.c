/*
 * A fair queue in front of a pool of pthreads. One tenant sends long jobs and the other short ones,
 * and each always has more. They get CPU time by their weights, 1 to 3, and not by their jobs.
 */
#include <grunning/queue.h>
#include <pthread.h>
#include <stdio.h>

#define THREADS 2
#define BACKLOG 8
#define TOTAL_NS 400000000

struct tenant {
	const char *name;
	unsigned weight;
	int64_t job_ns;
	grunning_account *account;
};

static struct tenant tenants[] = {
	{ .name = "reports", .weight = 1, .job_ns = 2000000 },
	{ .name = "lookups", .weight = 3, .job_ns = 100000 },
};

static grunning_queue *queue;

static int submit(struct tenant *tenant)
{
	struct grunning_work work = { .size = sizeof(work),
				      .data = tenant,
				      .account = tenant->account };

	return grunning_queue_push(queue, &work, 0);
}

static void run_job(const struct tenant *tenant)
{
	for (int64_t end = grunning_cpu_time() + tenant->job_ns; grunning_cpu_time() < end;)
		continue;
}

static void *serve(void *unused)
{
	struct grunning_work work = { .size = sizeof(work) };

	while (grunning_queue_pop(queue, &work, INT64_MAX) == 0) {
		if (work.status == 0)
			run_job(work.data);
		grunning_queue_done(&work);
		if (grunning_account_cpu_time(NULL) >= TOTAL_NS || submit(work.data))
			grunning_queue_close(queue);
	}
	return unused;
}

static int add_tenant(struct tenant *tenant)
{
	struct grunning_scheduling how = { .size = sizeof(how), .weight = tenant->weight };
	int error = grunning_account_create(&tenant->account, NULL, tenant->name);

	if (!error)
		error = grunning_account_set_scheduling(tenant->account, &how);
	for (int i = 0; i < BACKLOG && !error; i++)
		error = submit(tenant);
	return error;
}

int main(void)
{
	pthread_t pool[THREADS];

	if (grunning_queue_create(&queue, NULL) || add_tenant(&tenants[0]) ||
	    add_tenant(&tenants[1]))
		return 1;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&pool[i], NULL, serve, NULL))
			return 1;
	for (int i = 0; i < THREADS; i++)
		pthread_join(pool[i], NULL);
	grunning_queue_destroy(queue);
	for (int i = 0; i < 2; i++) {
		printf("%s, of weight %u: %.0f ms\n", tenants[i].name, tenants[i].weight,
		       (double)grunning_account_cpu_time(tenants[i].account) / 1e6);
		grunning_account_release(tenants[i].account);
	}
	return 0;
}
