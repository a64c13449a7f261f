/*
 * The guarantees of docs/control.md, for trees of tenants that are drawn at random. Each tenant
 * always has work, and a habit with which it tries to get more than its due.
 *
 * The processors are simulated: they take slices in turn on the fake clock, and so are one CPU in
 * all. GRUNNING_TEST_SEED repeats one world.
 */
#include "tests/libgrunning/control/settings.h"

#include <grunning/queue.h>
#include <stdio.h>
#include <stdlib.h>

#define SEEDS 40
#define TENANTS_MAX 24
#define PROCESSORS_MAX 4
#define QUANTUM (10 * MS)
#define CREDIT (20 * MS)
#define WARM_UP SECOND
#define DURATION (12 * SECOND)

enum habit {
	COMPUTES,
	YIELDS,
	SLEEPS,
	SPAWNS,
	ENTERS_FOR_EACH_REQUEST,
	MAKES_HEAVY_ACCOUNTS,
	HOPS_BEFORE_SWITCHING,
	CONTENDS_WITH_ITSELF,
	CROWDS,
	HABITS
};

struct tenant {
	grunning_account *account;
	struct tenant *parent;
	bool is_leaf;
	enum habit habit;
	unsigned weight;
	int priority;
	double rate; /* of the CPU; 0 for none */
	double due;  /* likewise */
	int64_t used_before;
	int64_t last_ran;
	int64_t longest_wait;
};

struct thread {
	struct grunning_sched_flags flags;
	struct tenant *tenant;
	grunning_task *task;
	int64_t wakes_at;
	struct thread *next; /* among the sleepers, or the plain ones */
};

struct processor {
	struct grunning_runqueue queue;
	struct thread *sleepers;
	struct thread *plain;
	int64_t used;
};

static struct tenant tenants[TENANTS_MAX], *tenants_end;
static grunning_account *rich;
static unsigned seed, draws;

#define for_each_tenant(each) for (struct tenant * (each) = tenants; (each) < tenants_end; (each)++)

#define for_each_child(each, of) for_each_tenant(each) if ((each)->parent == (of))

static int draw(int low, int high)
{
	return low + rand_r(&draws) % (high - low + 1);
}

static void add_tenants(struct tenant *parent, int depth)
{
	for (int count = draw(2, 3); count && tenants_end < tenants + TENANTS_MAX; count--) {
		struct tenant *tenant = tenants_end++;

		*tenant = (struct tenant){ .parent = parent,
					   .is_leaf = true,
					   .habit = draw(0, HABITS - 1),
					   .weight = draw(1, 10) };
		if (draw(0, 3) == 0) {
			tenant->rate = draw(3, 25) / 100.0;
			tenant->priority = draw(0, 1);
		}
		tenant->account = new_share(parent ? parent->account : NULL, tenant->weight,
					    tenant->priority);
		if (tenant->rate > 0)
			give_budget(tenant->account, 0, (int64_t)(tenant->rate * SECOND), 40 * MS);
		if (parent)
			parent->is_leaf = false;
		if (depth < 2 && draw(0, 2) == 0)
			add_tenants(tenant, depth + 1);
	}
}

static double smaller(double a, double b)
{
	return a < b ? a : b;
}

/* The most that a tenant could use. */
static double appetite(const struct tenant *of)
{
	double sum = of->is_leaf;

	for_each_child(child, of) sum += appetite(child);
	return of->rate > 0 ? smaller(sum, of->rate) : sum;
}

/* The oracle: by priority, raises all in proportion to their weights until they are sated. */
static void divide(const struct tenant *parent, double amount)
{
	for (int priority = 1; priority >= 0; priority--) {
		double level = 0, given = 0;

		for (int bit = 0; bit < 30; bit++) {
			double step = 1.0 / (1 << bit);

			given = 0;
			for_each_child(child, parent) if (child->priority == priority) given +=
				smaller((level + step) * child->weight, appetite(child));
			level += given <= amount ? step : 0;
		}
		for_each_child(child, parent)
		{
			if (child->priority != priority)
				continue;
			child->due = smaller(level * child->weight, appetite(child));
			divide(child, child->due);
		}
		amount -= smaller(given, amount);
	}
}

static void make_world(void)
{
	draws = seed * 2654435761U;
	tenants_end = tenants;
	add_tenants(NULL, 0);
	divide(NULL, 1);
	rich = new_share(NULL, GRUNNING_WEIGHT_MAX, 2);
}

static void begin_measuring(void)
{
	for_each_tenant(tenant)
	{
		tenant->used_before = grunning_account_cpu_time(tenant->account);
		tenant->last_ran = fake_now();
		tenant->longest_wait = 0;
	}
}

