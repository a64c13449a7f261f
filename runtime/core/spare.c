/* The pool of workers that have no processor. */
#include "runtime/core/worker.h"

#include "runtime/core/wake.h"

#define SPARES_WANTED 2

static spinlock spares_lock;
static struct rt_worker *spares;
static unsigned spare_count;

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
		bump(spare_count, -1);
	}
	spin_unlock(&spares_lock);
	if (rt_spares_are_low())
		rt_housekeeping_wake();
	else if (!worker && at_cap())
		add_fetch(rt_state.counts.cap_hits, 1);
	return worker;
}

bool rt_spare_put(struct rt_worker *worker)
{
	spin_lock(&spares_lock);

	bool wanted = !load(rt_state.stopping);

	if (wanted) {
		store(worker->granted, 0);
		worker->next_spare = spares;
		spares = worker;
		bump(spare_count, 1);
	}
	spin_unlock(&spares_lock);
	return wanted;
}

void rt_spares_stop(void)
{
	spin_lock(&spares_lock);
	store(rt_state.stopping, true);
	for (; spares; spares = spares->next_spare)
		rt_worker_wake(spares);
	store(spare_count, 0);
	spin_unlock(&spares_lock);
}
