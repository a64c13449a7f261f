/* System calls that touch nothing of libc's: no errno, no cancellation, no interposed function. */
#ifndef GRUNNING_BASE_SYSCALL_H
#define GRUNNING_BASE_SYSCALL_H

#include "base/compiler.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

/* Returns the result, or -errno. */
static ALWAYS_INLINE long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#else
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
#endif
}

static ALWAYS_INLINE long raw_syscall3(long number, long a, long b, long c)
{
	return raw_syscall(number, a, b, c, 0, 0, 0);
}

/* For less than a second. A signal cuts it short. */
static ALWAYS_INLINE void raw_sleep(long nanos)
{
	raw_syscall3(SYS_nanosleep, (long)&(struct timespec){ .tv_nsec = nanos }, 0, 0);
}

/* A seccomp filter may answer a system call with death, and may be installed at any time. */
static inline bool is_under_seccomp(void)
{
	return raw_syscall3(SYS_prctl, PR_GET_SECCOMP, 0, 0) > 0;
}

/* The start of a file in /proc or /sys, as a string. False if there is none. */
static inline bool raw_read_file(const char *path, char *text, size_t size)
{
	long fd = raw_syscall3(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	__builtin_memset(text, 0, size);

	long length = raw_syscall3(SYS_read, fd, (long)text, (long)size - 1);

	raw_syscall3(SYS_close, fd, 0, 0);
	return length > 0;
}

#endif
