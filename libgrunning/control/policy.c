/*
 * Budgets and weights. Nothing here is on the path of a switch: a budget is brought up to date by
 * whoever asks about it, from the account's CPU time. Each answer comes with the earliest moment at
 * which it could change, were every CPU to work for the account, and is repeated until then.
 */
#include "base/sized.h"
#include "libgrunning/ledger/init.h"
#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/task.h"

#define VALIDITY_MIN (50 * MICROSECOND)
#define VALIDITY_MAX (10 * MILLISECOND)
#define RESUME_WITH MILLISECOND /* so that a throttled account does not flap */
#define AMOUNT_MAX (INT64_MAX / 4)

/* An answer of grunning_budget_check(), and for how long it is sure to hold. */
struct decision {
	int64_t answer;
	ticks_t until;
};

struct budget {
	spinlock lock; /* guards all of it; `set` may be read without */
	bool set;
	bool throttled;
	int64_t limit_at; /* the account's CPU time at which it is cancelled */
	int64_t rate;	  /* nanoseconds a second; 0 for none */
	int64_t burst;
	int64_t tokens;	  /* nanoseconds left; below zero after an overrun */
	int64_t cpu_seen; /* the account's CPU time when `tokens` was right */
	ticks_t seen_at;
	struct decision decision;
};

struct policy {
	struct decision decision; /* of this budget and all its ancestors' together */
	uint64_t generation;	  /* in which that was found */
	struct budget budget;
	unsigned weight;
	uint64_t share[GRUNNING_SHARE_SIZE / sizeof(uint64_t)];
};

_Static_assert(sizeof(struct policy) <= sizeof(((grunning_account *)0)->control), "it fits");

static struct policy *policy_of(const grunning_account *account)
{
	return (struct policy *)account->control;
}

static struct {
	uint64_t budgets;
	uint64_t weights;
	uint64_t exhaustions;
	uint64_t generation; /* moves when an answer changes before its time */
	long cpus;
} all CACHE_ALIGNED;

static int64_t scale(int64_t amount, int64_t times, int64_t over)
{
	__int128 result = (__int128)amount * times / over;

	return result < AMOUNT_MAX ? (int64_t)result : AMOUNT_MAX;
}

/* Returns how long the account must wait, or 0. */
static int64_t refill(struct budget *budget, int64_t cpu, ticks_t now)
{
	int64_t earned = scale(ticks_to_ns(now - budget->seen_at), budget->rate, SECOND);
	int64_t needed = budget->throttled ? min64(budget->burst, RESUME_WITH) : 1;

	/* Time that has yet to earn a whole nanosecond is kept for the next call. */
	if (earned)
		budget->seen_at = now;
	budget->tokens = min64(budget->tokens + earned - (cpu - budget->cpu_seen), budget->burst);
	budget->cpu_seen = cpu;
	budget->throttled = budget->tokens < needed;
	if (!budget->throttled)
		return 0;
	return 1 + scale(min64(budget->burst, RESUME_WITH) - budget->tokens, SECOND, budget->rate);
}

static void evaluate(grunning_account *account, ticks_t now)
{
	struct budget *budget = &policy_of(account)->budget;
	int64_t cpu = grunning_account_cpu_time(account);
	int64_t left = budget->limit_at - cpu;
	int64_t wait = budget->rate ? refill(budget, cpu, max64(now, budget->seen_at)) : 0;

	if (left <= 0) {
		budget->decision = (struct decision){ -ECANCELED, INT64_MAX };
		add_fetch(all.generation, 1);
		add_fetch(all.exhaustions, 1);
		return;
	}

	int64_t validity = min64(left / all.cpus, VALIDITY_MAX);

	if (budget->rate)
		validity = min64(validity, wait ? wait : budget->tokens / all.cpus);
	budget->decision =
		(struct decision){ wait, now + ns_to_ticks(max64(validity, VALIDITY_MIN)) };
}

static struct decision own_decision(grunning_account *account, ticks_t now)
{
	struct budget *budget = &policy_of(account)->budget;
	struct decision decision = { 0, INT64_MAX };

	busy_lock(&budget->lock);
	if (budget->set) {
		if (now >= budget->decision.until)
			evaluate(account, now);
		decision = budget->decision;
	}
	busy_unlock(&budget->lock);
	return decision;
}

