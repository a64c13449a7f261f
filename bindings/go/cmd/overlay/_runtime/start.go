//go:build linux && (amd64 || arm64)

// Start-up, and the way in for package grunning.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// grunningGoVersion is the release whose sources are in this overlay.
const grunningGoVersion = "GOVERSION"

// grunningComplaint is what is wrong with the environment, if anything.
var grunningComplaint string

// grunningHookSchedinit runs on the first thread, before any goroutine.
func grunningHookSchedinit() {
	grunningCheckVersion()

	switch gogetenv("GRUNNING_CPU_CLOCK") {
	case "":
	case "perf":
		grunningPages = grunningPagesAlways
	case "threshold":
		grunningPages = grunningPagesNever
	default:
		grunningPages = grunningPagesNever
		grunningComplaint = "GRUNNING_CPU_CLOCK must be perf or threshold"
	}

	switch gogetenv("GRUNNING_CLOCK") {
	case "":
		if grunningCounterIsTrusted() {
			grunningCalibrate()
		}
	case "tsc":
		grunningCalibrate()
	case "monotonic":
	default:
		grunningComplaint = "GRUNNING_CLOCK must be tsc or monotonic"
	}

	for i := 0; i < 4; i++ {
		start := grunningWall(grunningScale)
		grunningKernelCPU(grunningOwnClock)
		if cost := grunningWall(grunningScale) - start; i == 0 || cost < grunningSyscallCost {
			grunningSyscallCost = cost
		}
	}
}

// grunningCheckVersion catches a toolchain that was upgraded in place. The
// overlay would then mix one release's scheduler with the rest of another.
func grunningCheckVersion() {
	n := len(grunningGoVersion)
	if v := buildVersion; len(v) >= n && v[:n] == grunningGoVersion && (len(v) == n || v[n] == ' ' || v[n] == '-') {
		return
	}
	print("grunning: this program was built by ", buildVersion, " with an overlay made for ", grunningGoVersion, "\n")
	print("grunning: build it again, with the overlay from: GOFLAGS= go run grunning/cmd/overlay\n")
	exit(2)
}

// grunningCalibrate measures the counter's rate, to about 50 parts a million.
func grunningCalibrate() {
	ticks0, nanos0 := grunningReadBoth()
	for i := 0; i < 10; i++ { // A signal cuts a sleep short.
		usleep(500)
		ticks, nanos := grunningReadBoth()
		if nanos-nanos0 >= 500*1000 && ticks > ticks0 {
			grunningScale = uint64(float64(nanos-nanos0) / float64(ticks-ticks0) * (1 << 32))
			return
		}
	}
}

// grunningReadBoth returns the counter and the monotonic clock at one instant.
// The tightest of a few tries is one that no interrupt stretched.
func grunningReadBoth() (ticks, nanos int64) {
	var tightest int64
	for i := 0; i < 16; i++ {
		before := nanotime1()
		counter := grunningCounter(1 << 32)
		if width := nanotime1() - before; i == 0 || width < tightest {
			tightest, ticks, nanos = width, counter, before+width/2
		}
	}
	return ticks, nanos
}

func grunningStats() (counter, pages bool, threads, steps int64) {
	for t := grunningFirstThread(); t != nil; t = t.next {
		threads += int64(1 - atomic.Load(&t.free))
		steps += grunningLoad(&t.clock.steps)
		pages = pages || atomic.Loaduintptr(&t.clock.page) != 0
	}
	return grunningScale != 0, pages, threads, steps
}

// grunningLedger is ledgerFuncs in package grunning, which explains it.
type grunningLedger = struct {
	Time, CPUTime func() int64
	Enter         func(*grunningAccount) *grunningAccount
	Read          func(*grunningAccount) (running, cpu int64)
	Labels        func() unsafe.Pointer
	SetLabels     func(unsafe.Pointer)
	Stats         func() (counter, pages bool, threads, steps int64)
	Complaint     string
}

// Grunning is for package grunning alone. It is a method so that the package
// can look for it with a type assertion, and still builds without the overlay.
func (*Frames) Grunning() grunningLedger {
	return grunningLedger{
		Time:      grunningTime,
		CPUTime:   grunningCPUTime,
		Enter:     grunningEnter,
		Read:      grunningRead,
		Labels:    runtime_getProfLabel,
		SetLabels: runtime_setProfLabel,
		Stats:     grunningStats,
		Complaint: grunningComplaint,
	}
}
