/*
 * A task's running time and its two kinds of reader, in as few states as runtime.pml can use. Locals
 * are zeroed after their last use, so that states which differ only in those are one.
 *
 * ledger.pml has the steps of the C code, and store buffers. Here memory is sequentially consistent
 * but for one reordering, which is written out in ledger_move().
 */

/* Time passes only when somebody looks, which hides no behaviour and saves many states. */
byte clock;

inline read_clock(into) {
	atomic {
		if
		:: clock < TICKS -> clock++
		:: true
		fi;
		into = clock
	}
}

/* The task is born at 0. All states but RUNNING are one here. */
bool running;
byte lastsched;
byte runningnanos;
byte othernanos;
byte mark;

/*
 * The sequence counter, as all that readers can tell from it: whether it is odd, and for each read
 * in progress, whether a write has ended since that began. So it needs no bound.
 */
bool odd;
byte reading;
byte overtaken;

#define ME (1 << _pid)
#define undisturbed (!odd && !(overtaken & ME))

inline read_begin() {
	reading = reading | ME
}

inline read_end() {
	reading = reading & ~ME;
	overtaken = overtaken & ~ME
}

/* Not in the C code: the most that the task itself, and that any observer, has been told. */
byte own_latest;
byte observed_latest;

/*
 * The clock is read before the counter is odd. The C code says the opposite, but the store can wait
 * in a buffer: this is how an observer gets a later timestamp and still sees the slice open.
 */
inline ledger_move(to_running) {
	read_clock(now);
	odd = true;
	atomic {
		if
		:: running -> runningnanos = runningnanos + now - lastsched
		:: else -> othernanos = othernanos + now - lastsched
		fi
	}
	atomic { lastsched = now; now = 0 }
	running = to_running;
	atomic {
		assert(runningnanos + othernanos == lastsched); /* conservation */
		odd = false;
		overtaken = reading
	}
}

/* The two wrong ways to write a ledger, as in seam.c. */
inline restart_slice() {
	read_clock(lastsched)
}

inline add_slice() {
	atomic {
		read_clock(now);
		runningnanos = runningnanos + now - lastsched;
		now = 0
	}
}

/* grunning_time(). A signal handler may record a switch at any point, which the read notices. */
inline read_own_time() {
	read_begin();
	read_clock(total);
	total = total + runningnanos;
	total = total - lastsched;
	atomic {
		if
		:: undisturbed || FAULT == NO_OWN_RETRY ->
		   assert(total >= own_latest);
		   own_latest = total
		:: else /* It is thrown away, and the caller's next step may be to try again. */
		fi;
		total = 0;
		read_end()
	}
}

/* grunning_task_time(). */
inline observe() {
	atomic {
		least = (observed_latest > own_latest -> observed_latest : own_latest);
		before = mark
	}
	read_begin();
	total = runningnanos;
	if
	:: running ->
	   total = total - lastsched;
	   atomic { read_clock(now); total = total + now; now = 0 }
	:: !running
	fi;
	if /* seq_read_overtaken() */
	:: atomic { undisturbed -> read_end() }
	:: atomic { overtaken & ME -> read_end(); total = 0 }
	   total = runningnanos
	fi;
	atomic { /* high_water(): a loop of compare-and-swap that only raises is an atomic maximum */
		mark = (total > mark -> total : mark);
		total = (before > total && FAULT != NO_MARK -> before : total);
		assert(total >= least && total <= clock);
		observed_latest = (total > observed_latest -> total : observed_latest);
		least = 0;
		before = 0;
		total = 0
	}
}
