/* The ledger's structs, as <grunning/debug.h> publishes them. */
#ifndef GRUNNING_OFFSETS_H
#define GRUNNING_OFFSETS_H

#include "libgrunning/ledger/task.h"

_Static_assert(offsetof(struct self, worker) == 0, "worker_tls_offset locates all of gr_self");

#define LEDGER_OFFSETS                                                                             \
	{                                                                                          \
		.size = sizeof(struct grunning_offsets),                                           \
		.clock.skew = offsetof(struct clock, skew),                                        \
		.clock.ns_per_tick = offsetof(struct clock, ns_per_tick),                          \
		.clock.ticks_per_ns = offsetof(struct clock, ticks_per_ns),                        \
		.clock.counter = offsetof(struct clock, counter),                                  \
		.thread.busy = offsetof(struct self, busy),                                        \
		.thread.plain_account = offsetof(struct self, plain_account),                      \
		.worker.size = sizeof(struct worker), .worker.seq = offsetof(struct worker, seq),  \
		.worker.state = offsetof(struct worker, record.state),                             \
		.worker.task = offsetof(struct worker, record.task),                               \
		.worker.account = offsetof(struct worker, record.account),                         \
		.worker.cell = offsetof(struct worker, cell),                                      \
		.worker.since_wall = offsetof(struct worker, since.wall),                          \
		.worker.since_cpu = offsetof(struct worker, since.cpu),                            \
		.worker.stamp = offsetof(struct worker, since.wall),                               \
		.worker.last_wall = offsetof(struct worker, last_read.wall),                       \
		.worker.last_cpu = offsetof(struct worker, last_read.cpu),                         \
		.worker.written_off = offsetof(struct worker, cpu.written_off),                    \
		.worker.ticks_in = offsetof(struct worker, ticks_in),                              \
		.worker.scheduler_cpu = offsetof(struct worker, scheduler_cpu),                    \
		.worker.next = offsetof(struct worker, next),                                      \
		.worker.index = offsetof(struct worker, index),                                    \
		.worker.tid = offsetof(struct worker, tid), .cell.size = sizeof(struct cell),      \
		.cell.running = offsetof(struct cell, running),                                    \
		.cell.cpu = offsetof(struct cell, cpu),                                            \
		.cell.parent = offsetof(struct cell, parent),                                      \
		.cell.account = offsetof(struct cell, account),                                    \
		.cell.next = offsetof(struct cell, next),                                          \
		.account.id = offsetof(grunning_account, id),                                      \
		.account.parent = offsetof(grunning_account, parent),                              \
		.account.cells = offsetof(grunning_account, cells),                                \
		.account.depth = offsetof(grunning_account, depth),                                \
		.account.path_length = offsetof(grunning_account, path_length),                    \
		.account.link = offsetof(grunning_account, link),                                  \
		.account.references = offsetof(grunning_account, references),                      \
		.account.path = offsetof(grunning_account, path),                                  \
		.task.size = sizeof(grunning_task), .task.id = offsetof(grunning_task, id),        \
		.task.seq = offsetof(grunning_task, ledger.seq),                                   \
		.task.state = offsetof(grunning_task, ledger.state),                               \
		.task.lastsched = offsetof(grunning_task, ledger.lastsched),                       \
		.task.ticks_in = offsetof(grunning_task, ledger.ticks_in),                         \
		.task.born = offsetof(grunning_task, born),                                        \
		.task.cpu = offsetof(grunning_task, ledger.cpu),                                   \
		.task.lastcpu = offsetof(grunning_task, ledger.lastcpu),                           \
		.task.switches = offsetof(grunning_task, ledger.switches),                         \
		.task.preemptions = offsetof(grunning_task, preemptions),                          \
		.task.account = offsetof(grunning_task, account),                                  \
		.task.worker = offsetof(grunning_task, worker),                                    \
		.task.stack_low = offsetof(grunning_task, stack_low),                              \
		.task.stack_high = offsetof(grunning_task, stack_high),                            \
		.task.saved_sp = offsetof(grunning_task, saved_sp),                                \
		.task.saved_pc = offsetof(grunning_task, saved_pc),                                \
		.task.name_seq = offsetof(grunning_task, name_seq),                                \
		.task.name = offsetof(grunning_task, name),                                        \
		.slab.first = offsetof(struct pool, slabs), .slab.size = SLAB_SIZE,                \
		.slab.next = offsetof(struct slab, next),                                          \
		.slab.carved = offsetof(struct slab, carved), .slab.objects = sizeof(struct slab), \
	}

#endif
