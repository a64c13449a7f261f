/*
 * A timer for each thread. One timer for the process would be simpler, but its signal can go to a
 * thread that is asleep, and give it EINTR.
 */
#include "probes/profiler/agent/timers.h"

#include "base/spinlock.h"
#include "base/time.h"
#include "probes/profiler/agent/threads.h"

#include <sys/syscall.h>

#define THREADS_MAX 32768

struct cpu_timer {
	int tid;       /* 0 in a free entry */
	int id;	       /* the kernel's */
	unsigned scan; /* the last that saw the thread */
	int64_t owed;  /* CPU time that the thread burnt before a scan found it */
};

/* A signal carries the address of its entry, so entries never move. */
static struct cpu_timer timers[THREADS_MAX];

/* Guards these and the table. The signal handler does not take it. */
static spinlock lock;
static int64_t period; /* 0 when stopped */
static unsigned used;  /* entries past this are free */
static unsigned scans;
static uint64_t phase;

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

static int add(int tid, bool is_late)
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
	store(timer->owed, is_late ? read_clock(thread_clock(tid)) : 0);

	/* First periods are spread evenly, so that short-lived threads get their share. */
	phase += UINT64_C(0x9e3779b97f4a7c15);

	struct itimerspec times = {
		.it_value = to_timespec(1 + (int64_t)((unsigned __int128)phase * period >> 64)),
		.it_interval = to_timespec(period),
	};

	return syscall(SYS_timer_settime, timer->id, 0, &times, NULL) ? -errno : 0;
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
		add(tid, *(bool *)is_late); /* It may have exited since it was listed. */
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
	store(period, period_ns);
	phase = (uint64_t)read_clock(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15);

	int error = add(gettid(), false);

	if (!error)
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
	spin_unlock(&lock);
}

void timers_add_self(void)
{
	spin_lock(&lock);
	if (period) {
		drop(find(gettid()));
		add(gettid(), false);
	}
	spin_unlock(&lock);
}

void timers_remove_self(void)
{
	spin_lock(&lock);
	drop(find(gettid()));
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

/* The kernel looks at CPU timers once a tick, so one signal may cover several periods. */
uint64_t timers_weight(const siginfo_t *info)
{
	struct cpu_timer *timer = info->si_value.sival_ptr;

	return (1 + (uint64_t)info->si_overrun) * load(period) + exchange(timer->owed, 0);
}

void timers_disarm(const siginfo_t *info)
{
	syscall(SYS_timer_settime, info->si_timerid, 0, &(struct itimerspec){ 0 }, NULL);
}
