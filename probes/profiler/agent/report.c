/* From a pick to a sample in the ring. */
#include "probes/profiler/agent/report.h"

#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/hooks.h"
#include "probes/profiler/agent/session.h"

#pragma weak grunning_alloc_port

static bool is_started;

static void report(const struct pick *pick)
{
	const struct ring *ring = session_enter();

	if (!ring)
		return;
	hooks_install_late(ring);

	struct sample *sample = capture_current(ring, &pick->registers);

	if (sample) {
		sample->flags |= SAMPLE_ALLOCATION;
		sample->allocation = pick->allocation;
		sample->count = pick->count;
		sample->weight = pick->weight;
		capture_end(ring, sample);
	}
	session_leave();
}

bool report_is_possible(void)
{
	return &grunning_alloc_port && grunning_alloc_port.version == PORT_VERSION;
}

int report_start(const struct ring *ring, int ring_fd)
{
	if (!ring->header->orders.wants_allocations || !report_is_possible())
		return 0;

	int error = grunning_alloc_port.start(ring_fd, RING_ANNEX_OFFSET, report);

	is_started = !error;
	return error;
}

void report_stop(void)
{
	if (is_started)
		grunning_alloc_port.stop();
	is_started = false;
}
