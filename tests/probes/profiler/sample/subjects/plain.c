/* A program that knows nothing of grunning, and does the things that trip a profiler up. */
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static ALWAYS_INLINE void inlined_part(void)
{
	burn(length);
}

static NOINLINE void hot(void)
{
	inlined_part();
	STAY_DISTINCT();
}

static NOINLINE void warm(void)
{
	hot();
	STAY_DISTINCT();
}

static void crash(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	warm();
	raise(SIGSEGV);
}

static void leave(void)
{
	warm();
	_exit(7);
}

static NOINLINE void in_child(void)
{
	burn(length);
	STAY_DISTINCT();
}

static void split(void)
{
	if (!fork()) {
		in_child();
		_exit(0);
	}
	warm();
	wait(NULL);
}

static void *helper(UNUSED void *arg)
{
	pthread_setname_np(pthread_self(), "helper");
	warm();
	return NULL;
}

static void threads(void)
{
	int count = (int)strtol(arguments[0], NULL, 10);
	pthread_t thread;

	length /= count;
	for (int i = 0; i < count; i++)
		MUST(!pthread_create(&thread, NULL, helper, NULL) && !pthread_join(thread, NULL));
}

static volatile sig_atomic_t caught;

static void count_signal(UNUSED int number)
{
	caught++;
}

/* What a daemon does as it starts. */
static void daemonize(void)
{
	sigset_t all;

	closefrom(3);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	warm();
}

static void own_signals(void)
{
	signal(SIGPROF, count_signal);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	warm();
	raise(SIGPROF);
	raise(SIGTRAP);
	exit(caught);
}

static void sleep_beside(void)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, helper, NULL));
	while (pthread_tryjoin_np(thread, NULL)) {
		spin(200000);
		MUST(poll(NULL, 0, 1) == 0);
	}
}

static void on_alarm(UNUSED int number)
{
	hot();
	STAY_DISTINCT();
}

static void in_handler(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	raise(SIGALRM);
	STAY_DISTINCT();
}

/* Each library is unloaded before the next, which then takes its addresses. */
static void load_libraries(void)
{
#ifndef NO_DLOPEN
	for (char **word = arguments; *word; word += 2) {
		void *library = dlopen(word[0], RTLD_NOW);
		void (*entry)(int64_t);

		MUST(library && (entry = dlsym(library, word[1])));
		entry(length);
		dlclose(library);
	}
#endif
}

static void replace(void)
{
	MUST(!rename(arguments[0], arguments[1]));
	puts("replaced");
	fflush(stdout);
	warm();
}

static NOINLINE void touch_pages(void)
{
	size_t page = getpagesize(), size = 5000 * page;
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
}

static void in_kernel(void)
{
	static char block[1 << 20];
	int zeros = open("/dev/zero", O_RDONLY);

	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < length)
		for (int i = 0; i < 256; i++) /* between reads of the clock; see burn() */
			MUST(read(zeros, block, sizeof(block)) > 0);
}

static void endless(void)
{
	puts("running");
	fflush(stdout);
	warm();
	puts("warm");
	fflush(stdout);
	length = 60 * SECOND;
	warm();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "burn", warm },
		{ "crash", crash },
		{ "_exit", leave },
		{ "fork", split },
		{ "threads", threads },
		{ "daemon", daemonize },
		{ "own-signals", own_signals },
		{ "sleep", sleep_beside },
		{ "handler", in_handler },
		{ "dlopen", load_libraries },
		{ "replace", replace },
		{ "faults", touch_pages },
		{ "kernel", in_kernel },
		{ "endless", endless },
		{ 0 },
	};

	choose(scenes, argc, argv)->play();
	return 0;
}
