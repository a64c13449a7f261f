package grunning

import (
	"errors"
	"runtime"
	"unsafe"
)

// The types here are declared again in cmd/overlay/_runtime. They have no
// names of their own, so the two declarations are one type for as long as they
// agree, and an overlay that does not agree is not used.

// A node is what the runtime charges. Accounts form one tree of nodes, and the
// series of the metrics form another. nil is the root of both.
type node = struct {
	Running, CPU int64          // nanoseconds, descendants included; atomic
	Parent       unsafe.Pointer // *node
	Series       unsafe.Pointer // *node; where an account is also charged

	// While both are zero, no thread has anything to charge to the account,
	// and a reader need not ask them. Both are atomic.
	Threads  uint32 // how many threads are in this very account
	Interior uint32 // 1 once it has had a child
}

type ledgerFuncs = struct {
	// The calling goroutine's clocks.
	Time, CPUTime func() int64

	// Enter moves the calling goroutine, and returns where it was.
	Enter func(*node) *node

	// Read returns an account's totals. It first charges what is pending for
	// the account and its descendants, to their series too.
	Read func(*node) (running, cpu int64)

	// The calling goroutine's profiler labels.
	Labels    func() unsafe.Pointer
	SetLabels func(unsafe.Pointer)

	// Stats reports whether the wall clock is the CPU's counter, whether any
	// thread has a perf page, how many threads there are, and how often the
	// wall clock's source has gone back.
	Stats func() (counter, pages bool, threads, steps int64)

	// Complaint says which environment variable was ignored, if any.
	Complaint string
}

var ledger, supported = findLedger()

func findLedger() (ledgerFuncs, bool) {
	if hooked, ok := any(new(runtime.Frames)).(interface{ Grunning() ledgerFuncs }); ok {
		return hooked.Grunning(), true
	}
	return ledgerFuncs{
		Time:    func() int64 { return 0 },
		CPUTime: func() int64 { return 0 },
		Read:    func(*node) (running, cpu int64) { return 0, 0 },
	}, false
}

// Supported reports whether this program has the clocks.
func Supported() bool {
	return supported
}

// Require returns nil if this program has the clocks, and otherwise an error
// that says how to get them. It also reports a bad value of GRUNNING_CLOCK or
// GRUNNING_CPU_CLOCK, with which the clocks work but may be slower.
func Require() error {
	switch {
	case runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64":
		return errors.New("grunning: no clocks on " + runtime.GOOS + "/" + runtime.GOARCH +
			", only on linux/amd64 and linux/arm64")
	case !supported:
		return errors.New("grunning: built with no overlay, or with one for another toolchain or " +
			`version of this package; use go build -overlay "$(go run grunning/cmd/overlay)"`)
	case ledger.Complaint != "":
		return errors.New("grunning: " + ledger.Complaint)
	}
	return nil
}
