/*
 * A trace in memory: the events of any number of files, on one clock and in order.
 *
 * Reading has four steps. lines.c turns bytes into lines, layout.c finds what the columns mean,
 * records.c turns rows into events, and trace_merge() corrects the clocks and sorts.
 *
 * Times are integers of nanoseconds throughout: a double holds today's date only to 238 ns.
 */
#ifndef GRUNNING_TRACE_TRACE_H
#define GRUNNING_TRACE_TRACE_H

#include "base/must.h"
#include "base/problem.h"

#define TRACE_LINE_MAX 65536

/* No time is further from zero, so the difference of any two fits. It is in the year 2116. */
#define TRACE_TIME_MAX ((INT64_C(1) << 62) - 1)

struct trace_event {
	int64_t time;
	uint32_t name;
	uint32_t entity;
	uint32_t source;  /* the entity of the kernel thread that wrote it, or 0 */
	uint32_t message; /* 0 is empty */
};

/* What an event's name means. From ROLE_STATE on, it ends the entity's state and begins another. */
enum role {
	ROLE_EVENT,
	ROLE_DROPPED, /* the entity is a source, and lost records here */
	ROLE_STATE,   /* one of RADICAL's */
	ROLE_WAITING,
	ROLE_RUNNABLE,
	ROLE_RUNNING,
	ROLE_SYSCALL,
	ROLE_DEAD,
	ROLE_SCHEDULER,
	ROLE_IDLE,
	ROLE_DETACHED,
};

struct event_name {
	enum role role;
	bool classified;
};

enum entity_kind {
	ENTITY_OTHER,
	ENTITY_THREAD,
	ENTITY_WORKER,
	ENTITY_PTHREAD,
};

/* A uid. Entity 0 has the empty one. */
struct entity {
	enum entity_kind kind;
	uint32_t process; /* 0 for ENTITY_OTHER, whose uids mean the same everywhere */
	uint32_t type;
	uint32_t title; /* the message of its last `name` */
};

/* One partition of one of our traces. Process 0 stands for none. */
struct trace_process {
	int64_t end; /* open states last until here */
	uint32_t segment;
	uint32_t tag;	     /* in `tags`: its partition id, made unique */
	uint32_t program;    /* a message */
	uint16_t processors; /* the most that its runtime had; 0 if that did not say */
	bool ended;
	bool is_recorded; /* and not typed, so it would have said that it ended */
};

/* A run of events that were stamped by one clock. */
struct segment {
	const char *path;
	size_t first;	/* of its events; they last until the next segment's */
	bool ours;	/* its times count from its own start */
	bool synced;	/* `host` is known */
	uint32_t host;	/* in `hosts` */
	int64_t offset; /* to subtract from its times */
};

/* What the syncs of RADICAL's files say of one host's clock. */
struct host_clock {
	bool known;
	bool measured;
	int64_t time, offset; /* of the earliest sync, among the measured ones if there are any */
	int64_t least, most;  /* of their offsets */
};

/* All zeros but for `keep_messages`, then trace_init(). */
struct trace {
	bool keep_messages; /* otherwise only those that name something are kept */

	struct trace_event *events;
	size_t count, room;
	struct intern names, entities, types, messages, processes, tags, hosts;
	struct buffer segments;

	size_t files;
	uint64_t dropped;
	int64_t origin; /* after merging: the real time of the first event, which is then at 0 */
	int64_t span;	/* and the time of the last */

	struct buffer notes; /* what the user should know; each ends with a NUL */
	size_t note_count;   /* which includes those past TRACE_NOTES_MAX */
};

#define TRACE_NOTES_MAX 20

void trace_init(struct trace *trace);
void trace_free(struct trace *trace);

/* The entity that `uid` means inside `process`, or -errno. */
uint32_t trace_add_entity(struct trace *trace, uint32_t process, const char *uid, size_t size);
int trace_find_entity(const struct trace *trace, uint32_t process, const char *uid);

__attribute__((format(printf, 2, 3))) void trace_note(struct trace *trace, const char *format, ...);

static inline const char *text_at(const struct intern *table, uint32_t index)
{
	return intern_key(table, index);
}

static inline enum role role_of(const struct trace *trace, uint32_t name)
{
	return ((const struct event_name *)intern_value(&trace->names, name))->role;
}

static inline bool is_state(enum role role)
{
	return role >= ROLE_STATE;
}

static inline bool is_on_cpu(enum role role)
{
	return role == ROLE_RUNNING || role == ROLE_SYSCALL;
}

/* No record says that a worker leaves these for a thread, so see intervals_walk_workers() for their
 * time. */
static inline bool is_worker_state(enum role role)
{
	return role >= ROLE_SCHEDULER;
}

static inline struct entity *entity_at(const struct trace *trace, uint32_t index)
{
	return intern_value(&trace->entities, index);
}

static inline struct trace_process *process_at(const struct trace *trace, uint32_t index)
{
	return intern_value(&trace->processes, index);
}

static inline size_t segment_count(const struct trace *trace)
{
	return trace->segments.size / sizeof(struct segment);
}

static inline struct segment *segment_at(const struct trace *trace, size_t index)
{
	return (struct segment *)trace->segments.bytes + index;
}

/* Reads to the end and closes `fd`. `path` is for messages, and must outlive the trace. */
int trace_read(struct trace *trace, int fd, const char *path, struct problem *why);

/* Once, after the last file. */
int trace_merge(struct trace *trace, struct problem *why);

#endif
