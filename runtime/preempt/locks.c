/*
 * If a thread is preempted inside a critical section, the next one soon blocks. The holder then
 * runs again, within the present turn, so that it and its waiters cannot starve the rest.
 *
 * The waiter wakes at the first unlock, and the two contend until a kernel tick preempts the
 * waiter. That is avoided for a pthread mutex, which records its owner. If that is the preempted
 * thread, the waiter cannot leave its futex call, and libc restarts that call. So a signal can
 * preempt the waiter right there, with no risk of EINTR.
 */
#include "runtime/preempt/preempt.h"

#include "base/proc.h"
#include "base/time.h"
#include "runtime/core/handoff.h"
#include "runtime/core/queue.h"
#include "runtime/core/wake.h"
#include "runtime/policy/policy.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* After this many evictions in a row for one holder, the waiter is left to contend. */
#define STREAK_MAX 4

struct blocked_call {
	long number;
	unsigned long args[4];
};

bool rt_kernel_thread_sleeps(pid_t tid)
{
	struct proc_stat stat;

	return !proc_read_stat(0, tid, &stat) || stat.state != 'R';
}

/* The system call in which it is blocked. False if it is in none, or /proc cannot say. */
static bool read_blocked_call(pid_t tid, struct blocked_call *call)
{
	char path[64], text[256], *rest;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", (int)tid);
	if (!read_small_file(path, text, sizeof(text)))
		return false;
	call->number = strtol(text, &rest, 10);
	if (rest == text || call->number < 0)
		return false;
	for (int i = 0; i < 4; i++)
		call->args[i] = strtoul(rest, &rest, 16);
	return true;
}

/* The kernel thread that owns the pthread mutex on which the worker is blocked, or 0. */
static pid_t awaited_owner(const struct rt_worker *worker)
{
	struct blocked_call call;
	pthread_mutex_t copy;

	if (!read_blocked_call(worker->tid, &call) || call.number != SYS_futex ||
	    call.args[1] != FUTEX_WAIT_PRIVATE || call.args[2] != 2 || call.args[3])
		return 0;

	/* Through the kernel, since it may be no mutex, or be gone by now. */
	struct iovec to = { &copy, sizeof(copy) }, from = { (void *)call.args[0], sizeof(copy) };

	if (syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) != sizeof(copy))
		return 0;
	return copy.__data.__owner;
}

static grt_thread *preempted_on(pid_t tid)
{
	for_each_worker(worker) {
		grt_thread *thread = load_acquire(worker->preempted);

		if (thread && worker->tid == tid)
			return thread;
	}
	return NULL;
}

static bool streak_allows(const grt_thread *holder)
{
	static const grt_thread *last;
	static unsigned streak;

	streak = holder == last ? (streak + 1) % (STREAK_MAX + 1) : 1;
	last = holder;
	return streak;
}

bool rt_boost_lock_holder(struct processor *proc, struct rt_worker *blocked)
{
	grt_thread *holder = rt_last_preempted();

	if (!holder)
		return false;

	pid_t owner = awaited_owner(blocked);
	grt_thread *known = owner ? preempted_on(owner) : NULL;

	if (known)
		holder = known;

	struct processor *queue = load(holder->queued_on);

	if (!queue || !rt_queue_take_from(queue, holder))
		return false;

	/* Only now that we own the holder is its worker stable. */
	bool evict = known && holder->bound && holder->bound->tid == owner &&
		     streak_allows(holder) && awaited_owner(blocked) == owner;

	processor_lock(proc);
	holder->exempt = true;
	queue_push(proc, holder, LANE_URGENT);
	evict = evict && proc->worker == blocked;
	if (evict) {
		store(blocked->evicted, true);
		rt_signal_send(blocked);
	}
	unlock_and_notify(proc);
	return evict;
}

bool rt_any_worker_awaits_a_lock(void)
{
	bool found = false;

	for_each_worker(worker) {
		grt_thread *thread = load_acquire(worker->thread);
		struct blocked_call call;

		if (found || !thread || load(thread->announced) || load(worker->stopped) ||
		    load(worker->in_runtime) || rt_is_over_rate(thread))
			continue;

		int64_t cpu = read_clock(worker->cpu_clock);

		/* If /proc cannot say what it waits for, suppose the worst. */
		if (cpu == worker->cpu_when_checked && rt_kernel_thread_sleeps(worker->tid))
			found = !read_blocked_call(worker->tid, &call) || call.number == SYS_futex;
		worker->cpu_when_checked = cpu;
	}
	return found;
}
