/* Choosing and calibrating the wall clock, and carrying it over a step backwards. */
#include "libgrunning/clock/clock.h"

#include "base/syscall.h"
#include "base/time.h"
#include "libgrunning/clock/guard.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ONE (UINT64_C(1) << 32)

struct guards gr_guards;
struct clock gr_clock = { .ns_per_tick = ONE, .ticks_per_ns = ONE, .short_limit = ONE };

ticks_t gr_clock_fallback(void)
{
#ifdef GRUNNING_TESTING
	if (gr_seam.fake_clock)
		return load(gr_seam.wall);
#endif
	return read_clock(CLOCK_MONOTONIC);
}

/* Keeps the next counter_read() behind everything before it. Unlike rdtscp, every CPU has it. */
static void counter_fence(void)
{
#ifdef __x86_64__
	__asm__ volatile("lfence" ::: "memory");
#else
	__asm__ volatile("isb" ::: "memory");
#endif
}

/*
 * A reading below `floor` is usually one that the CPU took early, and a fenced one cures it. If
 * not, the source has stepped back. The step then joins the skew, for all threads at once: it adds
 * zero to whatever is being timed, and time goes on from there.
 */
ticks_t gr_clock_at_least(ticks_t floor)
{
	for (;;) {
		ticks_t skew = load_acquire(gr_clock.skew);

		counter_fence();

		ticks_t now = skew + (gr_clock.counter ? counter_read() : gr_clock_fallback());

		if (now >= floor)
			return now;
		if (compare_exchange(gr_clock.skew, &skew, skew + (floor - now))) {
			add_fetch(gr_guards.clock_steps, 1);
			return floor;
		}
	}
}

#ifdef __x86_64__

/* The kernel checks that the TSC is steady and equal on all CPUs, and drops it if it is not. */
static bool counter_is_trusted(void)
{
	char name[32];

	return raw_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource",
			     name, sizeof(name)) &&
	       !strcmp(name, "tsc\n");
}

struct instant {
	ticks_t ticks;
	int64_t nanos;
};

/* Both clocks at once. The tightest of a few tries is one that no interrupt stretched. */
static struct instant read_both(void)
{
	struct instant best = { 0 };
	ticks_t tightest = INT64_MAX;

	for (int i = 0; i < 16; i++) {
		counter_fence();
		ticks_t before = counter_read();
		int64_t nanos = read_clock(CLOCK_MONOTONIC_RAW);

		counter_fence();
		ticks_t width = counter_read() - before;

		if (width < tightest) {
			tightest = width;
			best = (struct instant){ before + width / 2, nanos };
		}
	}
	return best;
}

/* Each end is good to about 10 ns, so a millisecond gives the rate to about 20 parts a million. */
static struct instant counter_rate(void)
{
	struct instant start = read_both(), end;

	do {
		raw_sleep(MILLISECOND);
		end = read_both();
	} while (end.nanos - start.nanos < MILLISECOND);
	return (struct instant){ end.ticks - start.ticks, end.nanos - start.nanos };
}

#else

/* The architecture promises one steady counter, and states its rate. */
static bool counter_is_trusted(void)
{
	return true;
}

struct instant {
	ticks_t ticks;
	int64_t nanos;
};

static struct instant counter_rate(void)
{
	ticks_t hertz;

	__asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
	return (struct instant){ hertz, SECOND };
}

#endif

int gr_clock_init(void)
{
	const char *choice = getenv("GRUNNING_CLOCK");
	bool counter;

	if (uses_fake_clock())
		return 0;
	if (!choice || !*choice)
		counter = counter_is_trusted();
	else if (!strcmp(choice, "tsc") || !strcmp(choice, "monotonic"))
		counter = choice[0] == 't';
	else
		return -EINVAL;
	if (!counter)
		return 0;

	struct instant rate = counter_rate();

	if (rate.ticks > 0) {
		gr_clock.ns_per_tick = ((unsigned __int128)rate.nanos << 32) / rate.ticks;
		gr_clock.ticks_per_ns = ((unsigned __int128)rate.ticks << 32) / rate.nanos;
		gr_clock.short_limit = UINT64_MAX / gr_clock.ns_per_tick;
		gr_clock.counter = true;
	}
	return 0;
}
