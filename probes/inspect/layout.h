/* Reaching the fields of a ledger of any release, in this process or in a copy of another's. */
#ifndef GRUNNING_PROBES_LAYOUT_H
#define GRUNNING_PROBES_LAYOUT_H

#include <grunning/debug.h>
#include <stdbool.h>
#include <string.h>

/* The field of type `type` at `offset` in `object`, as an lvalue. */
#define FIELD(type, object, offset) (*(type *)((char *)(object) + (offset)))

/* Version 1 (grunning 0.1), which published no table. The same on x86-64 and arm64. */
static const struct grunning_offsets offsets_of_version_1 = {
	.size = offsetof(struct grunning_offsets, slab.objects) + sizeof(uint32_t),
	.clock = { .skew = 0, .ns_per_tick = 8, .ticks_per_ns = 16, .counter = 24 },
	.thread = { .busy = 8, .plain_account = 16 },
	.worker = { .size = 1600,
		    .seq = 24,
		    .state = 4,
		    .task = 8,
		    .account = 16,
		    .cell = 48,
		    .since_wall = 32,
		    .since_cpu = 40,
		    .stamp = 32,
		    .last_wall = 56,
		    .last_cpu = 64,
		    .written_off = 120,
		    .ticks_in = 136,
		    .scheduler_cpu = 192,
		    .next = 1520,
		    .index = 1528,
		    .tid = 1532 },
	.cell = { .size = 64, .running = 0, .cpu = 8, .parent = 16, .account = 32, .next = 40 },
	.account = { .id = 0,
		     .parent = 8,
		     .cells = 16,
		     .depth = 24,
		     .path_length = 28,
		     .link = 32,
		     .references = 56,
		     .path = 256 },
	.task = { .size = 640,
		  .id = 208,
		  .seq = 16,
		  .state = 20,
		  .lastsched = 24,
		  .ticks_in = 64,
		  .born = 216,
		  .cpu = 40,
		  .lastcpu = 32,
		  .switches = 56,
		  .preemptions = 200,
		  .account = 0,
		  .worker = 192,
		  .stack_low = 248,
		  .stack_high = 256,
		  .saved_sp = 264,
		  .saved_pc = 272,
		  .name_seq = 296,
		  .name = 304 },
	.slab = { .first = 0, .size = 1048576, .next = 0, .carved = 24, .objects = 64 },
};

/*
 * Fills `out`, with GRUNNING_NO_FIELD for what the release lacks. False for a version that is not
 * known. Of a version 1, nothing from `cookie` on is read. Async-signal-safe.
 */
static inline bool layout_read(struct grunning_offsets *out, const struct grunning_debug *debug)
{
	const struct grunning_offsets *table = &offsets_of_version_1;

	if (debug->version == GRUNNING_DEBUG_VERSION && debug->cookie == GRUNNING_DEBUG_COOKIE)
		table = &debug->offsets;
	else if (debug->version != 1)
		return false;
	memset(out, 0xff, sizeof(*out));
	memcpy(out, table, table->size < sizeof(*out) ? table->size : sizeof(*out));
	return true;
}

#endif
