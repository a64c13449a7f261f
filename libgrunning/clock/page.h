/*
 * The perf page: one page of a perf event that counts nothing, in which the kernel changes a word
 * each time it switches the thread in. All calls are async-signal-safe.
 */
#ifndef GRUNNING_PAGE_H
#define GRUNNING_PAGE_H

#include <linux/perf_event.h>
#include <stdbool.h>

/* Reads GRUNNING_CPU_CLOCK. -EINVAL for an unknown value. */
int gr_page_init(void);

/* False once it is known that no page is to be had. */
bool gr_page_is_possible(void);

/* Whether pages are allowed and track switches. The first call can take 15 ms. */
bool gr_page_works(void);

/* A page for the calling thread, or NULL. It can take as long. Pair with gr_page_close(). */
struct perf_event_mmap_page *gr_page_map(void);

/* The same in 30 us. It returns NULL until a test in the background has ended. */
struct perf_event_mmap_page *gr_page_map_quickly(void);

/* Ends the event. Returns a page of zeros at the same address, for gr_page_unmap(), or NULL. */
void *gr_page_close(struct perf_event_mmap_page *page);
void gr_page_unmap(void *page);

/* A number that changes in the child of any fork, even one that ran no handlers. */
unsigned gr_page_fork_count(void);

/* In the child of a fork, which inherits no page. */
void gr_page_after_fork(void);

#endif
