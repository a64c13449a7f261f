/*
 * If a thread is preempted inside a critical section, the next one soon blocks. The holder then
 * runs again within the waiter's turn, so that the two cannot starve the rest. If it has a
 * policy, it inherits the waiter's claim for a slice.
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
#include <signal.h>
#include <sys/syscall.h>

/* After this many evictions in a row for one holder, the waiter is left to contend. */
#define STREAK_MAX 4

#define CHECK_PERIOD (2 * MILLISECOND)

/* A guess gives a slice to a thread that may hold nothing, so each waits twice as long as the last.
 */
#define GUESS_PAUSE_MIN (16 * MILLISECOND)
#define GUESS_PAUSE_MAX (4 * SECOND)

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

/*
 * Through the kernel, since it may be no mutex, or be gone by now; and through /proc, since seccomp
 * filters may kill for process_vm_readv(). 0 if it cannot be read.
 */
static pid_t read_owner(pid_t tid, uintptr_t mutex)
{
	char path[64];
	pthread_mutex_t copy;

	snprintf(path, sizeof(path), "/proc/self/task/%d/mem", (int)tid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;

	bool is_read = pread(fd, &copy, sizeof(copy), (off_t)mutex) == sizeof(copy);

	close(fd);
	return is_read ? copy.__data.__owner : 0;
}

enum blocked_on {
	NO_LOCK,
	PERHAPS_A_LOCK, /* some other futex, or /proc cannot say */
	A_LOCK,		/* a pthread mutex, or one of libc's own */
};

/* Stores the kernel thread that owns the lock, if it is a pthread mutex; otherwise 0. */
static enum blocked_on find_lock(const struct rt_worker *worker, pid_t *owner)
{
	struct blocked_call call;

	*owner = 0;
	if (!read_blocked_call(worker->tid, &call))
		return PERHAPS_A_LOCK;
	if (call.number != SYS_futex)
		return NO_LOCK;
	if (call.args[1] != FUTEX_WAIT_PRIVATE || call.args[2] != 2 || call.args[3])
		return PERHAPS_A_LOCK;
	*owner = read_owner(worker->tid, call.args[0]);
	return A_LOCK;
}

static bool awaits(const struct rt_worker *worker, pid_t owner)
{
	pid_t found;

	return find_lock(worker, &found) == A_LOCK && found == owner;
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

	pid_t owner;
	bool is_lock = find_lock(blocked, &owner) == A_LOCK;
	grt_thread *known = owner ? preempted_on(owner) : NULL;

	if (known)
		holder = known;

	struct processor *queue = load(holder->queued_on);
	bool is_governed = load(holder->flags.governed);

	if (!queue || (is_governed && !is_lock) || !rt_queue_take_from(queue, holder))
		return false;

	/* Only now that we own the holder is its worker stable. */
	bool evict = known && holder->bound && holder->bound->tid == owner &&
		     streak_allows(holder) && awaits(blocked, owner);

	processor_lock(proc);
	if (is_governed && proc->worker == blocked && blocked->thread)
		rt_inherit_quietly(holder, blocked->thread);
	queue_push(proc, holder, LANE_NEXT);
	evict = evict && proc->worker == blocked;
	if (evict) {
		store(blocked->evicted, true);
		rt_signal_send(blocked);
	}
	unlock_and_notify(proc);
	return evict;
}

static grt_thread *held_back_on(const struct rt_worker *worker)
{
	grt_thread *thread = load_acquire(worker->preempted);

	return thread && load(thread->flags.governed) && load(thread->queued_on) ? thread : NULL;
}

/* The worker of each such thread in turn; NULL if there is none. */
static struct rt_worker *next_suspect(const struct rt_worker *last)
{
	for (struct rt_worker *worker = last ? last->next : NULL; worker; worker = worker->next)
		if (held_back_on(worker))
			return worker;
	for_each_worker(worker)
		if (held_back_on(worker))
			return worker;
	return NULL;
}

/* After one of libc's own locks comes something that is no owner. */
static bool is_thread_of_ours(pid_t tid)
{
	return tid > 0 && !tgkill(getpid(), tid, 0);
}

static bool may_guess(int64_t now)
{
	static int64_t guessed_at, pause;

	if (now - guessed_at < pause)
		return false;
	pause = now - guessed_at > 2 * pause + SECOND ? GUESS_PAUSE_MIN
						      : min64(2 * pause, GUESS_PAUSE_MAX);
	guessed_at = now;
	return true;
}

/* What the worker's thread is blocked on, if it has been since the last check and did not say so.
 */
static enum blocked_on check_blocked(struct rt_worker *worker, const grt_thread *thread,
				     pid_t *owner)
{
	if (!thread || load(thread->announced) || load(worker->stopped) || load(worker->in_runtime))
		return NO_LOCK;

	int64_t cpu = read_clock(worker->cpu_clock), before = worker->cpu_when_checked;
	const grunning_task *task = task_of(thread);

	worker->cpu_when_checked = cpu;
	if (cpu != before || cpu == worker->cpu_when_cleared || grunning_sched_delay(task) ||
	    !rt_kernel_thread_sleeps(worker->tid))
		return NO_LOCK;

	enum blocked_on lock = find_lock(worker, owner);

	if (lock == NO_LOCK)
		worker->cpu_when_cleared = cpu;
	return lock;
}

void rt_run_lock_holders(int64_t now)
{
	static struct rt_worker *last;
	static int64_t checked_at;

	if (now - checked_at < CHECK_PERIOD)
		return;
	checked_at = now;

	struct rt_worker *suspect = next_suspect(last);
	bool has_guessed = false;

	for (struct rt_worker *worker = suspect ? load_acquire(rt_state.workers) : NULL; worker;
	     worker = worker->next) {
		grt_thread *waiter = load_acquire(worker->thread);
		pid_t owner = 0;
		enum blocked_on lock = check_blocked(worker, waiter, &owner);
		grt_thread *holder = owner ? preempted_on(owner) : NULL;

		if (!holder && !has_guessed && !is_thread_of_ours(owner) &&
		    (lock == A_LOCK || (lock == PERHAPS_A_LOCK && may_guess(now)))) {
			holder = held_back_on(suspect);
			last = suspect;
			has_guessed = true;
		}
		if (holder && load(holder->flags.governed))
			rt_inherit(holder, waiter);
	}
}
