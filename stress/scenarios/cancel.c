/* Cancellation that races with the start of every kind of wait. Nothing else ends these waits. */
#include "stress/scenario.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum wait {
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
struct trap {
	grt_chan *chan;
	grt_mutex mutex;
	grt_cond cond;
	grt_waitgroup group;
	grt_io *io;
	int pipe[2];

	enum wait wait;
	int result;
};

static int wait_in(struct trap *trap)
{
	char byte = 0;
	size_t chosen;
	int result;

	switch (trap->wait) {
	case SLEEP:
		return grt_sleep(3600 * SECOND);
	case RECEIVE:
		return grt_chan_recv(trap->chan, &byte, GRT_FOREVER);
	case SELECT:
		return grt_select((struct grt_select_case[]){ { trap->chan, &byte, true }, { 0 } },
				  2, &chosen, GRT_FOREVER);
	case CONDITION:
		grt_mutex_lock(&trap->mutex);
		result = grt_cond_wait(&trap->cond, &trap->mutex, GRT_FOREVER);
		return grt_mutex_unlock(&trap->mutex) ? -EPERM : result;
	case GROUP:
		return grt_waitgroup_wait(&trap->group, GRT_FOREVER);
	case READ:
		return (int)grt_read(trap->io, &byte, 1, GRT_FOREVER);
	default:
		return grt_wait_fd(trap->pipe[1], POLLIN, GRT_FOREVER);
	}
}

static void fall_in(void *arg)
{
	struct trap *trap = arg;

	trap->result = wait_in(trap);
}

static void cancel_one(struct actor *self, struct trap *trap)
{
	grt_thread *victim;

	trap->wait = pick(self, WAITS);
	must(self, grt_spawn(&victim, fall_in, trap, NULL));
	if (pick(self, 2)) {
		work(self, 1 << pick(self, 10));
	} else {
		int64_t deadline = grt_now() + pick(self, 20 * MICROSECOND);

		expect(self, timed_out(self, grt_wait(victim, deadline), deadline),
		       "wait %d ended with %d before it was cancelled", trap->wait, trap->result);
	}
	must(self, grt_cancel(victim));
	must(self, grt_join(victim));
	expect(self, trap->result == -ECANCELED, "cancelled wait %d returned %d", trap->wait,
	       trap->result);
	tally(self, SPAWNS, 1);
	tally(self, CANCELS, 1);
	step(self, "cancelled and joined");
}

static void play_canceller(struct actor *self)
{
	struct trap trap = { 0 };

	must(self, grt_chan_create(&trap.chan, 1, 0));
	must(self, grt_waitgroup_add(&trap.group, 1));
	must(self, pipe2(trap.pipe, O_CLOEXEC));
	must(self, grt_io_open(&trap.io, trap.pipe[0]));
	while (playing())
		cancel_one(self, &trap);
	must(self, grt_io_close(trap.io));
	close(trap.pipe[1]);
	grt_chan_destroy(trap.chan);
}

static void cast_cancel(UNUSED struct actor *director)
{
	cast(board->workers, "canceller", play_canceller, 0);
	cast(1, "plain canceller", play_canceller, PLAIN);
}

const struct scenario cancel_scenario = {
	.name = "cancel",
	.about = "cancellation that races with the start of every kind of wait",
	.paths = BIT(CANCELS) | BIT(TIMEOUTS),
	.cast = cast_cancel,
};
