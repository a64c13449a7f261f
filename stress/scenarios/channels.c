/* Channels and select under deadlines: each message arrives once, and in its sender's order. */
#include "stress/harness/scenario.h"

#define CHANNELS 3
#define SENDERS 4 /* and as many receivers */

struct numbered_message {
	uint64_t sender;
	uint64_t number; /* counts up, for each sender */
};

static grt_chan *channels[CHANNELS];
static unsigned senders_left = SENDERS;
static uint64_t balance; /* digests of all that was sent, less those of all that arrived */

static uint64_t digest(struct numbered_message message)
{
	uint64_t mixed =
		(message.number * ACTORS_MAX + message.sender) * UINT64_C(0x9e3779b97f4a7c15);

	return mixed ^ mixed >> 29;
}

/* On one channel, or on whichever of `open` is ready first. */
static int transfer(struct actor *self, grt_chan *const *open, struct numbered_message *message,
		    bool send, size_t *chosen, int64_t deadline)
{
	struct grt_select_case cases[CHANNELS];

	*chosen = pick(self, CHANNELS);

	/* To wait for ever on a single channel could leave everybody on different ones. */
	if (deadline != GRT_FOREVER && open[*chosen] && pick(self, 2))
		return send ? grt_chan_send(open[*chosen], message, deadline)
			    : grt_chan_recv(open[*chosen], message, deadline);
	for (int i = 0; i < CHANNELS; i++)
		cases[i] = (struct grt_select_case){ open[i], message, send };
	return grt_select(cases, CHANNELS, chosen, deadline);
}

static void run_sender(struct actor *self)
{
	struct numbered_message message = { self->index, 1 };
	uint64_t sum = 0;

	while (keep_running()) {
		int64_t deadline = pick_deadline(self);
		size_t chosen;

		if (!timed_out(self, transfer(self, channels, &message, true, &chosen, deadline),
			       deadline)) {
			sum += digest(message);
			message.number++;
		}
		step(self, "sent");
	}
	add_fetch(balance, sum);
	if (add_fetch(senders_left, -1) == 0)
		for (int i = 0; i < CHANNELS; i++)
			must(self, grt_chan_close(channels[i]));
}

static void run_receiver(struct actor *self)
{
	uint64_t latest[CHANNELS][SENDERS + 1] = { 0 }, sum = 0;
	grt_chan *open[CHANNELS] = { channels[0], channels[1], channels[2] };

	for (int left = CHANNELS; left;) {
		int64_t deadline = pick_deadline(self);
		struct numbered_message message;
		size_t chosen;
		int result = transfer(self, open, &message, false, &chosen, deadline);

		step(self, "received");
		if (result == -EPIPE) {
			open[chosen] = NULL;
			left--;
		} else if (!timed_out(self, result, deadline)) {
			expect(self,
			       message.sender <= SENDERS &&
				       message.number > latest[chosen][message.sender],
			       "a message arrived twice or out of order");
			latest[chosen][message.sender] = message.number;
			sum += digest(message);
			count_event(self, MESSAGES, 1);
		}
	}
	add_fetch(balance, -sum);
}

/* Senders are added first, so their indexes are 1 to SENDERS. */
static void set_up_channels(struct actor *coordinator)
{
	static const size_t capacities[CHANNELS] = { 0, 1, 7 };

	for (int i = 0; i < CHANNELS; i++)
		must(coordinator,
		     grt_chan_create(&channels[i], sizeof(struct numbered_message), capacities[i]));
	add_actors(SENDERS - 1, "sender", run_sender, WATCHED);
	add_actors(1, "plain sender", run_sender, PLAIN);
	add_actors(SENDERS - 1, "receiver", run_receiver, WATCHED);
	add_actors(1, "plain receiver", run_receiver, PLAIN);
	add_actors(1, "collector", run_collector, 0);
}

static void check_balance(struct actor *coordinator)
{
	expect_of(coordinator, NULL, !balance, "what arrived is not what was sent");
	for (int i = 0; i < CHANNELS; i++)
		grt_chan_destroy(channels[i]);
}

const struct scenario channels_scenario = {
	.name = "channels",
	.about = "channels and select with deadlines, between green and plain threads",
	.paths = BIT(MESSAGES) | BIT(TIMEOUTS),
	.quantum_ns = 200 * MICROSECOND,
	.set_up = set_up_channels,
	.finish = check_balance,
};
