package grunning

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

// A Limiter holds an account and its descendants to a rate of CPU use, if their
// goroutines call Wait before each piece of work.
//
// Work that takes more than the account has saved leaves a debt, and Wait
// blocks until that is paid. So over time the account gets its rate, however
// large the pieces are.
//
// A Limiter may be used by any goroutines at once.
type Limiter struct {
	safeUntil atomic.Int64 // on the monotonic clock; no debt is possible before
	account   *Account

	// turn is held by the one goroutine that may use the bucket and sleep on
	// a timer. The others queue for it, in order.
	turn   chan struct{}
	bucket bucket
}

// NewLimiter returns a Limiter that lets a use rate CPUs on average: 0.5 is half
// a second of CPU time each second. The account starts with burst, and saves up
// no more than that. NewLimiter panics unless rate is positive and finite, and
// burst is not negative.
func NewLimiter(a *Account, rate float64, burst time.Duration) *Limiter {
	if !(rate > 0) || math.IsInf(rate, 0) || burst < 0 {
		panic("grunning: NewLimiter needs a positive, finite rate and a burst that is not negative")
	}
	return &Limiter{
		account: a,
		turn:    make(chan struct{}, 1),
		bucket:  bucket{rate: rate, burst: float64(burst), balance: float64(burst), now: monotonic(), used: a.CPUTime()},
	}
}

// Wait blocks until the account is within its rate, and returns nil. If ctx is
// done first, it returns ctx's error.
func (l *Limiter) Wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil || int64(monotonic()) < l.safeUntil.Load() {
		return err
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		now := monotonic()
		credit, wait := l.bucket.update(now, l.account.CPUTime())
		if wait == 0 {
			l.safeUntil.Store(int64(now + lasts(credit)))
			return nil
		}
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-ctx.Done():
			timer.Stop()
			return ctx.Err()
		}
	}
}

// A bucket is a token bucket of nanoseconds of CPU time, whose balance may be negative.
type bucket struct {
	rate, burst, balance float64
	now, used            time.Duration // at the last update
	waiting              bool          // the last update found a debt
}

// update sets what the account has used against what it has earned. It returns
// either the credit that is left, or how long to wait.
func (b *bucket) update(now, used time.Duration) (credit, wait time.Duration) {
	// A timer fires late, and with a small burst the account would never get
	// back what it earned meanwhile.
	most := b.burst
	if b.waiting {
		most += b.rate * float64(timerSlack)
	}
	b.balance = math.Min(math.Max(most, b.balance), b.balance+b.rate*float64(now-b.now)-float64(used-b.used))
	b.now, b.used, b.waiting = now, used, b.balance < 0

	const long = float64(time.Hour) // in range of a Duration
	if b.waiting {
		return 0, time.Duration(math.Min(math.Ceil(-b.balance/b.rate), long))
	}
	return time.Duration(math.Min(b.balance, long)), 0
}

// timerSlack is how late a timer usually fires, at most.
const timerSlack = 2 * time.Millisecond
