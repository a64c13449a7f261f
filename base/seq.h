/*
 * Sequence counters: one writer, who never waits, and any number of readers, whose work is bounded.
 * The counter is odd while a write is in progress.
 */
#ifndef GRUNNING_BASE_SEQ_H
#define GRUNNING_BASE_SEQ_H

#include "base/spinlock.h"

typedef uint32_t seq_t;

#define SEQ_TRIES 16

/*
 * A reader waits for a second or so: a writer that takes longer was stopped. Most of that is in
 * long sleeps, because on a busy machine each sleep lasts longer than was asked.
 */
#define SEQ_BACK_OFFS 512
#define SEQ_SLEEPS 256
#define SEQ_SLEEP (4 * MILLISECOND)

/* A signal handler may make a whole write of its own just before this one. */
static ALWAYS_INLINE void seq_write_begin(seq_t *seq)
{
	local_add(*seq, 1);
	signal_fence();
	__atomic_thread_fence(__ATOMIC_RELEASE); /* Pairs with seq_is_unchanged(). */
}

static ALWAYS_INLINE void seq_write_end(seq_t *seq)
{
	bump_release(*seq, 1); /* Pairs with the readers' first load. */
}

/* Whether the loads since `seen`, a load_acquire() of the counter, saw no write. */
static ALWAYS_INLINE bool seq_is_unchanged(const seq_t *seq, seq_t seen)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return !(seen & 1) && load(*seq) == seen;
}

/* Waits for the end of the first write that had not ended at `seen`. False if it does not end. */
static inline bool seq_wait(const seq_t *seq, seq_t seen)
{
	for (unsigned attempt = 0; load_acquire(*seq) == (seen | 1); attempt++) {
		if (attempt < SEQ_BACK_OFFS)
			back_off(attempt);
		else if (attempt < SEQ_BACK_OFFS + SEQ_SLEEPS)
			raw_sleep(SEQ_SLEEP);
		else
			return false;
	}
	return true;
}

/*
 * For readers of "closed total + interval in flight", who need not retry. If a write disturbed the
 * read, this waits until that write is over and returns true. The write brought the closed total up
 * to date, so that total alone, loaded now, is an answer that was true during the call. A writer
 * who switches every 20 ns cannot starve such a reader.
 */
static inline bool seq_read_overtaken(const seq_t *seq, seq_t seen)
{
	if (seq_is_unchanged(seq, seen))
		return false;
	seq_wait(seq, seen);
	return true;
}

/*
 * For readers who want several fields from one instant:
 *
 *     struct seq_read read = { .seq = &object->seq };
 *
 *     while (seq_read_next(&read))
 *             load the fields;
 *
 * If `read.whole` is false after that, each field is from an instant of its own.
 */
struct seq_read {
	const seq_t *seq;
	seq_t seen;
	unsigned tries;
	bool whole;
};

static inline bool seq_read_next(struct seq_read *read)
{
	if (read->tries) {
		read->whole = seq_is_unchanged(read->seq, read->seen);
		if (read->whole || read->tries == SEQ_TRIES || !seq_wait(read->seq, read->seen))
			return false;
	}
	read->tries++;
	read->seen = load_acquire(*read->seq);
	return true;
}

#endif
