/*
 * A timer for each thread. One timer for the process would be simpler, but its signal can go to a
 * thread that is asleep, and give it EINTR.
 *
 * The kernel looks at CPU timers once a tick, so a short thread often ends with a sample due. That
 * time goes into a pool for its start routine, and from there to the next sample of a thread with
 * the same routine.
 */
#include "probes/profiler/agent/timers.h"

#include "base/spinlock.h"
#include "base/time.h"
#include "probes/profiler/agent/threads.h"

#include <string.h>
#include <sys/syscall.h>

#define THREADS_MAX 32768
#define POOL_BITS 10

struct cpu_timer {
	int tid;       /* 0 in a free entry */
	int id;	       /* the kernel's */
	unsigned scan; /* the last that saw the thread */
	int64_t zero;  /* a sample is due at each whole period after this, on the thread's clock */
	int64_t sampled; /* the time that its samples have stood for */
	int64_t *pool;	 /* NULL if its start routine is not known */
};

/* A signal carries the address of its entry, so entries never move. */
static struct cpu_timer timers[THREADS_MAX];

/* Guards these and the table. The signal handler does not take it. */
static spinlock lock;
static int64_t period; /* 0 when stopped */
static unsigned used;  /* entries past this are free */
static unsigned scans;
static uint64_t phase;

static int64_t pools[1 << POOL_BITS];

/* What pthread_getcpuclockid() returns, for a thread that we know only by its id. */
static clockid_t thread_clock(int tid)
{
	return (clockid_t)(~(unsigned)tid << 3 | 6);
}

/* Scans meet threads in much the same order each time, so the search resumes where it left off. */
static struct cpu_timer *find(int tid)
{
	static unsigned at;

	for (unsigned tries = 0; tries < used; tries++) {
		at = (at + 1) % used;
		if (timers[at].tid == tid)
			return &timers[at];
	}
	return NULL;
}

/* With `from_birth`, the time that the thread has used so far counts too. */
static int add(int tid, bool from_birth, int64_t *pool)
{
	struct cpu_timer *timer = find(0);

	if (!timer && used == THREADS_MAX)
		return -EAGAIN;
	if (!timer)
		timer = &timers[used++];

	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = SIGPROF,
		.sigev_value.sival_ptr = timer,
		._sigev_un._tid = tid,
	};

	if (syscall(SYS_timer_create, thread_clock(tid), &event, &timer->id))
		return -errno;
	timer->tid = tid;
	timer->scan = scans;

	/* First periods are spread evenly, so that short-lived threads get their share. */
	phase += UINT64_C(0x9e3779b97f4a7c15);

	int64_t now = read_clock(thread_clock(tid));
	int64_t zero = (from_birth ? 0 : now) - (int64_t)((unsigned __int128)phase * period >> 64);
	struct itimerspec times = {
		.it_value = to_timespec(pool && load(*pool) ? 1 : period - (now - zero) % period),
		.it_interval = to_timespec(period),
	};

	store(timer->zero, zero);
	store(timer->sampled, 0);
	store(timer->pool, pool);
	return syscall(SYS_timer_settime, timer->id, 0, &times, NULL) ? -errno : 0;
}

/* The whole periods that the calling thread has used since its last sample. */
static int64_t take_due(struct cpu_timer *timer, int64_t length)
{
	int64_t spent = read_clock(thread_clock(gettid())) - load(timer->zero);
	int64_t whole = spent - spent % length;

	return max64(whole - exchange(timer->sampled, whole), 0);
}

static void drop(struct cpu_timer *timer)
{
	if (!timer || !timer->tid)
		return;
	syscall(SYS_timer_delete, timer->id);
	timer->tid = 0;
}

static int note_thread(int tid, void *is_late)
{
	struct cpu_timer *timer = find(tid);

	if (timer)
		timer->scan = scans;
	else
		add(tid, *(bool *)is_late, NULL); /* It may have exited since it was listed. */
	return 0;
}

static void scan(bool is_late)
{
	scans++;
	if (threads_visit("/proc/self/task", note_thread, &is_late))
		return;
	/* A listing can skip a live thread when others exit under it, so ask about each. */
	for (unsigned i = 0; i < used; i++)
		if (timers[i].tid && timers[i].scan != scans && tgkill(getpid(), timers[i].tid, 0))
			drop(&timers[i]);
}

int timers_start(int64_t period_ns)
{
	spin_lock(&lock);
	if (period) { /* for another recorder */
		spin_unlock(&lock);
		return 0;
	}
	store(period, period_ns);
	phase = (uint64_t)read_clock(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15);

	int error = add(gettid(), false, NULL);

	if (error)
		store(period, 0);
	else
		scan(false);
	spin_unlock(&lock);
	return error;
}

void timers_stop(void)
{
	spin_lock(&lock);
	while (used)
		drop(&timers[--used]);
	store(period, 0);
	spin_unlock(&lock);
}

void timers_forget(void)
{
	while (used)
		timers[--used].tid = 0;
	memset(pools, 0, sizeof(pools));
	spin_unlock(&lock);
}

void timers_add_self(uintptr_t routine)
{
	int64_t *pool = &pools[routine * UINT64_C(0x9e3779b97f4a7c15) >> (64 - POOL_BITS)];

	spin_lock(&lock);
	if (period) {
		drop(find(gettid()));
		add(gettid(), true, pool);
	}
	spin_unlock(&lock);
}

void timers_remove_self(void)
{
	spin_lock(&lock);

	struct cpu_timer *timer = period ? find(gettid()) : NULL;

	drop(timer);
	if (timer && timer->pool)
		add_fetch(*timer->pool, take_due(timer, period));
	spin_unlock(&lock);
}

void timers_scan(void)
{
	spin_lock(&lock);
	if (period)
		scan(true);
	spin_unlock(&lock);
}

bool timers_sent(const siginfo_t *info)
{
	return info->si_code == SI_TIMER &&
	       (uintptr_t)info->si_value.sival_ptr - (uintptr_t)timers < sizeof(timers);
}

uint64_t timers_weight(const siginfo_t *info)
{
	struct cpu_timer *timer = info->si_value.sival_ptr;
	int64_t length = load(period), *pool = load(timer->pool);

	return length ? take_due(timer, length) + (pool ? exchange(*pool, 0) : 0) : 0;
}

void timers_disarm(const siginfo_t *info)
{
	syscall(SYS_timer_settime, info->si_timerid, 0, &(struct itimerspec){ 0 }, NULL);
}
