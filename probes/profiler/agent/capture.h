/* Filling in a sample from inside the process. All of it is async-signal-safe, on little stack. */
#ifndef GRUNNING_AGENT_CAPTURE_H
#define GRUNNING_AGENT_CAPTURE_H

#include "base/atomic.h"
#include "probes/inspect/layout.h"
#include "probes/profiler/agent/ring.h"

#include <ucontext.h>

/* NULL until libgrunning's constructor has run: the library may be in mid-dlopen(). */
static inline const struct grunning_debug *initialized_ledger(const struct sample_ring *ring)
{
	const struct grunning_debug *debug = (const void *)load(ring->header->config.debug);

	return debug && debug->worker_tls_offset ? debug : NULL;
}

/* As much of it as a record holds. */
static inline size_t account_path_length(const struct grunning_offsets *offsets,
					 const grunning_account *account)
{
	return min64(FIELD(uint32_t, account, offsets->account.path_length),
		     SAMPLE_ACCOUNT_SIZE - 1);
}

/* Writes a sample of the code that a signal interrupted. */
void capture_interrupted(const struct sample_ring *ring, const ucontext_t *context,
			 uint64_t weight);

/*
 * Reserves a sample of `task`, which may be NULL, with its labels and the stack that `registers`
 * point at, and with room for `extra` more bytes of stack. NULL if it is lost. Pair with
 * capture_end().
 */
struct sample *capture_begin(const struct sample_ring *ring, const struct registers *registers,
			     const struct grunning_offsets *offsets, const grunning_task *task,
			     const grunning_account *account, size_t extra);
void capture_end(const struct sample_ring *ring, struct sample *sample);

/* capture_begin() for the task and the account that the calling thread is running. */
struct sample *capture_current(const struct sample_ring *ring, const struct registers *registers);

/* Copies up to the first byte that is not mapped, and returns how many that was. */
size_t copy_readable(void *out, uint64_t address, size_t size);

/* Adds a second piece of stack, for which capture_begin() was given `extra` room. */
void capture_second_piece(struct sample *sample, uint64_t start, size_t size);

extern HIDDEN bool capture_avoids_vm_readv;

#endif
