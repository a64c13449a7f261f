/*
 * What the kernel tells of a process and its descendants, in order of time: mappings, forks and
 * execs. For a process that no agent can enter it can carry samples too, without green threads.
 */
#ifndef GRUNNING_SAMPLE_FEED_H
#define GRUNNING_SAMPLE_FEED_H

#include "probes/profiler/agent/sample.h"
#include "probes/profiler/sample/event.h"
#include "probes/stacks/symbolize/image.h"

struct feed_listener {
	void *arg;
	void (*mapped)(void *arg, int pid, const struct file_mapping *mapping);
	void (*forked)(void *arg, int parent, int child);
	void (*execed)(void *arg, int pid);
	void (*sampled)(void *arg, const struct sample *sample);
	void (*lost)(void *arg, uint64_t records);
};

struct feed_options {
	int pid;
	bool from_exec;		   /* start when the process next calls exec */
	const struct event *event; /* to take samples on; may be NULL */
	uint64_t period;
};

struct feed;

/* Pair with feed_close(). The errors of event_open(), and -ENOMEM. */
int feed_open(struct feed **out, const struct feed_options *options,
	      const struct feed_listener *listener);
void feed_close(struct feed *feed);

/* Becomes readable when there is news. */
int feed_fd(const struct feed *feed);

/* Tells the listener of everything up to this time, by CLOCK_MONOTONIC. */
void feed_advance(struct feed *feed, uint64_t until);

/* Makes the descriptor unreadable until there is more news. */
void feed_acknowledge(struct feed *feed);

#endif
