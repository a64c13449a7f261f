package grunning_test

import (
	"context"
	"flag"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"grunning"
)

var reads = flag.Int64("reads", 2e7, "how many reads of the clocks TestNeverGoesBack makes")

// pull calls f on a coroutine and on the caller by turns, where Go has them.
var pull = func(f func(*reader), r *reader) { f(r) }

// A reader checks the clocks of one goroutine.
type reader struct {
	running, cpu time.Duration
	stress       *stress
}

type stress struct {
	reads, steps atomic.Int64
}

// The race detector has nothing to find in the loop, and would take most of its time.
//
//go:norace
func (r *reader) read(n int) {
	var steps int64
	for i := 0; i < n; i += 2 {
		running, cpu := grunning.Time(), grunning.CPUTime()
		if running < r.running || cpu < r.cpu {
			steps++
		}
		r.running, r.cpu = running, cpu
	}
	r.stress.reads.Add(int64(n))
	r.stress.steps.Add(steps)
}

// descend reads at every depth of a stack that has to grow.
func (r *reader) descend(depth int) byte {
	var frame [512]byte
	if r.read(100); depth > 0 {
		frame[depth] = r.descend(depth - 1)
	}
	return frame[depth/2]
}

// inNewGoroutine runs f with clocks of its own.
func (r *reader) inNewGoroutine(f func(*reader)) {
	done := make(chan bool)
	go func() {
		defer close(done)
		f(&reader{stress: r.stress})
	}()
	<-done
	r.read(2)
}

func TestNeverGoesBack(t *testing.T) {
	needClocks(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	tenant := newTenant(t)

	const batch = 20000
	activities := []func(*reader){
		func(r *reader) { r.read(50 * batch) }, // long enough to be preempted by signal
		func(r *reader) { r.inNewGoroutine(func(r *reader) { r.descend(batch / 100) }) },
		func(r *reader) {
			for i := 0; i < 20; i++ {
				r.read(batch / 20)
				syscall.Getppid()
				syscall.Close(-1)
			}
			sleepInKernel(time.Microsecond)
		},
		func(r *reader) {
			r.inNewGoroutine(func(r *reader) {
				runtime.LockOSThread() // The thread ends with the goroutine.
				r.read(5 * batch)
			})
		},
		func(r *reader) { pull(func(r *reader) { r.read(batch / 20) }, r) },
		func(r *reader) {
			request, _ := grunning.NewAccount(tenant, "request")
			defer request.Release()
			request.Do(background, func(context.Context) {
				r.read(batch)
				runtime.Gosched()
			})
		},
	}

	var (
		s      stress
		wg     sync.WaitGroup
		rounds = make([]int, len(activities))
	)
	repeat := func(f func()) {
		wg.Add(1)
		go func() {
			defer wg.Done()
			for f(); s.reads.Load() < *reads; {
				f()
			}
		}()
	}
	tenant.Do(background, func(context.Context) {
		for i := range activities {
			i, r := i, &reader{stress: &s}
			repeat(func() { activities[i](r); rounds[i]++ })
		}
	})

	collections, observations := 0, 0
	repeat(func() { runtime.GC(); collections++ })
	var last [4]time.Duration
	repeat(func() {
		var root *grunning.Account
		now := [4]time.Duration{tenant.Time(), tenant.CPUTime(), root.Time(), root.CPUTime()}
		for i := range now {
			if now[i] < last[i] {
				s.steps.Add(1)
			}
		}
		last = now
		observations++
		runtime.Gosched()
	})
	wg.Wait()

	t.Logf("%d steps back in %d reads, beside %d collections and %d reads of accounts", s.steps.Load(), s.reads.Load(), collections, 4*observations)
	t.Logf("rounds of spinning, stack growth, system calls, thread exit, iter.Pull and accounts: %v", rounds)
	if s.steps.Load() != 0 {
		t.Fail()
	}
}
