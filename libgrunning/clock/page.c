/* Mapping perf pages, and finding out whether they are allowed and work. */
#include "libgrunning/clock/page.h"

#include "base/syscall.h"
#include "base/valgrind.h"
#include "libgrunning/seam.h"

#include <errno.h>
#include <linux/close_range.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Pages count as locked memory, which the program needs too. Attached workers are exempt. */
#define PAGES_MAX 512

enum page_support {
	UNTESTED,
	WORKS,
	FAILS,
};

static enum page_support support;
static bool is_forced; /* by GRUNNING_CPU_CLOCK=perf */
static long page_size;
static int mapped;

/* The background test has begun; it holds a page, so that others open quickly. */
static bool has_tester, has_open_event;

/* Returns the address, or below zero. TSan must see it, or it remembers what was there before. */
static ALWAYS_INLINE long map_page(void *address, int protection, int flags, long fd)
{
	if (!WITH_TSAN)
		return raw_syscall(SYS_mmap, (long)address, page_size, protection, flags, fd, 0);

	int saved = errno;
	void *page = mmap(address, page_size, protection, flags, (int)fd, 0);

	errno = saved;
	return (long)page;
}

/* It points into a page that the kernel wipes in a child, where that can be arranged. */
static unsigned forks, *forks_until_wiped = &forks;

static void watch_for_forks(void)
{
	long page = map_page(NULL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	if (page < 0)
		return;
	raw_syscall3(SYS_madvise, page, page_size, MADV_WIPEONFORK);
	forks_until_wiped = (unsigned *)page;
}

unsigned gr_page_fork_count(void)
{
	if (unlikely(!load(*forks_until_wiped)))
		compare_exchange(*forks_until_wiped, &(unsigned){ 0 }, add_fetch(forks, 1));
	return load(*forks_until_wiped);
}

int gr_page_init(void)
{
	const char *choice = getenv("GRUNNING_CPU_CLOCK");

	page_size = getpagesize();
	watch_for_forks();
	is_forced = choice && !strcmp(choice, "perf");
	if ((choice && !strcmp(choice, "threshold")) || uses_fake_clock())
		store(support, FAILS);
	else if (choice && *choice && !is_forced)
		return -EINVAL;
	return 0;
}

/* Asked before each perf_event_open(), for which many seccomp filters kill. */
static bool is_allowed(void)
{
	if (!gr_page_is_possible())
		return false;
	if (is_forced || !is_under_seccomp())
		return true;
	store(support, FAILS);
	return false;
}

bool gr_page_is_possible(void)
{
	return load(support) != FAILS;
}

/* An event that counts nothing needs no privilege, and its mapping keeps it open. */
static ALWAYS_INLINE struct perf_event_mmap_page *open_page(void)
{
	static struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	long fd = raw_syscall(SYS_perf_event_open, (long)&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC, 0);

	if (fd < 0)
		return NULL;

	long page = map_page(NULL, PROT_READ, MAP_SHARED, fd);

	if (WITH_TSAN) /* It saw this use, and would take the number's next owner for a race. */
		close((int)fd);
	else
		raw_syscall3(SYS_close, fd, 0, 0);
	return page < 0 ? NULL : (void *)page;
}

/* No interface promises that the word moves at each switch, so see it move. Returns the page. */
static ALWAYS_INLINE struct perf_event_mmap_page *test_page(void)
{
	struct perf_event_mmap_page *page = open_page();
	bool moved = false;

	for (int i = 0; page && i < 5 && !moved; i++) {
		uint32_t before = load(page->lock);

		raw_sleep(50 * MICROSECOND);
		moved = load(page->lock) != before;
	}
	store(support, moved ? WORKS : FAILS);
	return page;
}

bool gr_page_works(void)
{
	if (!is_allowed())
		return false;
	if (load(support) == UNTESTED) {
		struct perf_event_mmap_page *page = test_page();

		if (page)
			gr_page_unmap(page);
	}
	return load(support) == WORKS;
}

struct perf_event_mmap_page *gr_page_map(void)
{
	struct perf_event_mmap_page *page =
		gr_page_works() || injected(FAULT_IGNORED_FILTER) ? open_page() : NULL;

	if (page)
		add_fetch(mapped, 1);
	return page;
}

/*
 * It runs on its creator's thread pointer, so it must use nothing that is thread-local. It first
 * takes an empty table of descriptors: the program may count on which one it will be given next.
 */
__attribute__((no_stack_protector)) static int run_tester(UNUSED void *arg)
{
	raw_syscall3(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
	store_release(has_open_event, test_page() != NULL);
	return 0;
}

/* clone() under its other name, which sanitizers do not take for a fork. */
extern __typeof__(clone) __clone;

/*
 * The first perf event on a machine makes the kernel patch itself, which takes up to 15 ms. So a
 * thread of our own opens it, and exits. It is no pthread: the caller may be a signal handler, and
 * a program with one thread should not pay for malloc's locks from here on.
 */
static void start_tester(void)
{
	static char stack[16384] CACHE_ALIGNED;
	uint64_t all = ~UINT64_C(0), before = 0;
	int saved = errno;

	if (WITH_ASAN || WITH_TSAN || RUNNING_ON_VALGRIND) { /* They need to know each thread. */
		store_release(has_open_event, test_page() != NULL);
		return;
	}
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&before, sizeof(all), 0, 0);
	if (__clone(run_tester, stack + sizeof(stack),
		    CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
			    CLONE_SYSVSEM,
		    NULL) < 0)
		store(has_tester, false);
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof(before), 0, 0);
	errno = saved;
}

struct perf_event_mmap_page *gr_page_map_quickly(void)
{
	if (!is_allowed() || load(mapped) >= PAGES_MAX)
		return NULL;
	if (!exchange(has_tester, true))
		start_tester();
	return load_acquire(has_open_event) ? gr_page_map() : NULL;
}

/* After a failure it is not known what is at the address, so that is left alone. */
void *gr_page_close(struct perf_event_mmap_page *page)
{
	long blank = map_page(page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);

	add_fetch(mapped, -1);
	return blank < 0 ? NULL : page;
}

void gr_page_unmap(void *page)
{
	raw_syscall3(SYS_munmap, (long)page, page_size, 0);
}

void gr_page_after_fork(void)
{
	mapped = 0;
	has_tester = has_open_event = false;
}
