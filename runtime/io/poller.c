/* The epoll set, which is polled from the first descriptor on, and the records of what is in it. */
#include "runtime/io/poller.h"

#include "base/time.h"
#include "runtime/sync/wait.h"

#include <poll.h>
#include <sys/eventfd.h>

struct poll_batch {
	int count;
	struct epoll_event events[128];
};

static spinlock lock; /* guards the lists, and the making of the set */
static grt_io *all, *unused;
static int epoll_fd = -1;
static int interrupt_fd = -1;
static int monitor_fd = -1; /* interrupts the monitor; not in the set */
static bool in_use;
static spinlock sleeper;		/* held by the processor that sleeps in epoll */
static struct poll_batch sleeper_batch; /* under `sleeper` */
static bool polled;			/* since the monitor's last tick */

uint32_t rt_fd_waits;

static void close_set(void)
{
	if (epoll_fd >= 0)
		close(epoll_fd);
	if (interrupt_fd >= 0)
		close(interrupt_fd);
	if (monitor_fd >= 0)
		close(monitor_fd);
	epoll_fd = interrupt_fd = monitor_fd = -1;
}

int rt_poller_open(void)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = NULL };

	if (epoll_fd >= 0)
		return 0;
	if ((epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    (interrupt_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
	    (monitor_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
	    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, interrupt_fd, &event)) {
		int error = -errno;

		close_set();
		return error;
	}
	return 0;
}

static int use_set(void)
{
	int error = rt_poller_open();

	if (error || in_use)
		return error;
	store_release(in_use, true);
	for_each_processor(proc) { /* All may be asleep, and one of them should now be polling. */
		processor_lock(proc);
		unlock_and_notify(proc);
	}
	return 0;
}

static void lock_poller(void)
{
	runtime_enter();
	spin_lock(&lock);
}

static void unlock_poller(void)
{
	spin_unlock(&lock);
	runtime_leave();
}

static void recycle(grt_io *io)
{
	lock_poller();
	io->fd = -1;
	io->next_free = unused;
	unused = io;
	unlock_poller();
}

static int take_record(grt_io **out)
{
	lock_poller();

	int error = load_acquire(rt_state.open) ? use_set() : -ESRCH;

	*out = error ? NULL : unused;
	if (*out)
		unused = unused->next_free;
	unlock_poller();
	if (error || *out)
		return error;

	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	lock_poller();
	(*out)->next = all;
	all = *out;
	unlock_poller();
	return 0;
}

int rt_poller_add(grt_io **out, int fd, uint32_t events, bool any_event)
{
	grt_io *io;
	int error = take_record(&io);

	if (error)
		return error;
	runtime_enter();
	spin_lock(&io->lock);
	store(io->closing, false);
	store(io->hung_up, false);
	io->any_event = any_event;
	spin_unlock(&io->lock);
	runtime_leave();
	io->fd = fd;
	io->users = 1;
	io->drained_at = 0;
	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = events | EPOLLET, .data.ptr = io })) {
		error = -errno;
		recycle(io);
		return error;
	}
	*out = io;
	return 0;
}

void rt_poller_remove(grt_io *io)
{
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, io->fd, NULL);
	recycle(io);
}

/* Plain pthreads may still be in grt_wait_fd(), which has no handle for the program to close. */
static void end_fd_waits(void)
{
	for (unsigned attempt = 0; load_ordered(rt_fd_waits); attempt++) {
		lock_poller();
		for (grt_io *io = all; io; io = io->next) {
			spin_lock(&io->lock);
			store(io->closing, true);
			rt_unlock_and_wake_all(&io->lock, &io->waiters[IN], -EBADF);
		}
		unlock_poller();
		back_off(attempt);
	}
}

void rt_poller_destroy(void)
{
	end_fd_waits();
	for (grt_io *io = all, *next; io; io = next) {
		next = io->next;
		if (io->fd >= 0) /* The program left it open. */
			close(io->fd);
		free(io);
	}
	all = unused = NULL;
	store(in_use, false);
	close_set();
}

bool rt_poller_claim(void)
{
	return load_acquire(in_use) && spin_trylock(&sleeper);
}

void rt_poller_interrupt(void)
{
	eventfd_write(interrupt_fd, 1);
}

static void fetch(struct poll_batch *batch, int timeout_ms)
{
	batch->count = epoll_wait(epoll_fd, batch->events, ARRAY_SIZE(batch->events), timeout_ms);
	if (!load(polled))
		store(polled, true);
}

