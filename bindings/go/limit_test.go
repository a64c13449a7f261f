package grunning_test

import (
	"context"
	"math"
	"runtime"
	"sync"
	"testing"
	"time"

	"grunning"
)

// cause is context.Cause, where Go has it.
var cause func(context.Context) error

func checkCause(t *testing.T, ctx context.Context, want error) {
	t.Helper()
	if ctx.Err() != context.Canceled {
		t.Errorf("Err() = %v", ctx.Err())
	}
	if cause != nil && cause(ctx) != want {
		t.Errorf("cause = %v, want %v", cause(ctx), want)
	}
}

// With one processor no timer fires until the goroutine is preempted.
func TestLimitStopsGoroutineThatAsks(t *testing.T) {
	needClocks(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	tenant := newTenant(t)
	burnIn(tenant, 10*ms) // Only what comes later counts.
	before := tenant.CPUTime()
	ctx, cancel := grunning.WithCPULimit(background, tenant, 2*ms)
	defer cancel()
	tenant.Do(ctx, func(ctx context.Context) {
		for ctx.Err() == nil && grunning.CPUTime() < time.Second {
		}
	})
	within(t, "CPUTime", tenant.CPUTime()-before, 2*ms, 8*ms)
	checkCause(t, ctx, grunning.ErrCPULimit)
}

func TestLimitCountsDescendantsAndClosesDone(t *testing.T) {
	needClocks(t)
	tenant := newTenant(t)
	limited, cancel := grunning.WithCPULimit(background, tenant, 30*ms)
	defer cancel()
	ctx, stop := context.WithTimeout(limited, time.Minute)
	defer stop()

	var wg sync.WaitGroup
	for i := 0; i < 4; i++ {
		wg.Add(1)
		go newAccount(t, tenant, "worker").Do(ctx, func(ctx context.Context) {
			defer wg.Done()
			for {
				select {
				case <-ctx.Done():
					return
				default:
					burn(ms / 10)
					runtime.Gosched()
				}
			}
		})
	}
	wg.Wait()
	within(t, "CPUTime", tenant.CPUTime(), 30*ms, time.Second)
	checkCause(t, ctx, grunning.ErrCPULimit)
}

func TestLimitIgnoresWaitsAndOtherAccounts(t *testing.T) {
	tenant := newTenant(t)
	ctx, cancel := grunning.WithCPULimit(background, tenant, 15*ms)
	tenant.Do(ctx, func(context.Context) { time.Sleep(30 * ms) })
	if grunning.Supported() {
		burnIn(newTenant(t), 30*ms)
	}
	if err := ctx.Err(); err != nil {
		t.Errorf("Err() = %v after %v", err, tenant.CPUTime())
	}
	cancel()
	checkCause(t, ctx, context.Canceled)
}

func TestLimitAtTheExtremes(t *testing.T) {
	tenant := newTenant(t)
	for _, limit := range []time.Duration{0, -1, math.MinInt64} {
		ctx, cancel := grunning.WithCPULimit(background, tenant, limit)
		<-ctx.Done()
		cancel()
		checkCause(t, ctx, grunning.ErrCPULimit)
	}

	parent, cancelParent := context.WithCancel(background)
	ctx, cancel := grunning.WithCPULimit(parent, tenant, math.MaxInt64)
	defer cancel()
	if err := ctx.Err(); err != nil {
		t.Errorf("Err() = %v with the largest limit", err)
	}
	cancelParent()
	checkCause(t, ctx, context.Canceled)
}

func TestLimiterHoldsTheRate(t *testing.T) {
	needClocks(t)
	const workers, piece, rate, burst = 4, ms, 0.2, 5 * ms
	tenant := newTenant(t)
	start := time.Now()
	limiter := grunning.NewLimiter(tenant, rate, burst)
	var wg sync.WaitGroup
	for i := 0; i < workers; i++ {
		wg.Add(1)
		go tenant.Do(background, func(ctx context.Context) {
			defer wg.Done()
			for i := 0; i < 15; i++ {
				if err := limiter.Wait(ctx); err != nil {
					t.Error(err)
				}
				burn(piece)
			}
		})
	}
	wg.Wait()
	allowed := time.Duration(rate*float64(time.Since(start))) + burst + workers*piece
	within(t, "CPUTime", tenant.CPUTime(), 59*ms, allowed+5*ms)
}

func TestLimiterWaitEndsWithItsContext(t *testing.T) {
	needClocks(t)
	tenant := newTenant(t)
	limiter := grunning.NewLimiter(tenant, 1e-300, 0)
	if err := limiter.Wait(background); err != nil {
		t.Fatal(err)
	}
	burnIn(tenant, ms)

	ctx, cancel := context.WithTimeout(background, 10*ms)
	defer cancel()
	errs := make(chan error)
	for i := 0; i < 3; i++ {
		go func() { errs <- limiter.Wait(ctx) }()
	}
	for i := 0; i < 3; i++ {
		if err := <-errs; err != context.DeadlineExceeded {
			t.Errorf("Wait() = %v", err)
		}
	}
}

func TestLimiterRefusesNonsense(t *testing.T) {
	for _, c := range []struct {
		rate  float64
		burst time.Duration
	}{{0, 0}, {-1, 0}, {math.NaN(), 0}, {math.Inf(1), 0}, {1, -1}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("NewLimiter(%v, %v) did not panic", c.rate, c.burst)
				}
			}()
			grunning.NewLimiter(nil, c.rate, c.burst)
		}()
	}
}
