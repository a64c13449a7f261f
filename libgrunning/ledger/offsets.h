/* The ledger's structs, as <grunning/debug.h> publishes them. */
#ifndef GRUNNING_OFFSETS_H
#define GRUNNING_OFFSETS_H

#include "libgrunning/ledger/path.h"
#include "libgrunning/ledger/stopwatch.h"

_Static_assert(offsetof(struct self, worker) == 0, "worker_tls_offset locates all of gr_self");

/* clang-format off */
#define LEDGER_OFFSETS { \
	.size = sizeof(struct grunning_offsets), \
	.clock.skew = offsetof(struct clock, skew), \
	.clock.ns_per_tick = offsetof(struct clock, ns_per_tick), \
	.clock.ticks_per_ns = offsetof(struct clock, ticks_per_ns), \
	.clock.counter = offsetof(struct clock, counter), \
	.thread.busy = offsetof(struct self, busy), \
	.thread.plain_account = offsetof(struct self, plain_account), \
	.worker.size = sizeof(struct worker), \
	.worker.seq = offsetof(struct worker, seq), \
	.worker.state = offsetof(struct worker, state), \
	.worker.task = offsetof(struct worker, task), \
	.worker.account = offsetof(struct worker, account), \
	.worker.cell = offsetof(struct worker, cell), \
	.worker.since_wall = offsetof(struct worker, since.wall), \
	.worker.since_cpu = offsetof(struct worker, since.cpu), \
	.worker.stamp = offsetof(struct worker, cpu.last), \
	.worker.last_wall = offsetof(struct worker, cpu.last), \
	.worker.last_cpu = GRUNNING_NO_FIELD, \
	.worker.written_off = offsetof(struct worker, cpu.written_off), \
	.worker.ticks_in = offsetof(struct worker, ticks_in), \
	.worker.scheduler_cpu = offsetof(struct worker, scheduler_cpu), \
	.worker.next = offsetof(struct worker, next), \
	.worker.index = offsetof(struct worker, index), \
	.worker.tid = offsetof(struct worker, tid), \
	.cell.size = sizeof(struct cell), \
	.cell.running = offsetof(struct cell, usage.running), \
	.cell.cpu = offsetof(struct cell, usage.cpu), \
	.cell.parent = offsetof(struct cell, parent), \
	.cell.account = offsetof(struct cell, account), \
	.cell.next = offsetof(struct cell, next), \
	.account.id = offsetof(grunning_account, id), \
	.account.parent = offsetof(grunning_account, parent), \
	.account.cells = offsetof(grunning_account, cells), \
	.account.depth = offsetof(grunning_account, depth), \
	.account.path_length = offsetof(grunning_account, path_length), \
	.account.link = offsetof(grunning_account, link), \
	.account.references = offsetof(grunning_account, references), \
	.account.path = offsetof(grunning_account, path), \
	.task.size = sizeof(grunning_task), \
	.task.id = offsetof(grunning_task, id), \
	.task.seq = offsetof(grunning_task, ledger.seq), \
	.task.state = offsetof(grunning_task, ledger.state), \
	.task.lastsched = offsetof(grunning_task, ledger.lastsched), \
	.task.ticks_in = offsetof(grunning_task, ledger.ticks_in), \
	.task.born = offsetof(grunning_task, born), \
	.task.cpu = GRUNNING_NO_FIELD, \
	.task.lastcpu = GRUNNING_NO_FIELD, \
	.task.switches = offsetof(grunning_task, ledger.switches), \
	.task.preemptions = offsetof(grunning_task, preemptions), \
	.task.account = offsetof(grunning_task, account), \
	.task.worker = offsetof(grunning_task, worker), \
	.task.stack_low = offsetof(grunning_task, stack_low), \
	.task.stack_high = offsetof(grunning_task, stack_high), \
	.task.saved_sp = offsetof(grunning_task, saved_sp), \
	.task.saved_pc = offsetof(grunning_task, saved_pc), \
	.task.name_seq = offsetof(grunning_task, name_seq), \
	.task.name = offsetof(grunning_task, name), \
	.slab.first = offsetof(struct pool, slabs), \
	.slab.size = SLAB_SIZE, \
	.slab.next = offsetof(struct slab, next), \
	.slab.carved = offsetof(struct slab, carved), \
	.slab.objects = sizeof(struct slab), \
	.task_usage.off_cpu = offsetof(grunning_task, ledger.off_cpu), \
	.task_usage.settled_cpu = offsetof(grunning_task, ledger.settled.cpu), \
	.task_usage.charged = offsetof(grunning_task, charged), \
	.cell_off_cpu = offsetof(struct cell, usage.off_cpu), \
	.path.size = sizeof(struct path), \
	.path.of_account = offsetof(grunning_account, shared), \
	.path.id = offsetof(struct path, id), \
	.path.parent = offsetof(struct path, parent), \
	.path.link = offsetof(struct path, link), \
	.path.ended = offsetof(struct path, ended), \
	.path.other = offsetof(struct path, other), \
	.path.accounts = offsetof(struct path, accounts), \
	.path.name_length = offsetof(struct path, name_length), \
	.path.name = offsetof(struct path, name), \
	.totals.size = sizeof(struct path_totals), \
	.totals.executions = offsetof(struct path_totals, executions), \
	.totals.running = offsetof(struct path_totals, usage.running), \
	.totals.cpu = offsetof(struct path_totals, usage.cpu), \
	.totals.off_cpu = offsetof(struct path_totals, usage.off_cpu), \
	.totals.cpu_histogram = offsetof(struct path_totals, cpu_histogram), \
	.stopwatch.list = offsetof(struct grunning_debug, stopwatches), \
	.stopwatch.next = offsetof(grunning_stopwatch, next), \
	.stopwatch.name = offsetof(grunning_stopwatch, name), \
	.stopwatch.times = offsetof(grunning_stopwatch, total.laps), \
	.terms.weight = offsetof(grunning_account, terms.weight), \
	.terms.priority = offsetof(grunning_account, terms.priority), \
	.terms.rate_ns = offsetof(grunning_account, terms.rate_ns), \
	.terms.limit_ns = offsetof(grunning_account, terms.limit_ns), \
	.terms.stopped = offsetof(grunning_account, terms.stopped), \
	.processors = offsetof(struct clock, processors), \
	.last_path_id = offsetof(struct grunning_debug, last_path_id), \
}
/* clang-format on */

#endif
