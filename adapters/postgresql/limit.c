/*
 * Cancels a statement that has used too much CPU time.
 *
 * The backend and each of its workers add their own time to one sum, in a signal handler, and
 * cancel themselves once it passes the limit. Each sets a wall-clock timer for the soonest moment
 * at which that could happen, so the checks come closer together as the limit nears.
 *
 * Waking a process costs CPU time, which would in the end cancel a statement that only waits. So a
 * process that is found waiting sets a timer on its CPU clock instead. That one cannot do the whole
 * job, because the kernel looks at it only on its tick.
 */
#include "limit.h"

#include "segment.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/latch.h"

#include <grunning/grunning.h>
#include <limits.h>
#include <signal.h>
#include <time.h>

#define MILLISECOND INT64CONST(1000000)
#define SECOND (1000 * MILLISECOND)

#define INTERVAL_MIN MILLISECOND

/* A process is waiting if it has used less than this, which a wake-up does, several times over. */
#define IDLE_NS (MILLISECOND / 4)
#define IDLE_CHECKS 3

struct usage {
	int64 limit_ns;
	int shares; /* a process may use one such part of what is left before it checks again */
	pg_atomic_uint64 used_ns;
};

static int limit_ms;
static struct segment_setting setting = { .name = "grunning.limit_segment" };
static struct segment segment;
static enum stage last_stage = STAGE_UTILITY;
static bool active;

static timer_t wall_timer, cpu_timer;

/* The handler owns the second group while `counting` is set. */
static volatile sig_atomic_t counting, wall_timer_set, cancelled;

static struct usage local, *usage = &local;
static int64 counted_until;
static int idle_checks;

static int64 used_ns(void)
{
	return (int64)pg_atomic_read_u64(&usage->used_ns);
}

static bool exceeded(void)
{
	return used_ns() >= usage->limit_ns;
}

/* Adds what this process has used since the last call, and returns it. */
static int64 count(void)
{
	int64 now = grunning_cpu_time();
	int64 ns = now - counted_until;

	counted_until = now;
	pg_atomic_fetch_add_u64(&usage->used_ns, ns);
	return ns;
}

static void set_timer(timer_t timer, int64 ns)
{
	struct itimerspec when = { .it_value = { .tv_sec = ns / SECOND, .tv_nsec = ns % SECOND } };

	timer_settime(timer, 0, &when, NULL);
}

static void set_wall_timer(void)
{
	int64 share = (usage->limit_ns - used_ns()) / usage->shares;

	wall_timer_set = true;
	set_timer(wall_timer, Max(share, INTERVAL_MIN));
}

static void cancel_if_exceeded(void)
{
	if (!exceeded())
		return;
	cancelled = true;
	QueryCancelPending = true;
	InterruptPending = true;
	SetLatch(MyLatch);
}

/* Code that catches the error must roll back. It gets another as soon as it is out of its block. */
static void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
			      void *unused)
{
	(void)id;
	(void)parent;
	(void)unused;
	if (event == SUBXACT_EVENT_ABORT_SUB && counting)
		cancel_if_exceeded();
}

static void on_timer(SIGNAL_ARGS)
{
	int saved_errno = errno;

	wall_timer_set = false;
	if (!counting || proc_exit_inprogress)
		return;

	idle_checks = count() < IDLE_NS ? idle_checks + 1 : 0;
	cancel_if_exceeded();
	if (idle_checks < IDLE_CHECKS)
		set_wall_timer();
	else
		set_timer(cpu_timer, IDLE_NS);
	errno = saved_errno;
}

static void set_up(void)
{
	static bool created;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM };

	if (created)
		return;
	if (timer_create(CLOCK_MONOTONIC, &event, &wall_timer) == 0) {
		created = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &cpu_timer) == 0;
		if (!created)
			timer_delete(wall_timer);
	}
	if (!created)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
			errmsg("could not create a timer for grunning.statement_cpu_limit: %m"));
	pqsignal(SIGVTALRM, on_timer);
	RegisterSubXactCallback(on_subtransaction, NULL);
}

