/*
 * Green threads on a few kernel threads, with every transition counted in <grunning/grunning.h>.
 *
 * Calls return 0 or -errno, and times are nanoseconds. A struct that starts with `size` may grow:
 * zero it and set `size` to its sizeof. Plain pthreads may make any call that does not say "green
 * threads only"; where a green thread would wait, the pthread does.
 *
 * Only calls marked "May switch" can move the caller to another kernel thread. Across those, hold
 * no pthread lock and no address of a thread-local variable, unless pinned.
 *
 * A deadline is a time on grt_now()'s clock. A call that takes one returns -ETIMEDOUT when it has
 * passed, and -ECANCELED if grt_cancelled(), but only if it would otherwise have to wait.
 */
#ifndef GRUNNING_RT_H
#define GRUNNING_RT_H

#include <errno.h>
#include <grunning/grunning.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A green thread keeps its errno through a switch. Compilers take errno's address for a constant,
 * which it is not after a migration, so files that include this header look it up each time.
 */
int *grt_errno_location(void);
#undef errno
#define errno (*grt_errno_location())

#define GRT_NO_WAIT ((int64_t)0)
#define GRT_FOREVER INT64_MAX

/* CLOCK_MONOTONIC. */
int64_t grt_now(void);

/*
 * The runtime.
 */

enum {
	/* Never take a processor from a thread that computes. It must reach a checkpoint. */
	GRT_COOPERATIVE = 1 << 0,
	/* No plain pthread will wake a green thread, so report a deadlock even if some exist. */
	GRT_NO_FOREIGN_WAKERS = 1 << 1,
};

/* Zero means the default. */
struct grt_opts {
	size_t size;
	unsigned workers;	     /* GRUNNING_WORKERS, or the CPUs we may use; at most 1,024 */
	unsigned max_kernel_threads; /* 1,024 more than `workers` */
	size_t stack_size;	     /* 256 KiB; rounded up to a power of two, 16 KiB to 1 GiB */
	int64_t quantum_ns;	     /* 10 ms */
	unsigned flags;
	int signal; /* stops threads for preemption and scans; SIGURG */

	/*
	 * Called on a plain pthread, once for each time that a thread has run for `stall_ns`
	 * without yielding or waiting. Forced preemption does not count as yielding.
	 */
	void (*on_stall)(const struct grunning_snapshot *thread, int64_t ran_ns, void *arg);
	void *stall_arg;
	int64_t stall_ns; /* 100 ms */
};

/*
 * Runs main_fn(arg) as a green thread, and returns when all threads, detached ones too, have ended.
 * Meanwhile the runtime handles `signal` and SIGSEGV, and passes on those that are not its own. If
 * all threads are blocked for ever, it lists them and aborts. `opts` may be NULL.
 * -EBUSY (one runs already), -EINVAL (options or GRUNNING_* variables), -ENOMEM, -EAGAIN,
 * -ELIBBAD (libgrunning is of another release).
 */
int grt_run(void (*main_fn)(void *), void *arg, const struct grt_opts *opts);

struct grt_stats {
	size_t size;
	unsigned workers;
	unsigned kernel_threads; /* that can run green threads */
	const char *guards;	 /* how stacks are guarded: "madvise" or "mprotect" */
	bool can_park;		 /* whether the kernel allows forced preemption, without EINTR */
	uint64_t threads;	 /* spawned and not yet ended */
	uint64_t steals;	 /* threads that an idle processor took from a busy one */
	uint64_t retakes;	 /* processors taken from threads that ignored the quantum */
	uint64_t handoffs;	 /* processors taken from threads blocked in the kernel */
	uint64_t loans;		 /* processors borrowed for a thread that has woken */
	uint64_t parks;		 /* forced preemptions */
	uint64_t stops;		 /* running threads stopped for a scan */
	uint64_t cap_hits;	 /* times that our cap, or the system's, kept a thread waiting */
};

/* -ESRCH if no runtime runs. */
int grt_stats_read(struct grt_stats *out);

/*
 * Threads. A handle is valid until it is joined or detached.
 */

typedef struct grt_thread grt_thread;

struct grt_spawn_opts {
	size_t size;
	const char *name;
	grunning_account *account; /* NULL: the caller's */
	size_t stack_size;
};

/*
 * With `out` NULL the thread is detached. `opts` may be NULL.
 * -ENOMEM, -EINVAL, -ENAMETOOLONG, -ESRCH (no runtime runs).
 */
int grt_spawn(grt_thread **out, void (*fn)(void *), void *arg, const struct grt_spawn_opts *opts);

/*
 * Waits for the thread to end, and ends the handle. Not cancellable. May switch.
 * -EDEADLK (the caller), -EINVAL (detached, or being joined).
 */
int grt_join(grt_thread *thread);

/*
 * Waits for the thread to end, and keeps the handle, so that its ledger can be read. May switch.
 * Errors as for grt_join().
 */