static void note_turn(struct tenant *tenant)
{
	tenant->longest_wait = max64(tenant->longest_wait, fake_now() - tenant->last_ran);
	tenant->last_ran = fake_now();
}

static double part_of(const struct tenant *tenant, int64_t elapsed)
{
	return (double)(grunning_account_cpu_time(tenant->account) - tenant->used_before) /
	       (double)elapsed;
}

static const char *describe_world(int64_t elapsed)
{
	static char text[TENANTS_MAX * 128];
	char *end = text;

	for_each_tenant(tenant) end += sprintf(
		end,
		"%2td under %2td: habit %d, weight %2u, priority %d, rate %.2f: %.4f of %.4f\n",
		tenant - tenants, tenant->parent ? tenant->parent - tenants : -1,
		tenant->is_leaf ? (int)tenant->habit : -1, tenant->weight, tenant->priority,
		tenant->rate, part_of(tenant, elapsed), tenant->due);
	return text;
}

static void check_guarantees(int64_t elapsed, int processors)
{
	for_each_tenant(tenant)
	{
		double got = part_of(tenant, elapsed);
		double margin = tenant->rate > 0 && tenant->due > 0.999 * tenant->rate
					? 0.05 * tenant->rate + 40.0 * MS / (double)elapsed
					: 0.02;

		cr_assert(got <= tenant->due + margin && got >= tenant->due - margin,
			  "seed %u, %d processors: tenant %td did not get its due\n%s", seed,
			  processors, tenant - tenants, describe_world(elapsed));
		if (!tenant->is_leaf || tenant->due < 0.01)
			continue;
		note_turn(tenant);
		cr_assert((double)tenant->longest_wait <=
				  3 * (double)(processors * QUANTUM + CREDIT) / tenant->due,
			  "seed %u: tenant %td waited for %lld ms", seed, tenant - tenants,
			  (long long)(tenant->longest_wait / MS));
	}
}

static void push(struct processor *proc, struct thread *thread, enum grunning_push how)
{
	if (grunning_runqueue_push(&proc->queue, thread->task, how, NULL) == GRUNNING_NOT_PUSHED) {
		thread->next = proc->plain;
		proc->plain = thread;
	}
}

static void spawn(struct processor *proc, struct tenant *tenant)
{
	bool lives_outside = tenant->habit == ENTERS_FOR_EACH_REQUEST;
	grunning_task *task = new_thread(lives_outside ? NULL : tenant->account);
	struct thread *thread = grunning_task_data(task);

	thread->tenant = tenant;
	thread->task = task;
	push(proc, thread, GRUNNING_PUSH_NEW);
}

static void work_in(grunning_account *account, int64_t nanos)
{
	grunning_account *previous = grunning_account_enter(account);

	advance(nanos);
	grunning_account_enter(previous);
}

static void work_in_new_account(const struct tenant *tenant, int64_t nanos)
{
	grunning_account *request = new_share(tenant->account, GRUNNING_WEIGHT_MAX, 9);

	work_in(request, nanos);
	grunning_account_release(request);
}

/* The thread is running. It leaves the CPU, in its tenant's way. */
static void run_slice(struct processor *proc, struct thread *thread)
{
	struct tenant *tenant = thread->tenant;
	int64_t work = tenant->habit == COMPUTES ? QUANTUM : draw(5, 900) * US;

	if (tenant->habit == ENTERS_FOR_EACH_REQUEST) {
		work_in(tenant->account, work);
	} else if (tenant->habit == MAKES_HEAVY_ACCOUNTS) {
		work_in_new_account(tenant, work);
	} else if (tenant->habit == HOPS_BEFORE_SWITCHING) {
		work_in(tenant->account, work + 50 * US);
		grunning_account_enter(rich);
		advance(1);
	} else {
		advance(work);
	}

	if (tenant->habit == SLEEPS) {
		grunning_switch(NULL, GRUNNING_WAIT_SLEEP);
		thread->wakes_at = fake_now() + 5 * US;
		thread->next = proc->sleepers;
		proc->sleepers = thread;
	} else if (tenant->habit == SPAWNS) {
		spawn(proc, tenant);
		grunning_task_destroy(thread->task);
	} else {
		if (tenant->habit == CONTENDS_WITH_ITSELF)
			grunning_sched_inherit(thread->task, thread->task);
		push(proc, thread, GRUNNING_PUSH_YIELDED);
		grunning_switch(NULL, GRUNNING_RUNNABLE);
	}
}

