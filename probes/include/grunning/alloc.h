/*
 * Hooks that put a program's own allocators into the allocation and heap profiles. Link with
 * `pkg-config --libs grunning-alloc`. That library also stands in front of malloc(), so a program
 * that links it needs no preload for those profiles.
 *
 * Both calls may come from any thread, whether or not a profiler runs, but not from a signal
 * handler. They cannot fail, never switch green threads, never allocate, and keep errno.
 */
#ifndef GRUNNING_ALLOC_H
#define GRUNNING_ALLOC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Reports `size` bytes, which are live until grunning_freed(owner). `owner` is never read. A pool
 * gives the object's address; an arena gives that of the chunk from which the object was cut.
 */
void grunning_allocated(void *owner, size_t size);

/* Ends all that was reported with this owner, in constant time. There need not be any. */
void grunning_freed(void *owner);

#ifdef __cplusplus
}
#endif

#endif
