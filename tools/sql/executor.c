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
#include "tools/sql/connection.h"
#include "tools/sql/text.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define SESSIONS_MAX 256
#define SESSIONS_PER_TENANT 64

_Static_assert(SESSIONS_MAX >= TENANTS_MAX, "every tenant needs a session");

/* SQLite recurses over expressions and views. This is what it gets in the sqlite3 shell. */
#define QUERY_STACK (8 << 20)

/* A tenant's executions, which its sessions claim in order. */
struct backlog {
	struct tenant *tenant;
	struct database *database;
	int64_t cpu_limit_ns;
	atomic_size_t next;
};

struct query_phase {
	struct workload *workload;
	struct backlog backlogs[TENANTS_MAX];
	int error;
};

struct job {
	const struct backlog *backlog;
	const struct sql_query *query;
	struct execution *execution;
	struct limit limit;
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
	grunning_account *query = grunning_account_enter(job->backlog->tenant->account);
	struct connection *connection =
		connection_open(&job->backlog->database->origin, &execution->error);

	grunning_account_enter(query);
	execution->cost.running_ns -= grunning_elapsed(running, grunning_time());
	execution->cost.cpu_ns -= grunning_elapsed(cpu, grunning_cpu_time());
	return connection;
}

/* The entry of a query's thread, and so the root of its stacks in a profile. */
static NOINLINE void run_query(void *arg)
{
	struct job *job = arg;
	struct database *database = job->backlog->database;
	struct connection *connection = database_take(database) ?: open_at_tenants_cost(job);

	if (!connection)
		return;
	job->execution->error = limit_run(&job->limit, connection, job->query->statement.sql,
					  &job->execution->cost.rows);
	database_put(database, connection);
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

	name_thread(name, job->backlog->tenant, basename(grunning_account_path(account)));

	int error = grt_spawn(&thread, run_query, job, &opts);

	if (error)
		return error;
	limit_watch(&job->limit, account, thread);
	cost_add(&job->execution->cost, cost_so_far(thread));
	return grt_join(thread);
}

/* Executions of one query run at the same time, so each needs an account of its own for a limit. */
static int run_with_limit(struct job *job)
{
	grunning_account *account;
	int error = limit_open_account(&account, job->backlog->tenant->account,
				       basename(grunning_account_path(job->query->account)),
				       job->backlog->cpu_limit_ns);

	if (error)
		return error;
	error = run_in_account(job, account);
	grunning_account_release(account);
	return error;
}

static void run_execution(const struct backlog *backlog, size_t index)
{
	struct job job = {
		.backlog = backlog,
		.query = query_of(backlog->tenant, index),
		.execution = &backlog->tenant->executions[index],
	};
	int error = backlog->cpu_limit_ns ? run_with_limit(&job)
					  : run_in_account(&job, job.query->account);

	if (error)
		job.execution->error = text_format("cannot start a thread: %s", strerror(-error));
}

/*
 * A new thread usually runs next, in its spawner's turn. So it is the session that queues for a
 * processor on an execution's behalf, and that wait counts as the execution's.
 */
static void run_session(void *arg)
{
	struct backlog *backlog = arg;
	int64_t counted = 0;
	size_t index;

	while ((index = atomic_fetch_add(&backlog->next, 1)) < backlog->tenant->execution_count) {
		int64_t waited = cost_so_far(grt_self()).runnable_ns;

		backlog->tenant->executions[index].cost.runnable_ns = waited - counted;
		counted = waited;
		run_execution(backlog, index);
	}
}

static int start_session(grt_thread **out, struct backlog *backlog)
{
	char name[GRUNNING_TASK_NAME_MAX + 1];
	struct grt_spawn_opts opts = { .size = sizeof(opts), .name = name };
	grunning_account *previous = grunning_account_enter(backlog->tenant->account);

	name_thread(name, backlog->tenant, "session");

	int error = grt_spawn(out, run_session, backlog, &opts);

	grunning_account_enter(previous);
	return error;
}

/* Tenants take turns, so that none starts behind all the sessions of another. */
static void run_sessions(struct query_phase *phase)
{
	size_t tenants = phase->workload->tenant_count, started = 0;
	size_t each = min64(SESSIONS_PER_TENANT, SESSIONS_MAX / tenants);
	grt_thread *sessions[SESSIONS_MAX];

	for (size_t turn = 0; turn < each * tenants && !phase->error; turn++) {
		struct backlog *backlog = &phase->backlogs[turn % tenants];

		if (turn / tenants >= backlog->tenant->execution_count)
			continue;
		phase->error = start_session(&sessions[started], backlog);
		started += !phase->error;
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
	struct query_phase *phase = arg;
	struct workload *workload = phase->workload;
	int64_t scheduler = scheduler_cpu_time(), process = process_cpu_time();

	run_sessions(phase);
	workload->scheduler_cpu_ns = grunning_elapsed(scheduler, scheduler_cpu_time());
	workload->process_cpu_ns = grunning_elapsed(process, process_cpu_time());
	for (size_t i = 0; i < workload->tenant_count; i++)
		workload->accounted_cpu_ns +=
			grunning_account_cpu_time(workload->tenants[i].account);
}

bool execute(struct workload *workload, struct database *database)
{
	struct query_phase phase = { .workload = workload };

	for (size_t i = 0; i < workload->tenant_count; i++) {
		phase.backlogs[i].tenant = &workload->tenants[i];
		phase.backlogs[i].database = database;
		phase.backlogs[i].cpu_limit_ns = workload->cpu_limit_ns;
	}

	int error = grt_run(run_phase, &phase, NULL) ?: phase.error;

	if (error)
		complain("cannot run green threads: %s%s", strerror(-error),
			 error == -EINVAL ? " (check the GRUNNING_* environment variables)" : "");
	return !error;
}