static NOINLINE int64_t ask_ancestors(grunning_account *account, uint64_t generation, ticks_t now)
{
	struct policy *policy = policy_of(account);
	struct decision total = { 0, INT64_MAX };

	for (grunning_account *at = account; at && total.answer >= 0; at = at->parent) {
		if (!load(policy_of(at)->budget.set))
			continue;

		struct decision own = own_decision(at, now);

		total.answer = own.answer < 0 ? own.answer : max64(total.answer, own.answer);
		total.until = min64(total.until, own.until);
	}

	/* Readers take no lock, so a slow writer must not put its answer over a later one. */
	busy_lock(&policy->budget.lock);
	if (generation >= policy->generation) {
		store(policy->decision.answer, total.answer);
		store_release(policy->decision.until, total.until);
		store_release(policy->generation, generation);
	}
	busy_unlock(&policy->budget.lock);
	return total.answer;
}

static int64_t check(const grunning_account *account)
{
	const struct policy *policy = policy_of(account);
	uint64_t generation = load_acquire(all.generation);
	ticks_t now = clock_now();

	if (likely(load_acquire(policy->generation) == generation &&
		   now < load_acquire(policy->decision.until)))
		return load(policy->decision.answer);
	return ask_ancestors((grunning_account *)account, generation, now);
}

EXPORT int64_t grunning_budget_check(const grunning_account *account)
{
	return load_acquire(all.budgets) ? check(account ? account : gr_root) : 0;
}

EXPORT int64_t grunning_task_budget(const grunning_task *task)
{
	if (!load_acquire(all.budgets))
		return 0;
	read_section_begin();

	const grunning_account *account = load_acquire(task->account);
	int64_t answer = account ? check(account) : 0;

	read_section_end();
	return answer;
}

static void drop_policy(grunning_account *account)
{
	const struct policy *policy = policy_of(account);

	if (load(policy->budget.set))
		add_fetch(all.budgets, -1);
	if (load(policy->weight))
		add_fetch(all.weights, -1);
}

/* The holder of a lock is gone. At worst it leaves its budget one refill out of date. */
static void unlock_in_child(void)
{
	grunning_account *account;

	spin_unlock(&policy_of(gr_root)->budget.lock);
	cds_list_for_each_entry(account, &gr_accounts, link)
		if (policy_of(account)->budget.lock.held)
			spin_unlock(&policy_of(account)->budget.lock);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

static bool is_amount(int64_t nanos)
{
	return nanos >= 0 && nanos <= AMOUNT_MAX;
}

EXPORT int grunning_account_set_budget(grunning_account *account,
				       const struct grunning_budget *budget)
{
	struct grunning_budget terms;
	int error = sized_read(&terms, sizeof(terms), budget);

	if (error || (error = gr_init()))
		return error;
	if (!is_amount(terms.limit_ns) || !is_amount(terms.rate_ns) || !is_amount(terms.burst_ns) ||
	    (terms.burst_ns && !terms.rate_ns))
		return -EINVAL;
	if (!account)
		account = gr_root;
	if (!load(all.cpus))
		compare_exchange(all.cpus, &(long){ 0 }, max64(sysconf(_SC_NPROCESSORS_ONLN), 1));

	struct budget *held = &policy_of(account)->budget;
	bool set = terms.limit_ns || terms.rate_ns;

	store(account->on_death, drop_policy);
	busy_lock(&held->lock);
	add_fetch(all.budgets, set - held->set);
	store(held->set, set);
	held->cpu_seen = grunning_account_cpu_time(account);
	held->seen_at = clock_now();
	held->limit_at = terms.limit_ns ? held->cpu_seen + terms.limit_ns : INT64_MAX;
	held->rate = terms.rate_ns;
	held->tokens = held->burst = terms.burst_ns ? terms.burst_ns : terms.rate_ns / 10 + 1;
	held->throttled = false;
	held->decision.until = INT64_MIN;
	busy_unlock(&held->lock);
	add_fetch(all.generation, 1);
	return 0;
}

EXPORT int grunning_account_set_weight(grunning_account *account, unsigned weight)
{
	if (weight > GRUNNING_WEIGHT_MAX)
		return -EINVAL;

	if (!account)
		account = gr_root;

	unsigned before = exchange(policy_of(account)->weight, weight);

	store(account->on_death, drop_policy);
	add_fetch(all.weights, (weight != 0) - (before != 0));
	return 0;
}

EXPORT void *grunning_task_share(const grunning_task *task, unsigned *weight)
{
	grunning_account *account = task->account;

	while (!(*weight = load(policy_of(account)->weight)) && account->parent)
		account = account->parent;
	if (!*weight)
		*weight = 1;
	return policy_of(account)->share;
}

EXPORT int grunning_policy_read(struct grunning_policy *out)
{
	/* First, so that whoever learns of a spent limit also learns that there are budgets. */
	struct grunning_policy policy = { .exhaustions = load_acquire(all.exhaustions) };

	policy.budgets = load(all.budgets);
	policy.weights = load(all.weights);
	return sized_write(out, &policy, sizeof(policy));
}
