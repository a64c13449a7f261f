/* Programs that allocate, and know nothing of grunning. */
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Compilers assume that malloc() and free() leave it alone. */
#define ERRNO (*(volatile int *)&errno)

static void *volatile sink;

#ifdef OWN_MALLOC
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	return __libc_malloc(size);
}
#endif

/* A named call site. The pause keeps the rate low enough for every allocation to be taken. */
#define SITE(name, expression)          \
	static NOINLINE void name(void) \
	{                               \
		usleep(1000);           \
		sink = (expression);    \
		MUST(sink);             \
		STAY_DISTINCT();        \
	}

static ALWAYS_INLINE void *aligned_to(uintptr_t alignment, void *block)
{
	void *volatile opaque = block;

	return (uintptr_t)opaque % alignment ? NULL : block;
}

static ALWAYS_INLINE void *posix_block(size_t size)
{
	void *block;

	return posix_memalign(&block, 256, size) ? NULL : block;
}

static char *volatile words = "eleven char";

SITE(by_malloc, malloc(101))
SITE(by_calloc, calloc(2, 51))
SITE(by_realloc, realloc(sink, 103000))
SITE(by_reallocarray, reallocarray(sink, 2, 52))
SITE(by_memalign, aligned_to(128, memalign(128, 105)))
SITE(by_posix_memalign, aligned_to(256, posix_block(106)))
SITE(by_aligned_alloc, aligned_to(512, aligned_alloc(512, 1024)))
SITE(by_valloc, aligned_to(4096, valloc(108)))
SITE(by_pvalloc, aligned_to(4096, pvalloc(109)))
SITE(by_strdup, strdup(words))
SITE(short_lived, malloc(777))
SITE(in_child, malloc(555))

static NOINLINE void in_vain(void)
{
	volatile size_t too_much = SIZE_MAX / 2 + 2;
	void *block;

	ERRNO = 0;
	MUST(!(sink = malloc(too_much)) && ERRNO == ENOMEM);
	MUST(!(sink = calloc(too_much, 2)));
	MUST(posix_memalign(&block, 3, 100) == EINVAL);
	free(sink);
	free(sink = malloc(0)); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
}

/* Of the blocks that calloc() and realloc() make, each is freed by the next call. */
static void family(void)
{
	by_malloc();
	by_calloc();
	by_realloc();
	by_reallocarray();
	by_memalign();
	by_posix_memalign();
	by_aligned_alloc();
	by_valloc();
	by_pvalloc();
	by_strdup();
	ERRNO = EDOM;
	short_lived();
	free(sink);
	MUST(ERRNO == EDOM);
	in_vain();
}

static NOINLINE void *make_kept(void)
{
	void *block = malloc(48);

	STAY_DISTINCT();
	return block;
}

static NOINLINE void *make_dropped(void)
{
	void *block = malloc(144);

	STAY_DISTINCT();
	return block;
}

static NOINLINE void make_huge(void)
{
	sink = malloc(300 << 20);
	STAY_DISTINCT();
}

#define ROUNDS 300
#define PER_ROUND 1000

/* Each block that is dropped is freed by whichever thread comes next. */
static void *churn(void *name)
{
	static void *handed;

	pthread_setname_np(pthread_self(), name);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < PER_ROUND; i++) {
			sink = make_kept();
			free(__atomic_exchange_n(&handed, make_dropped(), __ATOMIC_ACQ_REL));
		}
		usleep(1000);
	}
	free(__atomic_exchange_n(&handed, NULL, __ATOMIC_ACQ_REL));
	return NULL;
}

static void threads(void)
{
	pthread_t other;

	MUST(pthread_create(&other, NULL, churn, "other") == 0);
	churn("first");
	make_huge();
	pthread_join(other, NULL);
}

static void *allocate_for_ever(UNUSED void *arg)
{
	for (;;) {
		free(make_dropped());
		usleep(50);
	}
	return NULL;
}

static void *inherited;

static void free_inherited(void)
{
	free(inherited);
}

/* Before every constructor, so that this handler runs in a child before the preload's does. */
static void before_everything(void)
{
	free(realloc(make_kept(), 1000));
	pthread_atfork(NULL, NULL, free_inherited);
}

__attribute__((section(".preinit_array"), used)) static void (*early)(void) = before_everything;

static void forks(void)
{
	pthread_t other;
	int status;

	by_malloc();
	inherited = sink;
	MUST(pthread_create(&other, NULL, allocate_for_ever, NULL) == 0);
	for (int i = 0; i < 20; i++) {
		if (fork() == 0) {
			in_child();
			_exit(0);
		}
		MUST(wait(&status) > 0 && status == 0);
	}
}

static void crash(void)
{
	by_malloc();
	raise(SIGKILL);
}

/* A spike, a lull in which the governor should relax, and then a few small allocations. */
static void lull(void)
{
	for (int i = 0; i < 2000000; i++)
		free(make_dropped());
	for (int i = 0; i < 45; i++) {
		usleep(100000);
		free(make_dropped());
	}
	for (int i = 0; i < 10; i++)
		by_malloc();
}

/* Holds 100 MB for the scene's length, and then nothing for as long. */
static void phases(void)
{
	void *volatile blocks[10];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = malloc(10000000);
	usleep(length / MICROSECOND);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		free(blocks[i]);
	usleep(length / MICROSECOND);
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "family", family }, { "threads", threads }, { "forks", forks },
		{ "crash", crash },   { "lull", lull },	      { "phases", phases },
		{ NULL, NULL },
	};

	choose(scenes, argc, argv)->play();
	return 0;
}
