package grunning

import (
	"math"
	"time"
)

// Time returns the wall time that the calling goroutine has spent running.
// That leaves out its waits, system calls and cgo calls, and takes in whatever
// time the operating system gave to others while it ran. It never goes back.
func Time() time.Duration {
	return time.Duration(ledger.Time())
}

// CPUTime returns the CPU time that the calling goroutine has used: in Go code,
// in garbage collection that its allocations made it assist, in cgo calls and
// in the kernel. Time that the operating system gave to others is not in it.
// It never goes back.
func CPUTime() time.Duration {
	return time.Duration(ledger.CPUTime())
}

// Elapsed returns end - start, or 0 if that would be negative.
// It saturates at the largest Duration.
func Elapsed(start, end time.Duration) time.Duration {
	switch {
	case end <= start:
		return 0
	case end-start < 0:
		return math.MaxInt64
	}
	return end - start
}

// Difference returns the distance between a and b.
// It saturates at the largest Duration.
func Difference(a, b time.Duration) time.Duration {
	return Elapsed(a, b) + Elapsed(b, a)
}
