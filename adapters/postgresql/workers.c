/*
 * A worker adds its nodes' times to shared memory when its plan ends, and the rest of its time as
 * it exits. The leader has waited for its workers to exit by the time that ExecutorRun() returns.
 */
#include "workers.h"

#include "meter.h"

#include "port/atomics.h"
#include "storage/ipc.h"

struct node_times {
	pg_atomic_uint64 self_ns;
	pg_atomic_uint64
		gather_ns; /* of workers whose top node this is: starting, sending, exiting */
};

struct worker_times {
	pg_atomic_uint64 other_ns; /* of workers that report no nodes */
	int ids;
	struct node_times nodes[]; /* by plan_node_id, which a worker's copy of the plan keeps */
};

static struct segment_setting setting = { .name = "grunning.plan_segment" };

/* In a worker. */
static struct worker_times *shared;
static pg_atomic_uint64 *rest;
static int64 reported_ns; /* of grunning_cpu_time() */

void workers_begin(struct workers *workers, struct plan *plan)
{
	int ids = plan ? plan->ids : 0;
	struct worker_times *times = segment_publish(
		&workers->segment, &setting, sizeof(*times) + ids * sizeof(times->nodes[0]));

	pg_atomic_init_u64(&times->other_ns, 0);
	times->ids = ids;
	for (int id = 0; id < ids; id++) {
		pg_atomic_init_u64(&times->nodes[id].self_ns, 0);
		pg_atomic_init_u64(&times->nodes[id].gather_ns, 0);
	}
	workers->times = times;
	workers->plan = plan;
}

static int64 bill(struct node *node, pg_atomic_uint64 *time)
{
	int64 ns = (int64)pg_atomic_read_u64(time);

	node->workers_ns += ns;
	return ns;
}

static void collect(struct worker_times *times, struct plan *plan)
{
	int64 total_ns = plan ? bill(&plan->statement, &times->other_ns)
			      : (int64)pg_atomic_read_u64(&times->other_ns);

	for (int id = 0; plan && id < times->ids; id++) {
		struct node *node = plan->by_id[id];

		total_ns += bill(node ? node : &plan->statement, &times->nodes[id].self_ns);
		total_ns +=
			bill(node ? node->parent : &plan->statement, &times->nodes[id].gather_ns);
	}
	for (struct node *caller = current_node; caller; caller = caller->plan->caller)
		caller->workers_ns += total_ns;
}

void workers_end(struct workers *workers)
{
	if (workers->times)
		collect(workers->times, workers->plan);
	segment_withdraw(&workers->segment);
}

bool workers_wanted(const QueryDesc *query)
{
	return shared && shared->ids && query->dest->mydest == DestTupleQueue;
}

void workers_report(const struct plan *plan)
{
	for (int id = 0; id < Min(plan->ids, shared->ids); id++) {
		const struct node *node = plan->by_id[id];

		if (!node)
			continue;
		pg_atomic_fetch_add_u64(&shared->nodes[id].self_ns, node->local_ns);
		reported_ns += node->local_ns;
		if (node->depth == 0)
			rest = &shared->nodes[id].gather_ns;
	}
}

/* A worker is a new process, so all of its CPU time is the statement's. */
static void report_rest(int status, Datum unused)
{
	(void)status;
	(void)unused;
	pg_atomic_fetch_add_u64(rest, grunning_elapsed(reported_ns, grunning_cpu_time()));
}

static void start_worker(int handle, void *extra)
{
	struct worker_times *times = segment_attach(handle);

	(void)extra;
	if (!times)
		return;
	shared = times;
	rest = &times->other_ns;
	reported_ns = cpu_time_at_fork();
	before_shmem_exit(report_rest, 0);
}

void workers_init(void)
{
	segment_define(&setting, start_worker);
}
