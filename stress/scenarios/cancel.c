/* Cancellation that races with the start of every kind of wait. Nothing else ends these waits. */
#include "stress/harness/scenario.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum wait_kind {
	SLEEP,
	RECEIVE,
	SELECT,
	CONDITION,
	GROUP,
	READ,
	POLL,
	WAITS
};

/* Things that never become ready. */
struct never_ready {
	grt_chan *chan;
	grt_mutex mutex;
	grt_cond cond;
	grt_waitgroup group;
	grt_io *io;
	int pipe[2];

	enum wait_kind wait;
	int result;
};

static int wait_in(struct never_ready *never)
{
	char byte = 0;
	size_t chosen;
	int result;

	switch (never->wait) {
	case SLEEP:
		return grt_sleep(3600 * SECOND);
	case RECEIVE:
		return grt_chan_recv(never->chan, &byte, GRT_FOREVER);
	case SELECT:
		return grt_select((struct grt_select_case[]){ { never->chan, &byte, true }, { 0 } },
				  2, &chosen, GRT_FOREVER);
	case CONDITION:
		grt_mutex_lock(&never->mutex);
		result = grt_cond_wait(&never->cond, &never->mutex, GRT_FOREVER);
		return grt_mutex_unlock(&never->mutex) ? -EPERM : result;
	case GROUP:
		return grt_waitgroup_wait(&never->group, GRT_FOREVER);
	case READ:
		return (int)grt_read(never->io, &byte, 1, GRT_FOREVER);
	default:
		return grt_wait_fd(never->pipe[1], POLLIN, GRT_FOREVER);
	}
}

static void waiter_main(void *arg)
{
	struct never_ready *never = arg;

	never->result = wait_in(never);
}

static void cancel_one(struct actor *self, struct never_ready *never)
{
	grt_thread *victim;

	never->wait = pick(self, WAITS);
	must(self, grt_spawn(&victim, waiter_main, never, NULL));
	if (pick(self, 2)) {
		work(self, 1 << pick(self, 10));
	} else {
		int64_t deadline = grt_now() + pick(self, 20 * MICROSECOND);

		expect(self, timed_out(self, grt_wait(victim, deadline), deadline),
		       "wait %d ended with %d before it was cancelled", never->wait, never->result);
	}
	must(self, grt_cancel(victim));
	must(self, grt_join(victim));
	expect(self, never->result == -ECANCELED, "cancelled wait %d returned %d", never->wait,
	       never->result);
	count_event(self, SPAWNS, 1);
	count_event(self, CANCELS, 1);
	step(self, "cancelled and joined");
}

static void run_canceller(struct actor *self)
{
	struct never_ready never = { 0 };

	must(self, grt_chan_create(&never.chan, 1, 0));
	must(self, grt_waitgroup_add(&never.group, 1));
	must(self, pipe2(never.pipe, O_CLOEXEC));
	must(self, grt_io_open(&never.io, never.pipe[0]));
	while (keep_running())
		cancel_one(self, &never);
	must(self, grt_io_close(never.io));
	close(never.pipe[1]);
	grt_chan_destroy(never.chan);
}

static void set_up_cancel(UNUSED struct actor *coordinator)
{
	add_actors(shm->workers, "canceller", run_canceller, 0);
	add_actors(1, "plain canceller", run_canceller, PLAIN);
}

const struct scenario cancel_scenario = {
	.name = "cancel",
	.about = "cancellation that races with the start of every kind of wait",
	.paths = BIT(CANCELS) | BIT(TIMEOUTS),
	.set_up = set_up_cancel,
};