int grt_wait(grt_thread *thread, int64_t deadline);

/* Ends the handle; the thread runs on. -EINVAL (detached, or being joined). */
int grt_detach(grt_thread *thread);

/* NULL on a plain pthread. */
grt_thread *grt_self(void);

/* Green threads only, else -EPERM. -ENAMETOOLONG past GRUNNING_TASK_NAME_MAX. */
int grt_set_name(const char *name);

/* Its running time so far. */
int64_t grt_thread_time(const grt_thread *thread);

/* Its ledger, for grunning_task_snapshot() and the like. Valid as long as the handle. */
grunning_task *grt_thread_task(const grt_thread *thread);

/* Lets other threads run. May switch. */
void grt_yield(void);

/* Yields if the caller's quantum is spent; otherwise costs a few instructions. May switch. */
void grt_checkpoint(void);

/* May switch. -ECANCELED. */
int grt_sleep(int64_t nanos);

/* Makes the thread's present wait and all later ones return -ECANCELED. */
int grt_cancel(grt_thread *thread);

/* True after grt_cancel(), and inside a stopped account: see grunning_account_stop_reason(). */
bool grt_cancelled(void);

/*
 * grunning_account_enter(), and then waits until the account is within its rates and has its turn.
 * Having waited here, the caller does not wait for that account again after it leaves. A plain
 * pthread waits only for the rates. Not cancellable. May switch.
 */
grunning_account *grt_enter(grunning_account *account);

/* Background work, in grants of the caller's CPU time. Each question costs one clock read. */
typedef struct {
	uint64_t opaque[4];
} grt_pacer;

/* Begins the first grant. A pacer is for the thread that began it. -EINVAL. */
int grt_pacer_init(grt_pacer *pacer, int64_t grant_ns);

/* For a caller that has to release something before grt_pace(). Never switches. */
bool grt_pacer_spent(const grt_pacer *pacer);

/* Once the grant is spent: yields, begins the next, returns true. Else a checkpoint. May switch. */
bool grt_pace(grt_pacer *pacer);

/*
 * Between pin and unpin, the caller has its kernel thread to itself: it stays there, and no other
 * green thread runs there. A no-switch section pins, and also turns yields and checkpoints off.
 * Both nest. Green threads only, else -EPERM; -EINVAL for an end with no beginning.
 */
int grt_pin(void);
int grt_unpin(void);
int grt_noswitch_begin(void);
int grt_noswitch_end(void);

/*
 * Announce a call that may block in the kernel, and make no other grt_ call in between. Its wall
 * time counts as SYSCALL, its CPU time is charged, and other threads get the processor sooner
 * than if it were not announced. The end keeps errno, and may switch.
 */
void grt_blocking_begin(void);
void grt_blocking_end(void);

/*
 * Per-thread storage. Keys last as long as the process; -EAGAIN past GRT_KEYS_MAX. When a thread
 * ends, it calls `destructor` on each value that is not NULL.
 */

#define GRT_KEYS_MAX 128

int grt_key_create(unsigned *key, void (*destructor)(void *value));
int grt_key_set(unsigned key, void *value); /* -EPERM, -EINVAL, -ENOMEM */
void *grt_key_get(unsigned key);

/*
 * Mutexes, conditions and wait groups. All zeros is ready for use, and none needs destroying. Free
 * one when no call on it is in progress. -EINVAL for NULL.
 */

typedef struct {
	uint64_t opaque[5];
} grt_mutex;

typedef struct {
	uint64_t opaque[4];
} grt_cond;

typedef struct {
	uint64_t opaque[5];
} grt_waitgroup;

/* Not cancellable. May switch. -EDEADLK if the caller holds it. */
int grt_mutex_lock(grt_mutex *mutex);
int grt_mutex_lock_until(grt_mutex *mutex, int64_t deadline);

/* -EPERM unless the caller holds it. */
int grt_mutex_unlock(grt_mutex *mutex);

/* Returns with the mutex held, even on a timeout. May switch. -EPERM unless the caller holds it. */
int grt_cond_wait(grt_cond *cond, grt_mutex *mutex, int64_t deadline);
void grt_cond_signal(grt_cond *cond);
void grt_cond_broadcast(grt_cond *cond);

/* -ERANGE if the count would go below zero or overflow. */
int grt_waitgroup_add(grt_waitgroup *group, int64_t delta);

/* Waits for the count to reach zero. May switch. */
int grt_waitgroup_wait(grt_waitgroup *group, int64_t deadline);

/*
 * Read-write locks and semaphores. Waiters are served in the order in which they came, so readers
 * cannot starve a writer, nor small requests a large one. All zeros is ready for use, and neither
 * needs destroying. Free one when no call on it is in progress. -EINVAL for NULL.
 */

typedef struct {
	uint64_t opaque[12];
} grt_rwlock;