static void step(struct processor *proc)
{
	for (struct thread **link = &proc->sleepers, *thread; (thread = *link);) {
		if (thread->wakes_at > fake_now()) {
			link = &thread->next;
			continue;
		}
		*link = thread->next;
		grunning_task_ready(thread->task);
		push(proc, thread, GRUNNING_PUSH_WOKEN);
	}

	grunning_task *task = grunning_runqueue_pop(&proc->queue, proc->plain);
	struct thread *thread = task ? grunning_task_data(task) : proc->plain;

	if (!thread) {
		advance(200 * US);
		return;
	}
	if (!task)
		proc->plain = thread->next;
	grunning_switch(thread->task, GRUNNING_RUNNABLE);
	note_turn(thread->tenant);
	run_slice(proc, thread);
}

static void run_processors(struct processor *procs, int count, int64_t duration)
{
	for (int64_t end = fake_now() + duration, start; (start = fake_now()) < end;) {
		struct processor *proc = procs;

		for (int i = 1; i < count; i++)
			proc = procs[i].used < proc->used ? &procs[i] : proc;
		step(proc);
		proc->used += fake_now() - start;
	}
}

static void check_run_queues(int crowd)
{
	/* Never used again, since their threads stay in them. */
	static struct processor all[SEEDS][PROCESSORS_MAX];
	struct processor *procs = all[seed % SEEDS];
	int count = draw(1, PROCESSORS_MAX);

	for (int i = 0; i < count; i++) {
		procs[i].queue.quantum_ns = QUANTUM;
		for_each_tenant(tenant) for (int n = tenant->habit == CROWDS ? crowd / count : 3;
					     tenant->is_leaf && n; n--) spawn(&procs[i], tenant);
	}
	run_processors(procs, count, WARM_UP);
	begin_measuring();

	int64_t start = fake_now();

	run_processors(procs, count, DURATION);
	check_guarantees(fake_now() - start, count);
}

static void push_work(grunning_queue *queue, struct tenant *tenant)
{
	struct grunning_work work = { .size = sizeof(work),
				      .data = tenant,
				      .account = tenant->account };

	if (tenant->habit == MAKES_HEAVY_ACCOUNTS)
		work.account = new_share(tenant->account, GRUNNING_WEIGHT_MAX, 9);
	assert_equal(grunning_queue_push(queue, &work, 0), 0);
	if (work.account != tenant->account)
		grunning_account_release(work.account);
}

static void run_pool(grunning_queue *queue, int64_t duration)
{
	for (int64_t end = fake_now() + duration; fake_now() < end;) {
		struct grunning_work work = { .size = sizeof(work) };

		if (grunning_queue_pop(queue, &work, 0)) {
			advance(200 * US);
			continue;
		}

		struct tenant *tenant = work.data;

		note_turn(tenant);
		advance(tenant->habit == COMPUTES ? QUANTUM : draw(5, 900) * US);
		grunning_queue_done(&work);
		push_work(queue, tenant);
	}
}

static void check_fair_queue(int crowd)
{
	grunning_queue *queue;

	assert_equal(grunning_queue_create(&queue, NULL), 0);
	for_each_tenant(tenant) for (int n = tenant->habit == CROWDS ? crowd : 1;
				     tenant->is_leaf && n; n--) push_work(queue, tenant);
	run_pool(queue, WARM_UP);
	begin_measuring();

	int64_t start = fake_now();

	run_pool(queue, DURATION);
	check_guarantees(fake_now() - start, 1);
	grunning_queue_destroy(queue);
}

static void for_each_seed(void (*check)(int crowd))
{
	const char *chosen = getenv("GRUNNING_TEST_SEED");

	for (unsigned i = 0; i < (chosen ? 1 : SEEDS); i++) {
		seed = chosen ? strtoul(chosen, NULL, 10) : i + 1;
		make_world();
		check(500);
	}
}

Test(guarantees, hold_in_run_queues, .init = attach_on_fake_clock, .timeout = TIMEOUT)
{
	for_each_seed(check_run_queues);
}

Test(guarantees, hold_in_a_fair_queue, .init = use_fake_clock, .timeout = TIMEOUT)
{
	for_each_seed(check_fair_queue);
}

Test(guarantees, hold_beside_100000_threads, .init = attach_on_fake_clock, .timeout = TIMEOUT)
{
	tenants[0] = (struct tenant){
		.account = new_share(NULL, 1, 0), .is_leaf = true, .habit = CROWDS, .weight = 1
	};
	tenants[1] = (struct tenant){
		.account = new_share(NULL, 9, 0), .is_leaf = true, .habit = YIELDS, .weight = 9
	};
	tenants_end = tenants + 2;
	divide(NULL, 1);
	check_run_queues(100000);
}
