/*
 * The query phase: every execution on a green thread of its own, under its query's account.
 *
 * Each tenant has a number of sessions, and a session runs one execution at a time. That bounds
 * stacks, connections and descriptors however long the workload is. A long query holds up only its
 * own session, since the scheduler takes its processor at the end of each quantum; and a tenant
 * that fills all its sessions with long queries holds up no other tenant.
 *
 * What a tenant causes outside its queries (spawning, opening connections) is billed to the
 * tenant's own account. So nothing in this phase is left unbilled.
 */
#include "tools/sql/workload.h"

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define SESSIONS_MAX 256
#define SESSIONS_PER_TENANT 64

_Static_assert(SESSIONS_MAX >= TENANTS_MAX, "every tenant needs a session");

/* SQLite recurses over expressions and views. This is what it gets in the sqlite3 shell. */
#define QUERY_STACK (8 << 20)

struct job {
	const struct tenant *tenant;
	const struct sql_query *query;
	struct execution *execution;
	grt_mutex lock;
	struct connection *connection; /* while the query uses it; for watch(), under the lock */
};

/*
 * Opening a connection parses the whole schema. It is chance which query finds the pool empty, so
 * the tenant pays, and the time is taken off the execution, whose ledger will include it. The CPU
 * clock is read outside the other, so that what is left of it never exceeds the running time.
 */
static struct connection *open_at_tenants_cost(const struct job *job)
{
	struct execution *execution = job->execution;
	int64_t cpu = grunning_cpu_time(), running = grunning_time();
	grunning_account *query = grunning_account_enter(job->tenant->account);
	struct connection *connection =
		connection_open(&job->tenant->workload->database, &execution->error);

	grunning_account_enter(query);
	execution->cost.running_ns -= grunning_elapsed(running, grunning_time());
	execution->cost.cpu_ns -= grunning_elapsed(cpu, grunning_cpu_time());
	return connection;
}

static void publish(struct job *job, struct connection *connection)
{
	grt_mutex_lock(&job->lock);
	job->connection = connection;
	grt_mutex_unlock(&job->lock);
}

static const char *explain_failure(const struct connection *connection)
{
	if (grt_cancelled())
		return "CPU limit exceeded (--cpu-limit)";
	return connection->refusal ?: sqlite3_errmsg(connection->db);
}

/* The entry of a query's thread, and so the root of its stacks in a profile. */
static NOINLINE void run_query(void *arg)
{
	struct job *job = arg;
	struct execution *execution = job->execution;
	struct database *database = &job->tenant->workload->database;
	struct connection *connection = database_take(database) ?: open_at_tenants_cost(job);

	if (!connection)
		return;
	publish(job, connection);
	connection->refusal = NULL;
	if (!step_through(connection->db, job->query->statement.sql, &execution->cost.rows))
		execution->error = must(strdup(explain_failure(connection)));
	publish(job, NULL);
	database_put(database, connection);
}

/*
 * A query asks about its budget in SQLite's progress handler. But that is called after a number of
 * steps, however long they take. So its session waits inside the same account, where the runtime
 * cancels the wait, and it then interrupts the connection.
 */
static void watch(struct job *job, grunning_account *account, grt_thread *query)
{
	grunning_account *own = grunning_account_enter(account);
	int result = grt_wait(query, GRT_FOREVER);

	grunning_account_enter(own);

	/* SQLite forgets an interrupt when it starts to parse, and again when it starts to run. */
	for (; result; result = grt_wait(query, grt_now() + MILLISECOND)) {
		grt_mutex_lock(&job->lock);
		if (job->connection)
			sqlite3_interrupt(job->connection->db);
		grt_mutex_unlock(&job->lock);
	}
}

/* "tenant/what", with the tenant cut short, at a whole character, to fit a thread's name. */
static void name_thread(char *name, const struct tenant *tenant, const char *what)
{
	int room = GRUNNING_TASK_NAME_MAX - 1 - (int)strlen(what);

	snprintf(name, room + 1, "%s", tenant_name(tenant));
	stpcpy(stpcpy(name + text_valid_length(name), "/"), what);
}

static struct query_cost cost_so_far(const grt_thread *thread)
{
	struct grunning_snapshot ledger = { .size = sizeof(ledger) };

	grunning_task_snapshot(grt_thread_task(thread), &ledger);
	return (struct query_cost){
		.cpu_ns = ledger.cpu_ns,
		.running_ns = ledger.state_ns[GRUNNING_RUNNING],
		.runnable_ns =
			ledger.state_ns[GRUNNING_RUNNABLE] + ledger.state_ns[GRUNNING_PREEMPTED],
	};
}

