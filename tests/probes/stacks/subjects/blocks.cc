/* Each site allocates 4 MiB by one way into the allocator. Those named freed_ give it back by
 * another. */
#include <cstdint>
#include <cstdlib>
#include <new>

#define WEAK __attribute__((weak))

extern "C" {
WEAK void *mallocx(size_t, int), *rallocx(void *, size_t, int) WEAK;
WEAK void sdallocx(void *, size_t, int);
WEAK void *tc_malloc(size_t);
WEAK void tc_free(void *);
}

static const size_t size = 4 << 20;
static const std::align_val_t wide{ 256 };
static void *volatile block;

#define SITE(name, call)                                 \
	extern "C" __attribute__((noinline)) void name() \
	{                                                \
		block = call;                            \
	}

SITE(kept_new, operator new(size))
SITE(kept_array, operator new[](size, std::nothrow))
SITE(kept_aligned, operator new(size, wide))
SITE(kept_reallocarray, reallocarray(nullptr, size / 8, 8))
SITE(kept_mallocx, mallocx ? mallocx(size, 0) : malloc(size))
SITE(kept_rallocx, rallocx ? rallocx(block, size, 0) : realloc(block, size))
SITE(kept_tc_malloc, tc_malloc ? tc_malloc(size) : malloc(size))
SITE(freed_new, operator new(size))
SITE(freed_aligned, operator new[](size, wide))
SITE(freed_malloc, malloc(size / 2))

int main()
{
	static void *volatile freed[4];

	kept_new(), kept_array(), kept_aligned(), kept_reallocarray(), kept_mallocx(),
		kept_tc_malloc();
	freed_new(), freed[0] = block;
	freed_aligned(), freed[1] = block;
	freed_malloc(), freed[2] = block;
	freed_malloc(), freed[3] = block;
	freed_malloc(), kept_rallocx();
	operator delete(freed[0], size);
	operator delete[](freed[1], wide);
	sdallocx ? sdallocx(freed[2], size / 2, 0) : free(freed[2]);
	tc_free ? tc_free(freed[3]) : free(freed[3]);
	try {
		block = operator new(PTRDIFF_MAX);
	} catch (const std::bad_alloc &) {
		return 0;
	}
	return 1;
}
