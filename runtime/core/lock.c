/* Setting and revoking a lock's bias. */
#include "runtime/core/lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>

#define BIAS_THRESHOLD 16384 /* switches, for each processor */

static bool membarrier(int command)
{
	return !syscall(SYS_membarrier, command, 0, 0);
}

bool rt_bias_init(void)
{
	return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
	       membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void rt_bias_revoke(struct rt_worker **biased_to, const spinlock *inside)
{
	store(*biased_to, NULL);
	if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
		misuse("membarrier(2) was forbidden while the runtime runs");
	for (unsigned attempt = 0; load_acquire(inside->held); attempt++)
		back_off(attempt);
}

void rt_bias_count(struct processor *proc, struct rt_worker *worker, unsigned switches)
{
	/* Not `biased_to`: a revoker clears that while we still hold the lock. */
	if (proc->held_by != &proc->lock || proc->worker != worker || !rt_state.can_bias)
		return;
	proc->bias_count += switches;
	if (proc->bias_count < BIAS_THRESHOLD * rt_state.processors)
		return;
	proc->bias_count = 0;
	store(worker->in_processor.held, 1);
	proc->held_by = &worker->in_processor;
	store(proc->biased_to, worker);
	spin_unlock(&proc->lock);
}

bool rt_processor_trylock(struct processor *proc)
{
	for (int attempt = 0; load(proc->lock.held) || !spin_trylock(&proc->lock); attempt++) {
		if (attempt == 1000)
			return false;
		cpu_relax();
	}
	if (load(proc->biased_to))
		rt_bias_revoke(&proc->biased_to, &proc->biased_to->in_processor);
	proc->held_by = &proc->lock;
	return true;
}
