/* The pool of workers that have no processor. */
#include "runtime/core/worker.h"

#include "runtime/core/wake.h"

#define SPARES_WANTED 2
#define SWEEPS_TO_RETIRE 10

static spinlock spares_lock;
static struct rt_worker *spares; /* a stack, so that those who are not needed sink */
static unsigned spare_count;
static uint32_t sweeps;

static void set_count(unsigned count)
{
	if (load(rt_state.has_spares) != (count > 0))
		store(rt_state.has_spares, count > 0);
	store(spare_count, count);
}

static bool at_cap(void)
{
	return load(rt_state.counts.kernel_threads) >= rt_state.opts.max_kernel_threads;
}

bool rt_spares_are_low(void)
{
	return load(spare_count) < SPARES_WANTED && !at_cap();
}

bool rt_spares_are_out(void)
{
	return at_cap() || load(rt_state.start_failed);
}

struct rt_worker *rt_spare_take(void)
{
	spin_lock(&spares_lock);

	struct rt_worker *worker = spares;

	if (worker) {
		spares = worker->next_spare;
		set_count(spare_count - 1);
	}
	spin_unlock(&spares_lock);
	if (rt_spares_are_low())
		rt_housekeeping_wake();
	if (!worker && rt_spares_are_out())
		add_fetch(rt_state.counts.cap_hits, 1);
	return worker;
}

bool rt_spare_put(struct rt_worker *worker)
{
	spin_lock(&spares_lock);

	bool wanted = !load(rt_state.stopping);

	if (wanted) {
		store(worker->granted, 0);
		worker->spare_since = sweeps;
		worker->next_spare = spares;
		spares = worker;
		set_count(spare_count + 1);
	}
	spin_unlock(&spares_lock);
	return wanted;
}

struct rt_worker *rt_spares_sweep(unsigned most)
{
	struct rt_worker **rest = &spares;
	unsigned kept = 0;

	spin_lock(&spares_lock);
	sweeps++;
	while (*rest && (kept < SPARES_WANTED || spare_count - kept > most ||
			 sweeps - (*rest)->spare_since <= SWEEPS_TO_RETIRE)) {
		rest = &(*rest)->next_spare;
		kept++;
	}

	struct rt_worker *unneeded = *rest;

	*rest = NULL;
	set_count(kept);
	spin_unlock(&spares_lock);
	return unneeded;
}

void rt_spares_stop(void)
{
	spin_lock(&spares_lock);
	store(rt_state.stopping, true);
	for (; spares; spares = spares->next_spare)
		rt_worker_wake(spares);
	set_count(0);
	spin_unlock(&spares_lock);
}
