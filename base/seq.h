/*
 * Sequence counters: one writer, who never waits, and any number of readers. The counter is odd
 * while a write is in progress.
 */
#ifndef GRUNNING_SEQ_H
#define GRUNNING_SEQ_H

#include "base/spinlock.h"

typedef uint32_t seq_t;

static ALWAYS_INLINE void seq_write_begin(seq_t *seq)
{
	bump(*seq, 1);
	__atomic_thread_fence(__ATOMIC_RELEASE); /* Pairs with seq_read_retry(). */
}

static ALWAYS_INLINE void seq_write_end(seq_t *seq)
{
	bump_release(*seq, 1); /* Pairs with the readers' first load. */
}

static inline seq_t seq_read_begin(const seq_t *seq)
{
	for (unsigned attempt = 0;; attempt++) {
		seq_t seen = load_acquire(*seq);

		if (!(seen & 1))
			return seen;
		back_off(attempt);
	}
}

static ALWAYS_INLINE bool seq_read_retry(const seq_t *seq, seq_t seen)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return load(*seq) != seen;
}

/*
 * For readers of "closed total + slice in flight", who need not retry. `seen` is a plain
 * load_acquire() of the counter. If a write disturbed the read, this waits until that write is over
 * and returns true. The write closed the slice, so the closed total alone, loaded now, is an answer
 * that was true during the call. A writer who switches every 20 ns cannot starve such a reader.
 */
static inline bool seq_read_overtaken(const seq_t *seq, seq_t seen)
{
	if (!(seen & 1) && !seq_read_retry(seq, seen))
		return false;
	for (unsigned attempt = 0; load_acquire(*seq) == (seen | 1); attempt++)
		back_off(attempt);
	return true;
}

#endif
