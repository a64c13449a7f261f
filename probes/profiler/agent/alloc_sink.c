/* Writes each sampled allocation to the ring. */
#include "probes/profiler/agent/alloc_sink.h"

#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/hooks.h"
#include "probes/profiler/agent/session.h"

#pragma weak grunning_alloc_port

static bool is_started;

static void report(const struct allocation_sample *allocation_sample)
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

	int error = grunning_alloc_port.start(ring_fd, RING_AUX_OFFSET, report);

	is_started = !error;
	return error;
}

void alloc_sink_stop(void)
{
	if (is_started)
		grunning_alloc_port.stop();
	is_started = false;
}
