/* The four promises of windows, on a simulated machine with seeded delays, stalls and steps. */
#include "probes/profiler/record/window.h"

#include <criterion/criterion.h>
#include <inttypes.h>

#define SEEDS 150
#define TURNS 1500
#define PENDING_MAX 512
#define EPOCH (INT64_C(1800000000) * SECOND)

struct weather {
	int64_t delay_max;   /* of a sample, on its way from a buffer */
	bool mute_watermark; /* at times, for long */
	bool clock_steps;
	int64_t refresh;
};

/* A window, and what the test knows to be true of it. */
struct witness {
	struct window window;
	int64_t opened, cut;
	int64_t earliest, latest;
	uint64_t samples, late;
};

struct world {
	struct weather weather;
	uint64_t seed, random;
	int64_t first, now, offset;
	int64_t mute_until;
	struct windows windows;
	struct {
		int64_t time, arrival;
	} pending[PENDING_MAX];
	unsigned pending_count;

	struct witness previous; /* the last that was taken */
	uint64_t made, kept, late, taken, offset_changes;
};

#define check(world, condition)                                                                   \
	do {                                                                                      \
		if (!(condition))                                                                 \
			cr_assert_fail("seed %" PRIu64 ", window %" PRIu64 ": %s", (world)->seed, \
				       (world)->taken, #condition);                               \
	} while (0)

static int64_t below(struct world *world, int64_t limit)
{
	world->random = world->random * 6364136223846793005 + 1442695040888963407;
	return (int64_t)((world->random >> 16) % limit);
}

static struct window *new_window(const struct world *world)
{
	struct witness *witness = malloc(sizeof(*witness));

	*witness = (struct witness){ .opened = world->now, .earliest = INT64_MAX };
	return &witness->window;
}

static void cut(struct world *world, struct window *next)
{
	((struct witness *)world->windows.open)->cut = world->now;
	windows_cut(&world->windows, next, world->now, world->offset);
}

/* Mostly a turn of the recorder; now and then a stall of several periods. */
static void pass_time(struct world *world)
{
	int64_t step = 1 + below(world, below(world, 100) ? 50 * MILLISECOND : 5 * SECOND);

	for (int64_t n = below(world, 4); n && world->pending_count < PENDING_MAX; n--) {
		int64_t time = world->now + (below(world, 8) ? below(world, step) : 0);
		int64_t delay = below(world, 10) ? MILLISECOND : world->weather.delay_max;

		world->pending[world->pending_count].time = time;
		world->pending[world->pending_count++].arrival = time + below(world, delay);
		world->made++;
	}
	world->now += step;
	if (world->weather.clock_steps && !below(world, 200))
		world->offset += below(world, 20 * SECOND) - 10 * SECOND;
	if (world->weather.mute_watermark && !below(world, 300))
		world->mute_until = world->now + below(world, 10 * SECOND);
}

static void place(struct world *world, int64_t time)
{
	struct witness *witness = (struct witness *)windows_place(&world->windows, time);
	bool is_late = time < world->previous.cut;

	check(world,
	      is_late || (time >= witness->opened && (!witness->cut || time < witness->cut)));
	witness->earliest = min64(witness->earliest, time);
	witness->latest = max64(witness->latest, time);
	witness->samples++;
	witness->late += is_late;
	world->late += is_late;
}

static void drain(struct world *world, int64_t until)
{
	int64_t watermark = world->now;

	for (unsigned i = world->pending_count; i--;) {
		if (world->pending[i].arrival > until) {
			watermark = min64(watermark, world->pending[i].time);
			continue;
		}
		place(world, world->pending[i].time);
		world->pending[i] = world->pending[--world->pending_count];
	}
	if (world->now >= world->mute_until)
		windows_advance(&world->windows, watermark);
}

static void check_order(struct world *world, const struct witness *witness)
{
	const struct window *window = &witness->window, *previous = &world->previous.window;
	int64_t start = window_real_start(window);

	check(world, window_duration(window) == witness->cut - witness->opened);
	if (!world->taken)
		return;
	check(world, window->start == previous->end);
	check(world, start > window_real_start(previous));
	if (window->offset == previous->offset)
		check(world, start == window_real_start(previous) + window_duration(previous));
	else
		world->offset_changes++;
}

static void take(struct world *world)
{
	for (struct window *window; (window = windows_take(&world->windows, world->now));) {
		struct witness *witness = (struct witness *)window;
		int64_t start = window_real_start(window);

		check(world, !witness->samples || witness->earliest + window->offset >= start);
		check(world, witness->latest + window->offset < start + window_duration(window));
		if (!witness->late)
			check_order(world, witness);
		world->kept += witness->samples;
		world->taken++;
		world->previous = *witness;
		free(witness);
	}

	/* Held no longer than the timeout, whatever became of the watermark. */
	const struct witness *oldest = (struct witness *)world->windows.oldest;

	check(world, !oldest || !oldest->cut || world->now - oldest->cut < WINDOW_HOLD);
}

static void turn(struct world *world)
{
	pass_time(world);
	if (world->now >= world->windows.due)
		cut(world, new_window(world));
	check(world, (world->windows.due - world->first) % world->windows.period == 0);
	check(world, world->windows.due > world->now);
	check(world, world->windows.due - world->now <= world->windows.period);
	drain(world, world->now);
	take(world);
}

static void simulate(struct world *world, uint64_t seed, struct weather weather)
{
	*world =
		(struct world){ .weather = weather, .seed = seed, .random = seed, .offset = EPOCH };
	world->first = world->now = SECOND + below(world, 1000 * SECOND);
	world->windows.period = 100 * MILLISECOND + below(world, 2 * SECOND);
	world->windows.refresh = weather.refresh;
	windows_start(&world->windows, new_window(world), world->now, world->offset);
	for (int i = 0; i < TURNS; i++)
		turn(world);

	/* Given calm and time, the windows agree with the real-time clock again. */
	world->weather.clock_steps = false;
	for (int64_t end = world->now + 200 * SECOND; weather.clock_steps && world->now < end;)
		turn(world);
	check(world, llabs(world->windows.open->offset -
			   (weather.refresh ? world->offset : EPOCH)) < WINDOW_STEP_MIN);

	world->now++;
	drain(world, INT64_MAX);
	cut(world, NULL);
	windows_advance(&world->windows, INT64_MAX);
	take(world);
	check(world, !world->windows.oldest);
	check(world, world->kept == world->made);
	check(world, world->windows.late == world->late);
}

struct outcome {
	uint64_t late, offset_changes;
};

static struct outcome simulate_all(struct weather weather)
{
	static struct world world;
	struct outcome sum = { 0 };

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		simulate(&world, seed, weather);
		sum.late += world.late;
		sum.offset_changes += world.offset_changes;
	}
	return sum;
}

