/* Granting and withdrawing a lock's favour. */
#include "runtime/sched/lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>

#define FAVOUR_PRICE 16384 /* switches, for each processor */

static bool membarrier(int command)
{
	return !syscall(SYS_membarrier, command, 0, 0);
}

bool rt_favours_init(void)
{
	return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
	       membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void rt_favour_withdraw(struct worker **favoured, const spinlock *inside)
{
	store(*favoured, NULL);
	if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
		misuse("membarrier(2) was forbidden while the runtime runs");
	for (unsigned attempt = 0; load_acquire(inside->held); attempt++)
		back_off(attempt);
}

void rt_favour_earn(struct proc *proc, struct worker *worker, unsigned switches)
{
	/* Not `favoured`: a rival who holds the spinlock clears that while we are still inside. */
	if (proc->held_by != &proc->lock || proc->worker != worker || !rt_state.can_favour)
		return;
	proc->earned += switches;
	if (proc->earned < FAVOUR_PRICE * rt_state.procs)
		return;
	proc->earned = 0;
	store(worker->inside.held, 1);
	proc->held_by = &worker->inside;
	store(proc->favoured, worker);
	spin_unlock(&proc->lock);
}

bool rt_proc_lock_briefly(struct proc *proc)
{
	for (int attempt = 0; load(proc->lock.held) || !spin_trylock(&proc->lock); attempt++) {
		if (attempt == 1000)
			return false;
		cpu_relax();
	}
	if (load(proc->favoured))
		rt_favour_withdraw(&proc->favoured, &proc->favoured->inside);
	proc->held_by = &proc->lock;
	return true;
}
