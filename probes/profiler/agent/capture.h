/* Filling in a sample from inside the process. All of it is async-signal-safe, on little stack. */
#ifndef GRUNNING_SAMPLE_CAPTURE_H
#define GRUNNING_SAMPLE_CAPTURE_H

#include "libgrunning/ledger/task.h"
#include "probes/profiler/agent/ring.h"

#include <ucontext.h>

/* Writes a sample of the code that a signal interrupted. `worker` is the caller's, or NULL. */
void capture_interrupted(const struct ring *ring, const ucontext_t *context,
			 const struct worker *worker, uint64_t weight);

/*
 * Reserves a sample of `task`, which may be NULL, with its labels and the stack that `registers`
 * point at, and with room for `extra` more bytes of stack. NULL if it is lost. Pair with
 * capture_end().
 */
struct sample *capture_begin(const struct ring *ring, const struct registers *registers,
			     const grunning_task *task, const grunning_account *account,
			     size_t extra);
void capture_end(const struct ring *ring, struct sample *sample);

/* capture_begin() for whatever the caller is running. `worker` is the caller's, or NULL. */
struct sample *capture_current(const struct ring *ring, const struct registers *registers,
			       const struct worker *worker);

/* Copies up to the first byte that is not mapped, and returns how many that was. */
size_t copy_readable(void *out, uint64_t address, size_t size);

#endif
