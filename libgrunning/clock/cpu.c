/* Settling the CPU clock against the kernel's, and choosing whether a perf page pays. */
#include "libgrunning/clock/cpu.h"

#include "base/syscall.h"
#include "libgrunning/clock/guard.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define SETTLE_PERIOD MILLISECOND
#define TOLERANCE (20 * MICROSECOND)

/* Without a page, a gap this long is taken for a switch. */
#define SUSPECT_GAP (20 * MICROSECOND)

/* After a settle finds that this much was missed in shorter gaps, the limit drops for a while. */
#define NARROW_AFTER (50 * MICROSECOND)
#define NARROW_GAP (2 * MICROSECOND)
#define NARROW_FOR (100 * MILLISECOND)

#define REVIEW_PERIOD 512
#define REVIEW_PERIOD_MAX (1U << 20)

/* A page adds to each kernel switch about as much as this many settles cost. */
#define PAGE_COST 2

/* A shorter absence is not worth a system call to explain. */
#define EXPLAIN_AFTER (500 * MICROSECOND)

/* Not through libc, where libgrunning-clock.so would answer. 0 for a thread that has exited. */
static int64_t ask_kernel(clockid_t id)
{
	struct timespec time = { 0 };

#ifdef GRUNNING_TESTING
	if (gr_seam.fake_clock)
		return load(gr_seam.wall) - load(gr_seam.stolen);
#endif
	raw_syscall3(SYS_clock_gettime, id, (long)&time, 0);
	return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t gr_cpu_ask_kernel(void)
{
	return ask_kernel(CLOCK_THREAD_CPUTIME_ID);
}

/* The two rates are rounded, which would show after hours. One more step makes up for it. */
static ticks_t to_ticks(int64_t nanos)
{
	ticks_t ticks = ns_to_ticks(nanos);

	return ticks + ns_to_ticks(nanos - ticks_to_ns(ticks));
}

static struct rusage own_usage(void)
{
	struct rusage usage = { 0 };

	raw_syscall3(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0);
	return usage;
}

static void settle_next_time(struct cpu_clock *clock)
{
	clock->due = clock->quick_until = INT64_MIN;
}

static void watch(struct cpu_clock *clock, const struct perf_event_mmap_page *page)
{
	settle_next_time(clock);
	store_release(clock->word, page ? &page->lock : &clock->seen);
}

/* The child of a fork may see `blank` at any instant, so it names only what is mapped. */
static void set_blank(struct cpu_clock *clock, void *blank)
{
	void *old = exchange(clock->blank, blank);

	if (old)
		gr_page_unmap(old);
}

/* We may be in a signal handler, and the read that it interrupted may be about to load the word. */
static void set_page(struct cpu_clock *clock, struct perf_event_mmap_page *page)
{
	struct perf_event_mmap_page *old = clock->page;

	clock->page = page;
	watch(clock, page);
	if (old)
		set_blank(clock, gr_page_close(old));
}

/* The kernel's encoding of the calling thread's clock, by which other threads can read it. */
static clockid_t own_clock_id(void)
{
	return (clockid_t)(~(unsigned)raw_syscall3(SYS_gettid, 0, 0, 0) << 3 | 6);
}

static void restart(struct cpu_clock *clock, ticks_t written_off)
{
	store(clock->id, own_clock_id());
	clock->fork_count = gr_page_fork_count();
	store(clock->written_off, written_off);
	clock->debt = clock->run_delay_ns = clock->preemptions = clock->switches_at_review = 0;
	clock->blocks = clock->looks = clock->long_gaps = 0;
	clock->review_at = REVIEW_PERIOD;
	clock->narrow_until = INT64_MIN;
	clock->page = NULL;
	set_page(clock, NULL);
}

void gr_cpu_open(struct cpu_clock *clock, int64_t ahead_ns)
{
	restart(clock, ahead_ns < 0 ? to_ticks(-ahead_ns) : -to_ticks(ahead_ns));

	ticks_t cpu = gr_cpu_observe(clock), now = clock_now();

	store(clock->offset, now - cpu);
	store(clock->last, now);
}

void gr_cpu_close(struct cpu_clock *clock)
{
	clock->keeps_page = false;
	set_page(clock, NULL);
	set_blank(clock, NULL);
}

void gr_cpu_before_fork(struct cpu_clock *clock)
{
	watch(clock, NULL);
}

void gr_cpu_after_fork_parent(struct cpu_clock *clock)
{
	watch(clock, clock->page);
}

/* Our clock goes on from its last reading, without a page. */
static COLD void restart_in_child(struct cpu_clock *clock)
{
	restart(clock, to_ticks(gr_cpu_ask_kernel()) - (clock->last - clock->offset));
}

void gr_cpu_after_fork_child(struct cpu_clock *clock)
{
	restart_in_child(clock);
	gr_cpu_keep_page(clock, clock->keeps_page);
}

void gr_cpu_keep_page(struct cpu_clock *clock, bool keep)
{
	clock->keeps_page = keep;
	if (keep != (clock->page != NULL))
		set_page(clock, keep ? gr_page_map() : NULL);
}

/* Takes a page that would have saved twice its cost, and drops one that did not save its cost. */
static COLD void review_page(struct cpu_clock *clock)
{
	struct rusage usage = own_usage();
	long switches = usage.ru_nvcsw + usage.ru_nivcsw;
	long cost = PAGE_COST * (switches - clock->switches_at_review);
	unsigned period = REVIEW_PERIOD;

	if (clock->page && clock->long_gaps < cost) {
		set_page(clock, NULL);
	} else if (!clock->page && clock->long_gaps > 2 * cost + REVIEW_PERIOD / 2) {
		set_page(clock, gr_page_map_quickly());
		if (!clock->page)
			period = min64(2L * clock->review_at, REVIEW_PERIOD_MAX);
	}
	clock->review_at = period;
	clock->looks = clock->long_gaps = 0;
	clock->switches_at_review = switches;
	clock->word_at_review = load(*clock->word);
}

/* The word gains 2 at each switch, so a page is reviewed even if its thread seldom reads. */
static bool is_due_for_review(struct cpu_clock *clock)
{
	if (clock->keeps_page || (!clock->page && !gr_page_is_possible()))
		return false;
	return ++clock->looks >= clock->review_at ||
	       (clock->page && load(*clock->word) - clock->word_at_review >= 2 * REVIEW_PERIOD);
}

/*
 * The word is read first. A switch at any later point leaves it stale, and costs one more settle;
 * a switch between the two clocks does no harm, since the CPU clock stood still meanwhile.
 */
static struct lapse settle(struct cpu_clock *clock, ticks_t floor, bool may_leap)
{
	clock->seen = load(*clock->word);

	ticks_t truth = to_ticks(gr_cpu_ask_kernel()) - clock->written_off;
	ticks_t now = clock_not_before(floor);
	ticks_t least = clock->last - clock->offset, most = now - clock->offset;
	ticks_t tolerance = ns_to_ticks(TOLERANCE);

	if (truth < least - tolerance || truth > most + tolerance)
		add_fetch(gr_guards.cpu_corrections, 1);

	/* A small shortfall is jitter, and is made up later. A later task must not pay a large one.
	 */
	if (!may_leap && truth > most + tolerance)
		bump(clock->written_off, truth - most);
	if (!may_leap)
		truth = min64(truth, most);

	clock->debt = max64(least - truth, 0);
	if (clock->debt > ns_to_ticks(NARROW_AFTER) && !clock->page)
		clock->narrow_until = now + ns_to_ticks(NARROW_FOR);
	clock->gap = ns_to_ticks(now < clock->narrow_until ? NARROW_GAP : SUSPECT_GAP);
	clock->due = uses_fake_clock() ? INT64_MIN : now + ns_to_ticks(SETTLE_PERIOD);
	return (struct lapse){ now, most - max64(truth, least) };
}

struct lapse gr_cpu_measure(struct cpu_clock *clock, ticks_t floor, bool may_leap)
{
	/* _Fork() and clone() run no handlers. They take longer than `gap`, and so lead here. */
	if (unlikely(clock->fork_count != gr_page_fork_count()))
		restart_in_child(clock);
	if (unlikely(is_due_for_review(clock)))
		review_page(clock);

	struct lapse lapse = { .now = clock_not_before(max64(floor, clock->last)) };
	bool long_gap = (uint64_t)(lapse.now - clock->last) >= clock->gap;

	if (lapse.now >= clock->due ||
	    (clock->page ? load(*clock->word) != clock->seen : long_gap)) {
		lapse = settle(clock, lapse.now, may_leap);
	} else {
		lapse.off_cpu = min64(clock->debt, lapse.now - clock->last);
		clock->debt -= lapse.off_cpu;
	}
	clock->long_gaps += long_gap && lapse.off_cpu < ns_to_ticks(NARROW_GAP);
	clock->quick_until = gr_clock.counter && !clock->debt ? clock->due : INT64_MIN;
	return lapse;
}

/*
 * The counts of switches settle it, unless the thread has both blocked and been preempted. Only
 * then is schedstat worth its 20 us; its second field is the time spent on a run queue.
 */
ticks_t gr_cpu_queued(struct cpu_clock *clock, ticks_t off_cpu)
{
	if (off_cpu < ns_to_ticks(EXPLAIN_AFTER) || uses_fake_clock())
		return 0;

	struct rusage usage = own_usage();
	bool was_preempted = usage.ru_nivcsw != clock->preemptions;
	bool has_blocked = usage.ru_nvcsw != clock->blocks;
	int64_t before = clock->run_delay_ns;
	int saved = errno;
	char text[96];

	clock->preemptions = usage.ru_nivcsw;
	clock->blocks = usage.ru_nvcsw;
	if (was_preempted && !has_blocked)
		clock->run_delay_ns += ticks_to_ns(off_cpu);
	else if (was_preempted && raw_read_file("/proc/thread-self/schedstat", text, sizeof(text)))
		clock->run_delay_ns = strtoll(strchrnul(text, ' '), NULL, 10);
	errno = saved;
	return has_blocked ? min64(off_cpu, ns_to_ticks(max64(clock->run_delay_ns - before, 0)))
			   : off_cpu;
}

ticks_t gr_cpu_observe(const struct cpu_clock *clock)
{
	return to_ticks(ask_kernel(load(clock->id))) - load(clock->written_off);
}
