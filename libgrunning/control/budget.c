/*
 * Rates, limits and deadlines. A budget is brought up to date by whoever asks about it, from the
 * account's CPU time. Each answer comes with the earliest moment at which it could change, were
 * every CPU to work for the account, and is repeated until then.
 */
#include "libgrunning/control/budget.h"

#include "libgrunning/ledger/rcu.h"

#define VALIDITY_MIN (50 * MICROSECOND)
#define VALIDITY_MAX (10 * MILLISECOND)
#define RESUME_WITH MILLISECOND	  /* so that a throttled account does not flap */
#define DELAY_MAX (3600 * SECOND) /* of one timer */
#define LOCK_ATTEMPTS 220

static long cpus;

/* At load, since the first check may come in a signal handler. */
__attribute__((constructor)) static void count_cpus(void)
{
	cpus = max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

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

/* With the budget's lock. Returns whether its limit or deadline has come. */
static bool evaluate(struct budget *budget, const grunning_account *account, ticks_t now)
{
	bool counts = budget->rate || (budget->limit_at != INT64_MAX && !budget->spent);
	int64_t cpu = account && counts ? grunning_account_cpu_time(account) : budget->cpu_seen;
	int64_t wait = budget->rate ? refill(budget, cpu, max64(now, budget->seen_at)) : 0;
	int64_t time_left =
		budget->deadline == INT64_MAX ? INT64_MAX : budget->deadline - monotonic_now();
	int64_t validity = time_left > 0 ? min64(time_left, VALIDITY_MAX) : VALIDITY_MAX;
	long at_once = max64(cpus, 1);

	budget->spent |= cpu >= budget->limit_at;
	if (!budget->spent)
		validity = min64(validity, max64((budget->limit_at - cpu) / at_once, VALIDITY_MIN));
	if (budget->rate)
		validity = min64(validity,
				 wait ? wait : max64(budget->tokens / at_once, VALIDITY_MIN));
	budget->decision = (struct decision){ wait, now + ns_to_ticks(validity) };
	return budget->spent || time_left <= 0;
}

void gr_group_review_stop(struct group *group)
{
	spin_lock(&group->budget.lock);

	const bool holds[] = {
		[GRUNNING_STOP_CANCELLED] = group->cancelled,
		[GRUNNING_STOP_DEADLINE] = group->budget.deadline != INT64_MAX &&
					   group->budget.deadline <= monotonic_now(),
		[GRUNNING_STOP_LIMIT] = group->budget.spent,
	};

	spin_unlock(&group->budget.lock);

	enum grunning_stop reason = holds[group->stop] ? group->stop : GRUNNING_STOP_LIMIT;

	while (reason && !holds[reason])
		reason--;
	gr_group_set_stop(group, reason);
}

/*
 * A scheduler must not wait for long. A thread that forks holds this lock while it waits for
 * malloc's, whose holder may need the scheduler to run again.
 */
static bool try_to_stop(struct group *group)
{
	bool locked = false;

	busy_begin();
	for (unsigned i = 0; i < LOCK_ATTEMPTS && !(locked = spin_trylock(&gr_accounts_lock)); i++)
		back_off(i);
	if (locked) {
		gr_group_review_stop(group);
		spin_unlock(&gr_accounts_lock);
	}
	busy_end();
	return locked;
}

/* Until the stop is recorded, the decision is not repeated: each who asks sees to it. */
static struct decision own_decision(struct group *group, ticks_t now)
{
	struct budget *budget = &group->budget;
	bool must_stop = false;

	read_section_begin(); /* A thread's first waits for a fork, and must not with the lock. */
	spin_lock(&budget->lock);
	if (now >= budget->decision.until)
		must_stop = evaluate(budget, group->account, now) && !load_acquire(group->stop) &&
			    group->account;

	struct decision decision = budget->decision;

	if (must_stop)
		budget->decision.until = INT64_MIN;
	spin_unlock(&budget->lock);
	read_section_end();
	if (must_stop && !try_to_stop(group))
		decision.until = INT64_MIN;
	return decision;
}

int64_t gr_group_decide(struct group *group, ticks_t now)
{
	uint64_t version = load_acquire(group->version);
	struct decision total = { 0, INT64_MAX };

	for (struct group *at = group; at && load(at->bounded); at = at->parent) {
		if (!load(at->is_bounded))
			continue;

		struct decision own = own_decision(at, now);

		total.wait_ns = max64(total.wait_ns, own.wait_ns);
		total.until = min64(total.until, own.until);
	}

	/* Readers take no lock, so a slow writer must not put its answer over a later setting. */
	busy_lock(&group->budget.lock);
	if (version == group->version) {
		store(group->decision.wait_ns, total.wait_ns);
		store_release(group->decision.until, total.until);
	}
	busy_unlock(&group->budget.lock);
	return total.wait_ns;
}

struct group *gr_group_throttler(struct group *group, ticks_t *until)
{
	struct group *throttler = NULL;
	ticks_t now = clock_now();

	*until = now;
	for (; group && load(group->rated); group = group->parent) {
		if (!load(group->budget.rate))
			continue;

		struct decision own = own_decision(group, now);

		/* The wait is as old as the decision, so it says only that there is one. */
		ticks_t end = own.until +
			      ns_to_ticks(min64(max64(own.wait_ns - VALIDITY_MAX, 0), DELAY_MAX));

		if (own.wait_ns && (!throttler || end > *until)) {
			throttler = group;
			*until = max64(end, now + 1);
		}
	}
	return throttler;
}

int64_t gr_groups_fire_timers(void)
{
	for (int64_t now = monotonic_now();;) {
		busy_lock(&gr_accounts_lock);

		struct heap_node *timer = gr_group_timers;
		int64_t left = timer ? (int64_t)timer->key - now : INT64_MAX;
		struct group *group = left > 0 ? NULL : container_of(timer, struct group, timer);

		if (group) {
			group_get(group);
			gr_group_review_stop(group);
			gr_group_set_timer(group);
		}
		busy_unlock(&gr_accounts_lock);
		if (!group)
			return left;
		group_check(group);
		gr_group_put(group);
	}
}

static int64_t check(const grunning_account *account)
{
	int64_t wait = group_check(nearest_group(account));

	return unlikely(load(account->terms.stopped)) ? -ECANCELED : wait;
}

EXPORT int64_t grunning_budget_check(const grunning_account *account)
{
	return check(account ? account : gr_root);
}

EXPORT int64_t grunning_task_budget(const grunning_task *task)
{
	if (!load(gr_control))
		return 0;
	read_section_begin();

	const grunning_account *account = load_acquire(task->account);
	int64_t answer = account ? check(account) : 0;

	read_section_end();
	return answer;
}

EXPORT enum grunning_stop grunning_account_stop_reason(const grunning_account *account)
{
	return account_check_stop(account ? account : gr_root);
}
