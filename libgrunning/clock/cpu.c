/* The perf page, and settling the CPU clock against the kernel's. */
#include "libgrunning/clock/cpu.h"

#include "base/time.h"
#include "libgrunning/clock/guard.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SETTLE_PERIOD MILLISECOND
#define SUSPECT_GAP (20 * MICROSECOND)
#define TOLERANCE (20 * MICROSECOND)

static bool use_perf;

static ticks_t kernel_cpu(clockid_t id)
{
#ifdef GRUNNING_TESTING
	if (gr_seam.fake_clock)
		return load(gr_seam.wall) - load(gr_seam.stolen);
#endif
	return ns_to_ticks(read_clock(id));
}

/* An event that counts nothing needs no privilege, and its mapping keeps it open. */
static struct perf_event_mmap_page *map_page(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return NULL;

	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	close(fd);
	return page == MAP_FAILED ? NULL : page;
}

/* No interface promises that the word moves at each switch, so see it move. */
static bool page_tracks_switches(void)
{
	struct perf_event_mmap_page *page = map_page();
	bool moved = false;

	if (!page)
		return false;
	for (int i = 0; i < 5 && !moved; i++) {
		uint32_t before = load(page->lock);

		nanosleep(&(struct timespec){ .tv_nsec = 50 * MICROSECOND }, NULL);
		moved = load(page->lock) != before;
	}
	munmap(page, getpagesize());
	return moved;
}

int gr_cpu_init(void)
{
	const char *choice = getenv("GRUNNING_CPU_CLOCK");

	if (choice && !strcmp(choice, "threshold"))
		return 0;
	if (choice && *choice && strcmp(choice, "perf") != 0)
		return -EINVAL;
#ifdef GRUNNING_TESTING
	if (gr_seam.fake_clock)
		return 0;
#endif
	use_perf = page_tracks_switches();
	return 0;
}

bool gr_cpu_uses_perf(void)
{
	return use_perf;
}

struct reading gr_cpu_open(struct cpu_clock *clock, bool want_page)
{
	struct perf_event_mmap_page *page = want_page && use_perf ? map_page() : NULL;
	clockid_t id = CLOCK_THREAD_CPUTIME_ID;

	pthread_getcpuclockid(pthread_self(), &id);
	store(clock->id, id);
	store(clock->written_off, 0);
	clock->page = page;
	clock->word = page ? &page->lock : &clock->seen;
	clock->gap = page ? 0 : ns_to_ticks(SUSPECT_GAP);
	clock->due = INT64_MIN;

	struct reading first = { .cpu = kernel_cpu(CLOCK_THREAD_CPUTIME_ID) };

	first.wall = clock_now();
	clock->offset = first.wall - first.cpu;
	return first;
}

void gr_cpu_close(struct cpu_clock *clock)
{
	clock->word = &clock->seen;
	if (clock->page)
		munmap(clock->page, getpagesize());
	clock->page = NULL;
}

void gr_cpu_reopen(struct cpu_clock *clock, struct reading last)
{
	struct reading first = gr_cpu_open(clock, clock->page != NULL);

	store(clock->written_off, first.cpu - last.cpu);
	clock->offset = first.wall - last.cpu;
}

/*
 * The word is read first. A switch at any later point leaves it stale, and costs one more settle;
 * a switch between the two clocks does no harm, since the CPU clock stood still meanwhile.
 */
struct reading gr_cpu_settle(struct cpu_clock *clock, struct reading floor)
{
	clock->seen = load(*clock->word);

	ticks_t truth = kernel_cpu(CLOCK_THREAD_CPUTIME_ID) - clock->written_off;
	ticks_t now = clock_not_before(floor.wall);
	ticks_t ceiling = cpu_estimate(clock, now, floor.cpu);
	ticks_t tolerance = ns_to_ticks(TOLERANCE);

	if (truth < floor.cpu - tolerance || truth > ceiling + tolerance)
		add_fetch(gr_guards.cpu_corrections, 1);

	/*
	 * CPU time never outruns wall time. A small shortfall is jitter, and is made up later. A
	 * large one is not kept, or some later thread would pay it.
	 */
	if (truth > ceiling + tolerance)
		bump(clock->written_off, truth - ceiling);
	clock->offset = now - min64(truth, ceiling);

	clock->latest_due = now + ns_to_ticks(SETTLE_PERIOD);
	clock->due = clock->gap ? now + clock->gap : clock->latest_due;
#ifdef GRUNNING_TESTING
	if (gr_seam.fake_clock)
		clock->due = INT64_MIN;
#endif
	return (struct reading){ now, cpu_estimate(clock, now, floor.cpu) };
}

ticks_t gr_cpu_observe(const struct cpu_clock *clock)
{
	return kernel_cpu(load(clock->id)) - load(clock->written_off);
}
