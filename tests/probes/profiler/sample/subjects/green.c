/* Green threads on the runtime, with one processor. */
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <grunning/rt.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static grunning_account *tenant;

/*
 * The preload waits for its recorder in ppoll(), on a socket of packets. This takes the limit off
 * that wait, so that the ledger is read at exit however loaded the machine is.
 */
typedef int poll_fn(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *);
EXPORT poll_fn poll_patiently __asm__("ppoll");

int poll_patiently(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout,
		   const sigset_t *ss)
{
	struct timespec left = timeout ? *timeout : (struct timespec){ 0 };
	int type = 0;

	if (nfds == 1)
		getsockopt(fds->fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	return (int)syscall(SYS_ppoll, fds, nfds, timeout && type != SOCK_SEQPACKET ? &left : NULL,
			    ss, _NSIG / 8);
}

static grt_thread *start(const char *name, void (*function)(void *), size_t stack_size)
{
	struct grt_spawn_opts opts = { sizeof(opts), name, NULL, stack_size };
	grt_thread *thread;

	MUST(!grunning_account_create(&opts.account, tenant, name));
	MUST(!grt_spawn(&thread, function, NULL, &opts));
	grunning_account_release(opts.account);
	return thread;
}

static ALWAYS_INLINE void burn_green(int64_t nanos)
{
	for (int64_t end = grunning_cpu_time() + nanos; grunning_cpu_time() < end;)
		spin(200);
}

/*
 * A round takes 40 us on average, so there is a switch every 20. Rounds of exactly that length
 * would keep step with the kernel's tick, and a CPU timer would hit the same spot again and again.
 */
static ALWAYS_INLINE void take_turns(int64_t slice)
{
	uint32_t random = 1;

	for (int64_t end = 0; end < length / (40 * MICROSECOND) * slice;) {
		random = random * 1664525 + 1013904223;
		end += slice * 3 / 4 + (slice * (random >> 16) >> 17);
		burn_green(end - grunning_cpu_time());
		grt_yield();
	}
}

static void heavy_main(UNUSED void *arg)
{
	take_turns(30 * MICROSECOND);
}

static void light_main(UNUSED void *arg)
{
	take_turns(10 * MICROSECOND);
}

static void shares(void)
{
	size_t stack_size = WITH_ASAN ? 0 : 16384;
	grt_thread *heavy = start("heavy", heavy_main, stack_size);
	grt_thread *light = start("light", light_main, stack_size);

	puts("running");
	fflush(stdout);
	grt_join(heavy);
	grt_join(light);
}

static NOINLINE void descend(int levels)
{
	char frame[1024];

	if (levels)
		descend(levels - 1);
	else
		burn_green(length / 2);
	__asm__ volatile("" : : "r"(frame) : "memory");
}

static void deep_main(UNUSED void *arg)
{
	descend(60);
	STAY_DISTINCT();
}

static void abyss_main(UNUSED void *arg)
{
	descend(300);
	STAY_DISTINCT();
}

static void depths(void)
{
	grt_join(start("deep", deep_main, 1 << 20));
	grt_join(start("abyss", abyss_main, 1 << 20));
}

static grt_mutex mutex;

static NOINLINE void nap(void)
{
	grt_sleep(length);
	STAY_DISTINCT();
}

static NOINLINE void call_the_kernel(void)
{
	grt_blocking_begin();
	usleep(length / MICROSECOND);
	grt_blocking_end();
	STAY_DISTINCT();
}

static void print_ledger(enum grunning_state state)
{
	struct grunning_snapshot ledger = { .size = sizeof(ledger) };

	MUST(!grunning_task_snapshot(grunning_task_self(), &ledger));
	printf("%s %lld\n", grunning_state_name(state), (long long)ledger.state_ns[state]);
}

static void holder_main(UNUSED void *arg)
{
	grt_mutex_lock(&mutex);
	nap();
	call_the_kernel();
	grt_mutex_unlock(&mutex);
	print_ledger(GRUNNING_WAIT_SLEEP);
	print_ledger(GRUNNING_SYSCALL);
}

static void waiter_main(UNUSED void *arg)
{
	grt_sleep(length / 10);
	grt_mutex_lock(&mutex);
	grt_mutex_unlock(&mutex);
	print_ledger(GRUNNING_WAIT_MUTEX);
}

static void yielder_main(UNUSED void *arg)
{
	for (int i = 0; i < 300000; i++)
		grt_yield();
	print_ledger(GRUNNING_RUNNABLE);
}

static void hog_main(UNUSED void *arg)
{
	burn_green(length);
	print_ledger(GRUNNING_PREEMPTED);
}

static void both(const char *name, void (*function)(void *), const char *other_name,
		 void (*other_function)(void *))
{
	grt_thread *one = start(name, function, 0), *other = start(other_name, other_function, 0);

	grt_join(one);
	grt_join(other);
}

static void waits(void)
{
	both("holder", holder_main, "waiter", waiter_main);
	both("yielder", yielder_main, "yielder", yielder_main);
}

static void hogs(void)
{
	both("hog", hog_main, "hog", hog_main);
}

static void serve(const char *name, int64_t cpu_ns, int64_t sleep_ns)
{
	grunning_account *account;

	MUST(!grunning_account_create(&account, tenant, name));
	grunning_account_enter(account);
	burn_green(cpu_ns);
	if (sleep_ns)
		grt_sleep(sleep_ns);
	grunning_account_enter(NULL);
	grunning_account_release(account);
}

static void requests(void)
{
	puts("running");
	fflush(stdout);
	for (int64_t i = 0; i < length / (200 * MICROSECOND); i++)
		serve("query", 200 * MICROSECOND, i % 100 ? 0 : MILLISECOND);
}

static void unique_requests(void)
{
	char name[32];

	for (int i = 0; i < 60000; i++) {
		snprintf(name, sizeof(name), "q%d", i);
		serve(i == 30000 ? "heavy" : name, i == 30000 ? length : MICROSECOND, 0);
	}
}

/*
 * Prints the percentage of its time that went to interruptions, as seen by staring at the clock.
 * One that is far longer than a sample is another process's turn, and is left out.
 */
static void gaps(void)
{
	int64_t start = read_clock(CLOCK_MONOTONIC), last = start, missing = 0, away = 0;

	while (last - start < length) {
		int64_t now = read_clock(CLOCK_MONOTONIC);

		if (now - last > 500 * MICROSECOND)
			away += now - last;
		else if (now - last > MICROSECOND)
			missing += now - last;
		last = now;
	}
	printf("%.4f\n", 100.0 * (double)missing / (double)(last - start - away));
}

static int clone_main(UNUSED void *arg)
{
	burn(length);
	return 0;
}

/* clone() under its other name, which sanitizers do not take for a fork. */
extern __typeof__(clone) __clone;

static void clone_in_same_memory(void)
{
	static char stack[65536] __attribute__((aligned(16)));
	int child = __clone(clone_main, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL);

	MUST(child > 0 && waitpid(child, NULL, __WALL) == child);
}

static void play(void *scene)
{
	MUST(!grunning_account_create(&tenant, NULL, "tenant"));
	((const struct scene *)scene)->play();
	grunning_account_release(tenant);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "shares", shares },
		{ "depths", depths },
		{ "waits", waits },
		{ "hogs", hogs },
		{ "gaps", gaps },
		{ "requests", requests },
		{ "unique", unique_requests },
		{ "clone", clone_in_same_memory },
		{ 0 },
	};

	setenv("GRUNNING_WORKERS", "1", 1);
	return -grt_run(play, (void *)choose(scenes, argc, argv), NULL);
}
