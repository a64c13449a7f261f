/* Installing the agent's hooks, and those that report closed accounts and allocations. */
#include "probes/profiler/agent/hooks.h"

#include "base/atomic.h"
#include "base/time.h"
#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/agent/waits.h"

#include <errno.h>

/* The ledger drops an idle path that was used once. From this CPU time on, it is worth a record. */
#define NOTABLE MILLISECOND

static const struct grunning_debug *hooked; /* the ledger that has our hooks */
static struct grunning_offsets offsets;	    /* its layout, set before the hooks are */
static unsigned sessions_hooked;	    /* a bit for each */
static bool has_account_hook;

/* Nobody is inside the account any more, so its cells hold all of it. */
static int64_t sum_cells(const grunning_account *account, const struct clock *clock, size_t offset)
{
	uint64_t ticks = 0;

	for (const void *cell = FIELD(void *, account, offsets.account.cells); cell;
	     cell = FIELD(void *, cell, offsets.cell.next))
		ticks += load(FIELD(uint64_t, cell, offset));

	uint64_t ns_per_tick = FIELD(uint64_t, clock, offsets.clock.ns_per_tick);

	return (int64_t)((unsigned __int128)ticks * ns_per_tick >> 32);
}

static void report_closed(const struct sample_ring *ring, const struct clock *clock,
			  const grunning_account *account, int64_t cpu_ns)
{
	const void *path = offsets.path.of_account == GRUNNING_NO_FIELD
				   ? NULL
				   : FIELD(void *, account, offsets.path.of_account);

	if (path && load(ring->header->paths_are_read) &&
	    (cpu_ns < NOTABLE || load(FIELD(void *, path, offsets.path.ended))))
		return;

	size_t length = account_path_length(&offsets, account);
	size_t size = sizeof(struct closed_account) + length + 1;
	struct closed_account *closed = ring_reserve(ring, RECORD_ACCOUNT, size);

	if (!closed)
		return;
	*closed = (struct closed_account){
		.id = path ? FIELD(uint64_t, path, offsets.path.id)
			   : FIELD(uint64_t, account, offsets.account.id),
		.cpu_ns = cpu_ns,
		.running_ns = sum_cells(account, clock, offsets.cell.running),
	};
	for (size_t state = 0; path && state < GRUNNING_STATES; state++)
		closed->off_cpu_ns[state] =
			sum_cells(account, clock, offsets.cell_off_cpu + state * sizeof(int64_t));
	memcpy(closed->path, &FIELD(char, account, offsets.account.path), length);
	closed->path[length] = '\0';
	ring_commit(ring, closed, size);
}

static void on_account_closed(const grunning_account *account, int64_t cpu_ns)
{
	const struct grunning_debug *debug = load(hooked);

	for (unsigned index = 0; debug && index < SESSIONS_MAX; index++) {
		const struct sample_ring *ring = session_enter(index);

		if (!ring)
			continue;
		report_closed(ring, debug->clock, account, cpu_ns);
		session_leave();
	}
}

int hooks_install(const struct sample_ring *ring, unsigned index)
{
	const struct grunning_debug *debug = (const void *)load(ring->header->config.debug);
	int64_t wait_interval = (int64_t)ring->header->config.wait_interval;
	struct grunning_offsets layout;

	if (!debug || !layout_read(&layout, debug) ||
	    __atomic_fetch_or(&sessions_hooked, 1U << index, __ATOMIC_SEQ_CST) >> index & 1)
		return 0;
	if (!exchange(hooked, debug)) {
		offsets = layout;
		has_account_hook = compare_exchange(*debug->account_hook, &(account_hook *){ NULL },
						    on_account_closed);
	}
	store(ring->header->reports_accounts, has_account_hook);
	if (!wait_interval)
		return 0;
	if (load(*debug->hook))
		return -EBUSY;
	waits_start(&layout, wait_interval, index);
	if (!compare_exchange(*debug->hook, &(transition_hook *){ NULL }, waits_hook))
		return -EBUSY;
	add_fetch(*debug->hooks_set, 1);
	return 0;
}

void hooks_install_late(const struct sample_ring *ring, unsigned index)
{
	if (!(load(sessions_hooked) >> index & 1) && initialized_ledger(ring))
		hooks_install(ring, index);
}

void hooks_remove(void)
{
	const struct grunning_debug *debug = exchange(hooked, NULL);

	store(sessions_hooked, 0);
	if (!debug)
		return;
	compare_exchange(*debug->account_hook, &(account_hook *){ on_account_closed }, NULL);
	if (compare_exchange(*debug->hook, &(transition_hook *){ waits_hook }, NULL))
		add_fetch(*debug->hooks_set, -1);
}

#pragma weak grunning_alloc_port

static bool samples_allocations;
static unsigned allocation_session;

static void on_allocation(const struct allocation_sample *allocation_sample)
{
	const struct sample_ring *ring = session_enter(allocation_session);

	if (!ring)
		return;
	hooks_install_late(ring, allocation_session);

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

int alloc_sink_start(const struct sample_ring *ring, unsigned index, int ring_fd)
{
	const struct agent_config *config = &ring->header->config;
	struct alloc_shared *shared = alloc_shared_of(ring);

	if (!config->wants_allocations || !alloc_sink_is_possible())
		return 0;
	if (samples_allocations)
		return -EBUSY;
	allocation_session = index;
	shared->tick = read_clock(CLOCK_MONOTONIC);
	shared->target = config->allocation_overhead;
	shared->tracks_live = config->wants_heap;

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
