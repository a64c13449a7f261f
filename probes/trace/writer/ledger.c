/* Choosing the ledger to trace. */
#include "probes/trace/writer/ledger.h"

const struct grunning_debug *traced = &grunning_debug;
struct grunning_offsets traced_offsets;

bool traced_select(const struct grunning_debug *debug)
{
	/* A thread may still be finishing an event of the last trace, so the copy is left alone. */
	if (debug == traced && traced_offsets.size)
		return true;
	if (!layout_read(&traced_offsets, debug))
		return false;
	traced = debug;
	return true;
}