typedef struct {
	uint64_t opaque[5];
} grt_sem;

/*
 * May switch. A holder must not lock it again, even to read: a writer may have come in between.
 * -EDEADLK if the caller would wait, and is its writer or one of its first six readers.
 */
int grt_rwlock_read(grt_rwlock *lock, int64_t deadline);
int grt_rwlock_write(grt_rwlock *lock, int64_t deadline);

/* By the thread that locked it. -EPERM otherwise, though among many readers that can go unseen. */
int grt_rwlock_unlock(grt_rwlock *lock);

/* Takes `count` permits, all at once or none. May switch. -EINVAL if it is negative. */
int grt_sem_acquire(grt_sem *sem, int64_t count, int64_t deadline);

/* Adds permits; a semaphore starts with none. Any thread may. -EINVAL, -ERANGE (overflow). */
int grt_sem_release(grt_sem *sem, int64_t count);

/*
 * Channels of items of one size. With capacity 0, a send waits for its receiver.
 */

typedef struct grt_chan grt_chan;

/* Pair with grt_chan_destroy(), once no call on it is in progress. -ENOMEM. */
int grt_chan_create(grt_chan **out, size_t item_size, size_t capacity);
void grt_chan_destroy(grt_chan *chan);

/* May switch. -EPIPE once it is closed. */
int grt_chan_send(grt_chan *chan, const void *item, int64_t deadline);

/* `item` may be NULL, to drop it. May switch. -EPIPE once it is closed and empty. */
int grt_chan_recv(grt_chan *chan, void *item, int64_t deadline);

/* Wakes all who wait. -EPIPE if it is closed already. */
int grt_chan_close(grt_chan *chan);

#define GRT_SELECT_MAX 64

struct grt_select_case {
	grt_chan *chan; /* NULL is never ready */
	void *item;
	bool send;
};

/*
 * Carries out one case, picked at random among those that are ready, and stores its index, also
 * with -EPIPE. May switch. -E2BIG past GRT_SELECT_MAX.
 */
int grt_select(const struct grt_select_case *cases, size_t count, size_t *chosen, int64_t deadline);

/*
 * Sockets and pipes. Calls that take a deadline may switch. All need a running runtime (-ESRCH).
 */

typedef struct grt_io grt_io;

/*
 * Takes over `fd`, and makes it non-blocking. Pair with grt_io_close() before grt_run() returns.
 * -EPERM for a regular file; on any error the descriptor is still the caller's.
 */
int grt_io_open(grt_io **out, int fd);

/* Closes the descriptor. Calls that wait on it return -EBADF; start no new ones. */
int grt_io_close(grt_io *io);
int grt_io_fd(const grt_io *io);

/* As accept(2) and connect(2). The new socket is close-on-exec. A full backlog is waited out. */
int grt_accept(grt_io **out, grt_io *listener, struct sockaddr *peer, socklen_t *peer_size,
	       int64_t deadline);
int grt_connect(grt_io *io, const struct sockaddr *peer, socklen_t peer_size, int64_t deadline);

/* Bytes read, 0 at the end of the stream, or -errno. */
ssize_t grt_read(grt_io *io, void *buffer, size_t size, int64_t deadline);

/* Writes it all; a shorter count means that an error cut it off. Sockets raise no SIGPIPE. */
ssize_t grt_write(grt_io *io, const void *buffer, size_t size, int64_t deadline);

/* Waits for POLLIN or POLLOUT on any descriptor, and returns poll(2)'s revents or -errno. */
int grt_wait_fd(int fd, int events, int64_t deadline);

/*
 * Scans. A stopped thread may hold any lock, malloc's too. So until it resumes, use only
 * async-signal-safe functions, the clocks, snapshots and the calls of this section. Stopping a
 * thread that is blocked in the kernel may give it EINTR; so, rarely, may stopping the thread that
 * ran there just before. A thread that blocks the runtime's signal stops only at a checkpoint.
 */

/* Returns once the thread has stopped, wherever it was. Nests. -EDEADLK for the caller. */
int grt_suspend(grt_thread *thread);

/* -EINVAL unless it is suspended. */
int grt_resume(grt_thread *thread);

/*
 * Stops every green thread but the caller, who must not wait for one until it starts them again.
 * -EDEADLK if the caller has stopped them already, -EPERM if it has not; -ESRCH with no runtime.
 */
int grt_stop_world(void);
int grt_start_world(void);

/*
 * Stores up to `max` code addresses, innermost first, and returns how many. -EINVAL unless the
 * thread is suspended, stopped with the world, or the caller.
 */
int grt_backtrace(grt_thread *thread, void **addresses, int max);

/*
 * Writes each thread's name, account, state, times and stack to `fd`. It stops the world to copy
 * addresses, and starts it before it looks up their names; so call it with no thread stopped.
 */
int grt_dump(int fd);

#ifdef __cplusplus
}
#endif

#endif