static int run_in_account(struct job *job, grunning_account *account)
{
	char name[GRUNNING_TASK_NAME_MAX + 1];
	struct grt_spawn_opts opts = {
		.size = sizeof(opts),
		.name = name,
		.account = account,
		.stack_size = QUERY_STACK,
	};
	grt_thread *thread;

	name_thread(name, job->tenant, basename(grunning_account_path(account)));

	int error = grt_spawn(&thread, run_query, job, &opts);

	if (error)
		return error;
	watch(job, account, thread);
	cost_add(&job->execution->cost, cost_so_far(thread));
	return grt_join(thread);
}

/* Executions of one query run at the same time, so each needs an account of its own for a limit. */
static int run_with_limit(struct job *job, int64_t nanos)
{
	struct grunning_budget budget = { .size = sizeof(budget), .limit_ns = nanos };
	grunning_account *account;
	int error = grunning_account_create(&account, job->tenant->account,
					    basename(grunning_account_path(job->query->account)));

	if (error)
		return error;
	error = grunning_account_set_budget(account, &budget) ?: run_in_account(job, account);
	grunning_account_release(account);
	return error;
}

static void run_execution(const struct tenant *tenant, size_t index)
{
	struct job job = {
		.tenant = tenant,
		.query = query_of(tenant, index),
		.execution = &tenant->executions[index],
	};
	int64_t limit = tenant->workload->cpu_limit_ns;
	int error = limit ? run_with_limit(&job, limit) : run_in_account(&job, job.query->account);

	if (error)
		job.execution->error = text_format("cannot start a thread: %s", strerror(-error));
}

/*
 * A new thread usually runs next, in its spawner's turn. So it is the session that queues for a
 * processor on an execution's behalf, and that wait counts as the execution's.
 */
static void run_session(void *arg)
{
	struct tenant *tenant = arg;
	int64_t counted = 0;
	size_t index;

	while ((index = atomic_fetch_add(&tenant->claimed, 1)) < tenant->execution_count) {
		int64_t waited = cost_so_far(grt_self()).runnable_ns;

		tenant->executions[index].cost.runnable_ns = waited - counted;
		counted = waited;
		run_execution(tenant, index);
	}
}

static int start_session(grt_thread **out, struct tenant *tenant)
{
	char name[GRUNNING_TASK_NAME_MAX + 1];
	struct grt_spawn_opts opts = { .size = sizeof(opts), .name = name };
	grunning_account *previous = grunning_account_enter(tenant->account);

	name_thread(name, tenant, "session");

	int error = grt_spawn(out, run_session, tenant, &opts);

	grunning_account_enter(previous);
	return error;
}

/* Tenants take turns, so that none starts behind all the sessions of another. */
static void run_sessions(struct workload *workload)
{
	size_t tenants = workload->tenant_count, started = 0;
	size_t each = min64(SESSIONS_PER_TENANT, SESSIONS_MAX / tenants);
	grt_thread *sessions[SESSIONS_MAX];

	for (size_t turn = 0; turn < each * tenants && !workload->error; turn++) {
		struct tenant *tenant = &workload->tenants[turn % tenants];

		if (turn / tenants >= tenant->execution_count)
			continue;
		workload->error = start_session(&sessions[started], tenant);
		started += !workload->error;
	}
	for (size_t i = 0; i < started; i++)
		grt_join(sessions[i]);
}

static int64_t scheduler_cpu_time(void)
{
	struct grunning_stats stats = { .size = sizeof(stats) };

	grunning_stats_read(&stats);
	return stats.scheduler_cpu_ns;
}

static int64_t process_cpu_time(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
}

static void run_phase(void *arg)
{
	struct workload *workload = arg;
	int64_t scheduler = scheduler_cpu_time(), process = process_cpu_time();

	run_sessions(workload);
	workload->scheduler_cpu_ns = grunning_elapsed(scheduler, scheduler_cpu_time());
	workload->process_cpu_ns = grunning_elapsed(process, process_cpu_time());
	for (size_t i = 0; i < workload->tenant_count; i++)
		workload->accounted_cpu_ns +=
			grunning_account_cpu_time(workload->tenants[i].account);
}

bool execute(struct workload *workload)
{
	int error = grt_run(run_phase, workload, NULL) ?: workload->error;

	if (error)
		complain("cannot run green threads: %s%s", strerror(-error),
			 error == -EINVAL ? " (check the GRUNNING_* environment variables)" : "");
	return !error;
}