/*
 * Timers are left set between calls, which spares most statements every system call. One from an
 * earlier call is soon enough unless the limit or the shares have changed.
 */
static void start_counting(bool reset_timer)
{
	idle_checks = 0;
	pg_compiler_barrier();
	counting = true;
	if (reset_timer || !wall_timer_set)
		set_wall_timer();
}

static void stop_counting(void)
{
	if (!counting)
		return;
	counting = false;
	pg_compiler_barrier();
	count();
}

static int describe_limit(void)
{
	errmsg("canceling statement due to statement CPU limit");
	return errdetail("It used %.1f ms of CPU time, and grunning.statement_cpu_limit is %d ms.",
			 (double)used_ns() / MILLISECOND, (int)(usage->limit_ns / MILLISECOND));
}

/* The server takes our cancel for the user's. This runs before the error is thrown. */
static void explain_cancel(void *unused)
{
	(void)unused;
	if (geterrcode() == ERRCODE_QUERY_CANCELED && exceeded())
		describe_limit();
}

static ErrorContextCallback error_context = { .callback = explain_cancel };

/* Like statement_timeout, it is for clients' statements, and not for autovacuum or replication. */
bool limit_wanted(void)
{
	return limit_ms && !active && MyProcPort;
}

bool limit_active(void)
{
	return active;
}

void limit_begin(enum stage stage)
{
	int64 previous_limit_ns = local.limit_ns;

	set_up();
	if (stage <= last_stage || stage == STAGE_UTILITY) {
		local.limit_ns = limit_ms * MILLISECOND;
		pg_atomic_write_u64(&local.used_ns, 0);
	}
	last_stage = stage;
	active = true;
	error_context.previous = error_context_stack;
	error_context_stack = &error_context;

	counted_until = grunning_cpu_time();
	start_counting(local.limit_ns != previous_limit_ns);
}

void limit_share(void)
{
	if (!active || segment.dsm)
		return;

	struct usage *shared = segment_publish(&segment, &setting, sizeof(*shared));

	stop_counting();
	shared->limit_ns = local.limit_ns;
	/* Twice the number of processes, since each also has time that it has yet to add. */
	shared->shares = 2 * (1 + max_worker_processes);
	pg_atomic_init_u64(&shared->used_ns, used_ns());
	usage = shared;
	start_counting(true);
}

void limit_verify(void)
{
	stop_counting();
	if (exceeded())
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), describe_limit());
}

void limit_end(void)
{
	/* It threw, so the statement is over. */
	if (counting || exceeded())
		last_stage = STAGE_UTILITY;
	stop_counting();
	if (cancelled)
		QueryCancelPending = false;
	cancelled = false;
	active = false;

	pg_atomic_write_u64(&local.used_ns, used_ns());
	usage = &local;
	segment_withdraw(&segment);
}

static void stop_worker(int status, Datum unused)
{
	(void)status;
	(void)unused;
	stop_counting();
}

/* A worker is a new process, so all of its CPU time is the statement's. */
static void start_worker(int handle, void *extra)
{
	struct usage *shared = segment_attach(handle);
	ErrorContextCallback **outermost = &error_context_stack;

	(void)extra;
	if (!shared)
		return;
	usage = shared;
	counted_until = cpu_time_at_fork();
	set_up();
	before_shmem_exit(stop_worker, 0);

	/* Underneath our callers' contexts, it stays when they are popped. */
	while (*outermost)
		outermost = &(*outermost)->previous;
	*outermost = &error_context;
	start_counting(true);
}

void limit_init(void)
{
	local.shares = 1;
	pg_atomic_init_u64(&local.used_ns, 0);
	DefineCustomIntVariable("grunning.statement_cpu_limit",
				"Sets the most CPU time that a statement and its workers may use.",
				"0 turns the limit off.", &limit_ms, 0, 0, INT_MAX, PGC_SUSET,
				GUC_UNIT_MS, NULL, NULL, NULL);
	segment_define(&setting, start_worker);
}
