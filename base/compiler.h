/* Compiler annotations and small arithmetic. Like all of base/, it is shared with the runtime. */
#ifndef GRUNNING_BASE_COMPILER_H
#define GRUNNING_BASE_COMPILER_H

#include <stddef.h>
#include <stdint.h>

/*
 * A public function. It is never inlined, even with LTO: its caller may change kernel threads
 * between two calls, and the compiler would reuse the address of a thread-local variable.
 */
#define EXPORT __attribute__((visibility("default"), noinline))

#define HIDDEN __attribute__((visibility("hidden")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define UNUSED __attribute__((unused))

/* At a fixed offset from the thread pointer: one load, safe in a signal handler, legible to BPF. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define CACHE_LINE 64
#define CACHE_ALIGNED __attribute__((aligned(CACHE_LINE)))

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define assume(x) ((x) ? (void)0 : __builtin_unreachable())

/* Makes the compiler derive anew what it derived from a variable, and not hold it in a register. */
#define forget_derived(variable) __asm__("" : "+r"(variable))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#ifdef __has_feature
#define HAS_FEATURE(feature) __has_feature(feature)
#else
#define HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define WITH_ASAN 1
#else
#define WITH_ASAN 0
#endif

#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define WITH_TSAN 1
#else
#define WITH_TSAN 0
#endif

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/*
 * Up to 64, and the same for two words only if their highest bit is, or both are under 2. On x86 it
 * is LZCNT, which old processors take for BSR. BSR itself costs AMD's a sixth of a yield.
 */
static ALWAYS_INLINE size_t magnitude_code(uint64_t word)
{
#ifdef __x86_64__
	__asm__("lzcntq %0, %0" : "+r"(word) : : "cc");
	return word;
#else
	return __builtin_clzll(word | 1);
#endif
}

/* The highest bit of the words with that code; at most 0 for a word under 2. */
static inline int highest_bit_of(size_t code)
{
	return magnitude_code(1) ? 63 - (int)code : (int)code;
}

static inline int64_t min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

#endif
