/* Guards, sizes, running out, and giving pages back. */
#include "tests/runtime/harness.h"

#include "libgrunning/seam.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static grt_waitgroup gate;

/* Touches one byte in 32 KiB, and so would jump a guard of one page. */
static NOINLINE __attribute__((no_sanitize_address)) int descend(int frames)
{
	volatile char frame[32 << 10];

	__asm__ volatile("" : : "r"(frame)); /* or clang keeps that byte alone */
	frame[0] = (char)frames;
	return frames ? descend(frames - 1) + frame[0] : 0;
}

static void descend_by(void *frames)
{
	descend((int)(uintptr_t)frames);
}

static void overflow(UNUSED void *unused)
{
	grunning_account *tenant, *query;

	grunning_account_create(&tenant, NULL, "tenant-a");
	grunning_account_create(&query, tenant, "q17");
	join(spawn_as("deep", query, descend_by, (void *)1000));
}

TEST(stacks, an_overflow_names_its_thread_and_account_with_either_guard)
{
	if (under_valgrind() || WITH_TSAN)
		skip("the tool handles the fault itself");
	for (int i = 0; i < 2; i++) {
		contains(dying_words(overflow),
			 "stack overflow in thread \"deep\" of account \"tenant-a/q17\"");
		gr_seam.fault = FAULT_NO_GUARD_ADVICE;
	}
}

static void write_to_null(void *null)
{
	*(volatile int *)null = 1;
}

static void on_fault(UNUSED int number)
{
	_exit(42);
}

static void crash(void)
{
	grt_run(write_to_null, NULL, NULL);
}

TEST(stacks, other_faults_reach_the_program_or_kill_it)
{
	char output[4096];

	need_bare_machine("the tool reports the fault itself");
	signal(SIGSEGV, SIG_DFL);
	equal(WTERMSIG(run_child(crash, output, sizeof(output))), SIGSEGV);
	signal(SIGSEGV, on_fault);
	equal(WEXITSTATUS(run_child(crash, output, sizeof(output))), 42);
}

GREEN_TEST(stacks, a_thread_gets_the_size_that_it_asks_for, .workers = 1)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts), .stack_size = 3 << 20 };
	grt_thread *thread;

	equal(grt_spawn(&thread, descend_by, (void *)80, &opts), 0);
	join(thread);
	opts.stack_size = (size_t)2 << 30;
	equal(grt_spawn(&thread, do_nothing, NULL, &opts), -EINVAL);
}

static bool is_readable(const char *address)
{
	return !(syscall(SYS_faccessat, AT_FDCWD, address, F_OK) && errno == EFAULT);
}

static void check_guard_and_wait(UNUSED void *unused)
{
	const char *frame = __builtin_frame_address(0);

	check(is_readable(frame - 8192) && !is_readable(frame - (256 << 10) - 8192));
	grt_waitgroup_wait(&gate, GRT_FOREVER);
}

/* Returns how many it could spawn. */
static int spawn_until_refused(int most)
{
	int count = 0, error = 0;

	grt_waitgroup_add(&gate, 1);
	while (count < most && !(error = grt_spawn(NULL, check_guard_and_wait, NULL, NULL)))
		count++;
	if (error)
		equal(error, -ENOMEM);
	grt_waitgroup_add(&gate, -1);
	while (stats_now().threads > 1)
		grt_sleep(MILLISECOND);
	join(spawn(do_nothing, NULL));
	return count;
}

static void spawn_40000(UNUSED void *unused)
{
	check(!strcmp(stats_now().guards, "mprotect"));
	within(spawn_until_refused(40000), 10000, 40000);
}

TEST(stacks, with_mprotect_alone_each_is_guarded_or_refused)
{
	need_bare_machine("the tool needs mappings of its own");
	gr_seam.fault = FAULT_NO_GUARD_ADVICE;
	equal(grt_run(spawn_40000, NULL, NULL), 0);
}

static void spawn_in_a_small_address_space(UNUSED void *unused)
{
	struct rlimit before;
	long pages;
	char text[64] = { 0 };
	int fd = open("/proc/self/statm", O_RDONLY);

	check(read(fd, text, sizeof(text) - 1) > 0 && !close(fd) && !getrlimit(RLIMIT_AS, &before));
	pages = strtol(text, NULL, 10);
	setrlimit(RLIMIT_AS,
		  &(struct rlimit){ pages * getpagesize() + (512 << 20), before.rlim_max });
	within(spawn_until_refused(100000), 1, 5000);
	setrlimit(RLIMIT_AS, &before);
}

TEST(stacks, running_out_of_memory_is_an_error_that_passes)
{
	need_bare_machine("the tool needs address space of its own");
	equal(grt_run(spawn_in_a_small_address_space, NULL, NULL), 0);
}

static char *dirtied;

static void dirty_the_stack(UNUSED void *unused)
{
	descend(4);
	dirtied = (char *)((uintptr_t)__builtin_frame_address(0) & -(uintptr_t)getpagesize());
}

static bool is_resident(char *page)
{
	unsigned char resident;

	equal(mincore(page, 1, &resident), 0);
	return resident & 1;
}

GREEN_TEST(stacks, one_is_reused_at_once_and_loses_its_pages_when_idle, .workers = 1,
	   .max_kernel_threads = 1)
{
	char *first;

	do {
		join(spawn(dirty_the_stack, NULL));
		first = dirtied;
		join(spawn(dirty_the_stack, NULL));
	} while (dirtied != first); /* A housekeeping sweep may have come in between. */
	while (is_resident(first))
		grt_sleep(50 * MILLISECOND);
}

static NOINLINE void jump_from_below(jmp_buf target, int depth)
{
	volatile char frame[100];

	frame[0] = 0;
	grt_yield();
	if (depth)
		jump_from_below(target, depth - 1);
	if (!frame[0])
		longjmp(target, 1);
}

static void jump_about(UNUSED void *unused)
{
	jmp_buf target;

	if (!setjmp(target)) {
		jump_from_below(target, 5);
		check(!"the jump was made");
	}
	equal(descend(2), 3);
}

static void run_jumpers(UNUSED void *unused)
{
	run_many(4, jump_about);
}

static void jump_in_threads(void)
{
	equal(grt_run(run_jumpers, NULL, NULL), 0);
}

TEST(stacks, longjmp_draws_no_warning)
{
	char output[8192];

	equal(run_child(jump_in_threads, output, sizeof(output)), 0);
	check(!*output);
}

static NOINLINE void planted_overflow(volatile char *buffer, size_t size)
{
	buffer[size] = 1;
}

static void caller_of_the_overflow(void *size)
{
	volatile char buffer[16];

	grt_sleep(MILLISECOND);
	planted_overflow(buffer, (uintptr_t)size);
}

static void overflow_a_buffer(void)
{
	grt_run(caller_of_the_overflow, (void *)16, NULL);
}

TEST(stacks, asan_reports_a_planted_overflow_with_its_callers)
{
	static char output[65536];

	if (!WITH_ASAN)
		skip("this build has no ASan");
	check(run_child(overflow_a_buffer, output, sizeof(output)));
	contains(output, "stack-buffer-overflow");
	contains(output, "caller_of_the_overflow");
	contains(output, "rt_thread_main");
}
