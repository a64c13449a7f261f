package grunning

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// ErrCPULimit is the cause of a context that WithCPULimit has canceled.
var ErrCPULimit = errors.New("grunning: CPU limit exceeded")

// The shortest times between two looks at an account: for a goroutine that
// asks, and for a timer.
const (
	minAskInterval   = 50 * time.Microsecond
	minTimerInterval = time.Millisecond
)

var epoch = time.Now()

// monotonic returns the time on a clock that can be kept in an integer.
func monotonic() time.Duration {
	return time.Since(epoch)
}

// lasts returns for how long an amount of CPU time is sure to last. That takes
// every CPU and not GOMAXPROCS, since cgo and system calls run beyond it.
func lasts(cpu time.Duration) time.Duration {
	const long = time.Hour // far from overflow when added to a clock
	if d := cpu / time.Duration(runtime.NumCPU()); d < long {
		return d
	}
	return long
}

// WithCPULimit returns a copy of parent that is canceled once a and its
// descendants have used limit more CPU time. Its Err is then context.Canceled,
// and from Go 1.20 on its context.Cause is ErrCPULimit.
//
// A timer watches the account, so a goroutine that waits on Done may learn of
// it a millisecond late, or a time slice late if every processor is busy. One
// that computes should call Err, which looks at the account itself when the
// limit may be near. The Err of a child with its own cancellation does not.
//
// The caller must call cancel when the work is done.
func WithCPULimit(parent context.Context, a *Account, limit time.Duration) (ctx context.Context, cancel context.CancelFunc) {
	c := &limitContext{account: a, start: a.CPUTime(), limit: limit}
	c.Context, c.cancel = withCancelCause(parent)
	c.watch()
	return c, func() {
		c.cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.timer != nil {
			c.timer.Stop()
		}
	}
}

type limitContext struct {
	context.Context
	cancel       func(cause error)
	account      *Account
	start, limit time.Duration
	safeUntil    atomic.Int64 // on the monotonic clock

	mu    sync.Mutex
	timer *time.Timer
}

func (c *limitContext) Err() error {
	if err := c.Context.Err(); err != nil || int64(monotonic()) < c.safeUntil.Load() {
		return err
	}
	c.check()
	return c.Context.Err()
}

// check cancels c if its limit is spent, or returns when to check again.
func (c *limitContext) check() time.Duration {
	now := monotonic()
	used := c.account.CPUTime() - c.start
	if used >= c.limit {
		c.cancel(ErrCPULimit)
		return 0
	}
	safe := lasts(c.limit - used)
	if safe < minAskInterval {
		safe = minAskInterval
	}
	c.safeUntil.Store(int64(now + safe))
	return safe
}

// watch checks the limit, now and until c is canceled.
func (c *limitContext) watch() {
	wait := c.check()
	if wait < minTimerInterval {
		wait = minTimerInterval
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.Context.Err() != nil || !supported:
	case c.timer == nil:
		c.timer = time.AfterFunc(wait, c.watch)
	default:
		c.timer.Reset(wait)
	}
}
