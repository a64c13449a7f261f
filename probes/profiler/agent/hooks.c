/* Installing the agent's hooks, and those that report closed accounts and allocations. */
#include "probes/profiler/agent/hooks.h"

#include "base/atomic.h"
#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/agent/waits.h"

#include <errno.h>

static const struct grunning_debug *hooked; /* the ledger that has our hooks */
static struct grunning_offsets offsets;	    /* its layout, set before the hooks are */

/* Nobody is inside the account any more, so its cells hold all of it. */
static int64_t running_time(const grunning_account *account, const struct clock *clock)
{
	uint64_t ticks = 0;

	for (const void *cell = FIELD(void *, account, offsets.account.cells); cell;
	     cell = FIELD(void *, cell, offsets.cell.next))
		ticks += load(FIELD(uint64_t, cell, offsets.cell.running));

	uint64_t ns_per_tick = FIELD(uint64_t, clock, offsets.clock.ns_per_tick);

	return (int64_t)((unsigned __int128)ticks * ns_per_tick >> 32);
}

static void on_account_closed(const grunning_account *account, int64_t cpu_ns)
{
	const struct grunning_debug *debug = load(hooked);
	const struct sample_ring *ring = debug ? session_enter() : NULL;

	if (!ring)
		return;

	size_t length = account_path_length(&offsets, account);
	size_t size = sizeof(struct closed_account) + length + 1;
	struct closed_account *closed = ring_reserve(ring, RECORD_ACCOUNT, size);

	if (closed) {
		*closed = (struct closed_account){ FIELD(uint64_t, account, offsets.account.id),
						   cpu_ns, running_time(account, debug->clock) };
		memcpy(closed->path, &FIELD(char, account, offsets.account.path), length);
		closed->path[length] = '\0';
		ring_commit(ring, closed, size);
	}
	session_leave();
}

int hooks_install(const struct sample_ring *ring)
{
	const struct grunning_debug *debug = (const void *)load(ring->header->config.debug);
	int64_t wait_interval = (int64_t)ring->header->config.wait_interval;
	struct grunning_offsets layout;

	if (!debug || !layout_read(&layout, debug) || exchange(hooked, debug))
		return 0;
	offsets = layout;
	if (compare_exchange(*debug->account_hook, &(account_hook *){ NULL }, on_account_closed))
		store(ring->header->reports_accounts, true);
	if (!wait_interval)
		return 0;
	waits_start(&offsets, wait_interval);
	if (!compare_exchange(*debug->hook, &(transition_hook *){ NULL }, waits_hook))
		return -EBUSY;
	add_fetch(*debug->hooks_set, 1);
	return 0;
}

void hooks_install_late(const struct sample_ring *ring)
{
	if (!load(hooked) && initialized_ledger(ring))
		hooks_install(ring);
}

void hooks_remove(void)
{
	const struct grunning_debug *debug = exchange(hooked, NULL);

	if (!debug)
		return;
	compare_exchange(*debug->account_hook, &(account_hook *){ on_account_closed }, NULL);
	if (compare_exchange(*debug->hook, &(transition_hook *){ waits_hook }, NULL))
		add_fetch(*debug->hooks_set, -1);
}

#pragma weak grunning_alloc_port

static bool samples_allocations;

static void on_allocation(const struct allocation_sample *allocation_sample)
{
	const struct sample_ring *ring = session_enter();

	if (!ring)
		return;
	hooks_install_late(ring);

	struct sample *sample = capture_current(ring, &allocation_sample->registers);

	if (sample) {
		sample->flags |= SAMPLE_ALLOCATION;
		sample->allocation = allocation_sample->allocation;
		sample->count = allocation_sample->count;
		sample->weight = allocation_sample->weight;
		capture_end(ring, sample);
	}
	session_leave();
}

bool alloc_sink_is_possible(void)
{
	return &grunning_alloc_port && grunning_alloc_port.version == ALLOC_INTERFACE_VERSION;
}

int alloc_sink_start(const struct sample_ring *ring, int ring_fd)
{
	if (!ring->header->config.wants_allocations || !alloc_sink_is_possible())
		return 0;

	int error = grunning_alloc_port.start(ring_fd, RING_AUX_OFFSET, on_allocation);

	samples_allocations = !error;
	return error;
}

void alloc_sink_stop(void)
{
	if (samples_allocations)
		grunning_alloc_port.stop();
	samples_allocations = false;
}
