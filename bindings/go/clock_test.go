package grunning_test

import (
	"math"
	"runtime"
	"testing"
	"time"

	"grunning"
)

func TestElapsedAndDifference(t *testing.T) {
	for _, c := range []struct{ a, b, elapsed, difference time.Duration }{
		{3, 10, 7, 7},
		{10, 3, 0, 7},
		{5, 5, 0, 0},
		{-4, 4, 8, 8},
		{math.MinInt64, math.MaxInt64, math.MaxInt64, math.MaxInt64},
		{0, math.MinInt64, 0, math.MaxInt64},
	} {
		if got := grunning.Elapsed(c.a, c.b); got != c.elapsed {
			t.Errorf("Elapsed(%d, %d) = %d, want %d", c.a, c.b, got, c.elapsed)
		}
		if got := grunning.Difference(c.a, c.b); got != c.difference {
			t.Errorf("Difference(%d, %d) = %d, want %d", c.a, c.b, got, c.difference)
		}
	}
}

func TestClocksDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(100, func() { grunning.Time(); grunning.CPUTime() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestNewGoroutineStartsAtZero(t *testing.T) {
	needClocks(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that each reuses the g of the last
	for i := 0; i < 4; i++ {
		start, first := time.Now(), make(chan [3]time.Duration)
		go func() {
			clocks := [3]time.Duration{grunning.Time(), grunning.CPUTime(), time.Since(start)}
			burn(10 * ms)
			first <- clocks
		}()
		clocks := <-first
		runtime.Gosched()
		within(t, "Time", clocks[0], 0, clocks[2]+ms)
		within(t, "CPUTime", clocks[1], 0, 5*ms)
	}
}

func TestSharesFollowWork(t *testing.T) {
	needClocks(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))

	// Each takes turns with the others, on one thread, and must see none of their time.
	const turns = 20
	used := make([]chan time.Duration, 4)
	for i := range used {
		used[i] = make(chan time.Duration)
		go func(i int) {
			var burnt time.Duration
			for turn := 0; turn < turns; turn++ {
				burnt += burn(time.Duration(i+1) * ms / 2)
				runtime.Gosched()
			}
			used[i] <- grunning.CPUTime() - burnt
		}(i)
	}
	for i := range used {
		within(t, "CPUTime beyond its own work", <-used[i], 0, 9*ms)
	}
}