void rt_poller_wait(int64_t nanos)
{
	struct poll_batch *batch = &sleeper_batch;
	struct timespec timeout = to_timespec(nanos);

	/* epoll_wait() counts in milliseconds, and epoll_pwait2() is not everywhere yet. */
	if (nanos == GRT_FOREVER)
		fetch(batch, -1);
	else if (ppoll(&(struct pollfd){ epoll_fd, POLLIN, 0 }, 1, &timeout, NULL) > 0)
		fetch(batch, 0);

	/* Only the sleeper clears an interrupt, or another poller could make it miss one. */
	for (int i = 0; i < batch->count; i++)
		if (!batch->events[i].data.ptr)
			eventfd_read(interrupt_fd, &(eventfd_t){ 0 });
}

static bool deliver(const struct poll_batch *batch, struct processor *proc)
{
	static const uint32_t wakes[] = {
		[IN] = EPOLLIN | EPOLLRDHUP | EPOLLHUP | EPOLLERR,
		[OUT] = EPOLLOUT | EPOLLHUP | EPOLLERR,
	};
	struct claims claims = { 0 };

	for (int i = 0; i < batch->count; i++) {
		grt_io *io = batch->events[i].data.ptr;
		uint32_t events = batch->events[i].events;

		if (!io)
			continue;
		spin_lock(&io->lock);
		if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR | EPOLLPRI))
			store(io->hung_up, true);
		for (enum direction direction = IN; direction <= OUT; direction++) {
			if ((events & wakes[direction]) || io->any_event) {
				bump_release(io->events[direction], 1);
				rt_claim_all(&io->waiters[direction], 0, &claims);
			}
		}
		spin_unlock(&io->lock);
	}
	return rt_wake_all(&claims, proc, proc ? LANE_READY : LANE_WOKEN);
}

void rt_poller_release(struct processor *proc)
{
	struct poll_batch batch;

	batch.count = sleeper_batch.count;
	for (int i = 0; i < batch.count; i++)
		batch.events[i] = sleeper_batch.events[i];
	sleeper_batch.count = 0;
	spin_unlock(&sleeper);
	deliver(&batch, proc);
}

bool rt_poller_poll(struct processor *proc)
{
	struct poll_batch batch;

	if (!load_acquire(in_use) || load(sleeper.held))
		return false;
	fetch(&batch, 0);
	return deliver(&batch, proc);
}

/* A hint. The FIFO is read without the lock, which would cost its worker the bias. */
static bool next_was_woken_by_io(struct processor *proc)
{
	const grt_thread *first = queued_thread(load(proc->fifo.first));

	if (load(proc->fair.runnable) && rt_processor_trylock(proc)) {
		first = rt_queue_first(proc);
		processor_unlock(proc);
	}
	return is_thread(first) && load(first->awaits_io);
}

/*
 * Whether a processor is getting through the threads that I/O woke earlier, and will poll when it
 * is done. Unless there are shares, new ones would only wait behind those, or cut one of them
 * short.
 */
static bool has_backlog(void)
{
	bool found = false;

	for_each_processor(proc) {
		struct rt_worker *worker = load_acquire(proc->worker);

		found = found || (worker && load(worker->slices) != worker->watch.slices &&
				  next_was_woken_by_io(proc));
	}
	return found;
}

enum io_watch rt_poller_poll_if_neglected(int64_t now)
{
	static int64_t polled_at, delivered_at;
	bool was_polled = load(polled);

	if (was_polled) {
		store(polled, false);
		polled_at = now;
	}
	if (was_polled || !load_acquire(in_use) || load(sleeper.held) ||
	    (now - polled_at < rt_state.opts.quantum_ns && !grunning_sched_has_shares() &&
	     has_backlog()))
		return IO_WATCHED;

	struct poll_batch batch;

	fetch(&batch, 0);

	bool has_delivered = deliver(&batch, NULL);
	bool is_flood =
		has_delivered && (batch.count > 1 || now - delivered_at < 2 * IO_FLOOD_PAUSE);

	store(polled, false);
	polled_at = now;
	if (has_delivered)
		delivered_at = now;
	return is_flood ? IO_FLOODED : IO_NEGLECTED;
}

void rt_poller_watch(int64_t nanos)
{
	struct pollfd fds[] = { { epoll_fd, POLLIN, 0 }, { monitor_fd, POLLIN, 0 } };
	struct timespec timeout = to_timespec(nanos);

	if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) > 0 && fds[1].revents)
		eventfd_read(monitor_fd, &(eventfd_t){ 0 });
}

void rt_poller_interrupt_monitor(void)
{
	eventfd_write(monitor_fd, 1);
}
