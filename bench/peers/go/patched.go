//go:build patched

// The operations that need the clock which ../patch-go adds.
package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

func init() {
	operations["clock"] = clock
	operations["backsteps"] = backsteps
}

func clock(count int) {
	first := runtime.RunningNanos()
	last := first
	for range count {
		last = runtime.RunningNanos()
	}
	require(last > first)
}

type tally struct{ reads, steps, longest int64 }

func readUntil(stop *atomic.Bool) (t tally) {
	for last := int64(0); !stop.Load(); t.reads++ {
		now := runtime.RunningNanos()
		if now < last {
			t.steps++
			t.longest = max(t.longest, last-now)
		}
		last = now
	}
	return t
}

// One reader leaves a processor to the collector, which then gets the most scans done.
func backsteps(seconds int) {
	var stop atomic.Bool
	result := make(chan tally)
	go func() { result <- readUntil(&stop) }()
	scans := 0
	for start := time.Now(); time.Since(start) < time.Duration(seconds)*time.Second; scans++ {
		runtime.GC()
	}
	stop.Store(true)
	t := <-result
	fmt.Println(t.reads, scans, t.steps, t.longest)
}
