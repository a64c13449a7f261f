/* The listing of all threads. */
#ifndef GRT_DUMP_H
#define GRT_DUMP_H

#include <stddef.h>

/* grt_dump(), of at most `limit` threads. */
int rt_dump(int fd, size_t limit);

#endif
