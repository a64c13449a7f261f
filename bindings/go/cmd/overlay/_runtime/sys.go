//go:build linux && (amd64 || arm64)

// What the clocks need from the CPU and the kernel.

package runtime

import (
	"internal/goarch"
	"internal/runtime/atomic"
	"unsafe"
)

const (
	grunningSysClockGettime  = 228*goarch.IsAmd64 + 113*goarch.IsArm64
	grunningSysPerfEventOpen = 298*goarch.IsAmd64 + 241*goarch.IsArm64
	grunningSysMmap          = 9*goarch.IsAmd64 + 222*goarch.IsArm64
	grunningSysMunmap        = 11*goarch.IsAmd64 + 215*goarch.IsArm64
)

// grunningCounter returns the CPU's counter times scale / 2³². Unlike cputicks
// it is not ordered against the code around it, which would double its cost.
func grunningCounter(scale uint64) int64

// grunningSyscall returns -errno on failure.
func grunningSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) int

// grunningScale is nanoseconds a tick times 2³², or 0 if the counter is not used.
var grunningScale uint64

//go:nosplit
func grunningWall(scale uint64) int64 {
	if scale == 0 {
		return nanotime1()
	}
	return grunningCounter(scale)
}

// grunningPublish is a store with release order. On amd64 any store is one,
// and package atomic would use a locked instruction.
//
//go:nosplit
func grunningPublish(p *int64, value int64) {
	if goarch.IsAmd64 == 1 {
		*p = value
	} else {
		atomic.Store64((*uint64)(unsafe.Pointer(p)), uint64(value))
	}
}

//go:nosplit
func grunningLoad(p *int64) int64 {
	return atomic.Loadint64(p)
}

// grunningThreadClock returns the id of a thread's CPU clock, which any thread
// of the process may read.
func grunningThreadClock(tid uint32) int64 {
	const perThread, schedulerTime = 4, 2
	return ^int64(tid)<<3 | perThread | schedulerTime
}

//go:nosplit
func grunningKernelCPU(id int64) (cpu int64, ok bool) {
	var ts timespec
	ok = grunningSyscall(grunningSysClockGettime, uintptr(id), uintptr(unsafe.Pointer(&ts)), 0, 0, 0, 0) == 0
	return ts.tv_sec*1e9 + ts.tv_nsec, ok
}

// grunningMapPage returns a perf page for the calling thread, or 0.
func grunningMapPage() uintptr {
	const (
		typeSoftware      = 1
		configDummy       = 9 // counts nothing, and so needs no privilege
		excludeKernel     = 1 << 5
		excludeHypervisor = 1 << 6
		closeOnExec       = 1 << 3
		mapShared         = 1
		none              = ^uintptr(0)
	)
	attr := struct {
		typ, size uint32
		config    uint64
		_         [3]uint64
		flags     uint64
		_         [2]uint64
	}{typ: typeSoftware, size: 64, config: configDummy, flags: excludeKernel | excludeHypervisor}

	// This is g0's stack, which does not move.
	fd := grunningSyscall(grunningSysPerfEventOpen, uintptr(unsafe.Pointer(&attr)), 0, none, none, closeOnExec, 0)
	if fd < 0 {
		return 0
	}
	page := grunningSyscall(grunningSysMmap, 0, physPageSize, _PROT_READ, mapShared, uintptr(fd), 0)
	closefd(int32(fd)) // The mapping keeps the event open.
	if page < 0 {
		return 0
	}
	if !grunningPageWorks(uintptr(page)) {
		grunningUnmapPage(uintptr(page))
		return 0
	}
	return uintptr(page)
}

var grunningPageHasMoved uint32

// grunningPageWorks sees the word move once, since no interface promises that
// it does so at each switch.
func grunningPageWorks(page uintptr) bool {
	for i := 0; i < 5 && atomic.Load(&grunningPageHasMoved) == 0; i++ {
		before := grunningPageWord(page)
		usleep(50)
		if grunningPageWord(page) != before {
			atomic.Store(&grunningPageHasMoved, 1)
		}
	}
	return atomic.Load(&grunningPageHasMoved) != 0
}

//go:nosplit
func grunningUnmapPage(page uintptr) {
	grunningSyscall(grunningSysMunmap, page, physPageSize, 0, 0, 0, 0)
}

// grunningPageWord returns perf_event_mmap_page.lock.
//
//go:nosplit
func grunningPageWord(page uintptr) uint32 {
	return atomic.Load((*uint32)(unsafe.Pointer(page + 8)))
}

// grunningOpen takes a path that ends in a NUL.
func grunningOpen(path string) int32 {
	return open((*byte)(stringStructOf(&path).str), _O_CLOEXEC, 0)
}

// grunningCounterIsTrusted reports whether the kernel keeps time by the CPU's
// counter. It checks that the counter is steady and equal on all CPUs.
func grunningCounterIsTrusted() bool {
	fd := grunningOpen("/sys/devices/system/clocksource/clocksource0/current_clocksource\x00")
	if fd < 0 {
		return false
	}
	var name [32]byte
	n := read(fd, noescape(unsafe.Pointer(&name)), int32(len(name)))
	closefd(fd)
	return n > 0 && (string(name[:n]) == "tsc\n" || string(name[:n]) == "arch_sys_counter\n")
}

// grunningThreadStatus returns how often the kernel has switched the calling
// thread out, and whether it is under seccomp. prctl and getrusage would tell
// the same, but a filter is likelier to forbid those than to forbid files.
func grunningThreadStatus() (switches int64, filtered, ok bool) {
	fd := grunningOpen("/proc/thread-self/status\x00")
	if fd < 0 {
		return 0, false, false
	}
	var (
		buffer [512]byte
		key    [32]byte // the line's start, up to its colon
		length int
		inKey  = true
		value  int64
	)
	for {
		n := read(fd, noescape(unsafe.Pointer(&buffer)), int32(len(buffer)))
		if n <= 0 {
			closefd(fd)
			return switches, filtered, ok && n == 0
		}
		for _, b := range buffer[:n] {
			switch {
			case b == '\n':
				switch string(key[:length]) {
				case "Seccomp":
					filtered, ok = value != 0, true
				case "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches":
					switches += value
				}
				length, inKey, value = 0, true, 0
			case b == ':':
				inKey = false
			case inKey && length < len(key):
				key[length] = b
				length++
			case '0' <= b && b <= '9':
				value = value*10 + int64(b-'0')
			}
		}
	}
}