Test(windows, all_four_hold_while_the_watermark_arrives_in_time)
{
	struct outcome outcome =
		simulate_all((struct weather){ .delay_max = WINDOW_HOLD, .refresh = SECOND });

	cr_assert_eq(outcome.late, 0);
	cr_assert_eq(outcome.offset_changes, 0);
}

Test(windows, the_timeout_stands_in_for_a_watermark_that_stops)
{
	cr_assert_eq(simulate_all((struct weather){ SECOND, .mute_watermark = true }).late, 0);
}

Test(windows, a_sample_later_than_that_is_kept_inside_a_window_and_counted)
{
	cr_assert_gt(simulate_all((struct weather){ 10 * SECOND, true, true, SECOND }).late, 1000);
}

Test(windows, a_step_of_the_clock_changes_no_duration_and_no_start_goes_back)
{
	struct outcome outcome = simulate_all(
		(struct weather){ SECOND, .clock_steps = true, .refresh = 3 * SECOND });

	cr_assert_eq(outcome.late, 0);
	cr_assert_gt(outcome.offset_changes, 1000);
}

Test(windows, with_no_refresh_they_meet_in_real_time_whatever_the_clock_does)
{
	cr_assert_eq(simulate_all((struct weather){ SECOND, .clock_steps = true }).offset_changes,
		     0);
}
