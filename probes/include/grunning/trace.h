/*
 * Event traces: every transition of every green thread, and the program's own events, on one
 * timeline. GRUNNING_TRACE=FILE starts a trace without any of these calls.
 *
 * Calls return 0 or -errno. None switches green threads. A trace runs a pthread of its own, with
 * all signals blocked.
 */
#ifndef GRUNNING_TRACE_H
#define GRUNNING_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The program's own events.
 */

typedef struct grunning_event grunning_event;

#define GRUNNING_EVENT_NAME_MAX 63 /* bytes, as are the next two */
#define GRUNNING_EVENT_UID_MAX 127
#define GRUNNING_EVENT_MESSAGE_MAX 1024

/*
 * Names a kind of event, for the life of the process. Defining it again gives the same handle. Both
 * words start with a letter, and go on with letters, digits and _ . : -
 * -EINVAL, -ENAMETOOLONG, -EEXIST (the name is reserved, or belongs to another component),
 * -ENOSPC (past 4,000 kinds).
 */
int grunning_event_define(grunning_event **out, const char *component, const char *name);

/*
 * Records the event if a trace wants it. `uid` says what it happened to, such as "query.17"; NULL
 * is the calling thread. `message` may be NULL. Both are copied, and may hold any text. Never
 * blocks, and is safe in a signal handler.
 * -E2BIG (recorded, with its text cut to the limit), -ENOBUFS (dropped, and counted).
 */
int grunning_event_emit(const grunning_event *event, const char *uid, const char *message);

/* For an event whose text is dear to make. */
bool grunning_event_enabled(const grunning_event *event);

/*
 * Starting and stopping. One trace runs at a time. These calls block the calling kernel thread.
 */

/* Zero is the default of each field. */
struct grunning_trace_opts {
	size_t size;
	const char *events;    /* as for grunning_trace_select(); all */
	const char *partition; /* names this process in the trace, in at most 63 bytes; its pid */
	size_t buffer_size;    /* for each kernel thread, 4 KiB to 1 GiB; 4 MiB */
};

struct grunning_trace_result {
	size_t size;
	uint64_t events;  /* written */
	uint64_t dropped; /* not written, for lack of room or after an error */
};

/*
 * `destination` is a path, or a collector's address: tcp://HOST:PORT or ipc://PATH. `opts` may be
 * NULL. The trace ends at exit(), if not before. The child of a fork is not traced, and may start
 * a trace of its own.
 * -EBUSY, -EINVAL, -ENOMEM, -EAGAIN, -ELIBACC (ZeroMQ cannot be loaded), and the errors of open().
 */
int grunning_trace_start(const char *destination, const struct grunning_trace_opts *opts);

/*
 * Changes which events the running trace records. `list` has components, names or
 * COMPONENT/NAME, with commas between. Each may hold * and ?, and one that starts with - is left
 * out. The last that matches decides: "thread,-wait:*,sql/parse_*". -EINVAL, -ESRCH (no trace).
 */
int grunning_trace_select(const char *list);

/*
 * Writes what is left, and ends the trace even on an error. `result` may be NULL. -ESRCH (no
 * trace), -ETIMEDOUT (the reader is absent, or took nothing for 2 s), and the errors of write().
 */
int grunning_trace_stop(struct grunning_trace_result *result);

/* In words, why the last of those three calls to fail did so. Valid until the next of them. */
const char *grunning_trace_message(void);

#ifdef __cplusplus
}
#endif

#endif
