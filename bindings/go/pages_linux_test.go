//go:build amd64 || arm64

package grunning_test

import (
	"bytes"
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"grunning"
)

func perfPages(t *testing.T) int {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Count(maps, []byte("[perf_event]"))
}

// needPerf skips a test where this process may not have a page.
func needPerf(t *testing.T) {
	if status, _ := os.ReadFile("/proc/self/status"); !bytes.Contains(status, []byte("Seccomp:\t0")) {
		t.Skip("under a seccomp filter")
	}
	attr := [8]uint64{0: 1 | 64<<32, 1: 9, 5: 1<<5 | 1<<6} // a dummy software event, in user code
	none := ^uintptr(0)
	fd, _, errno := syscall.Syscall6(syscall.SYS_PERF_EVENT_OPEN, uintptr(unsafe.Pointer(&attr)), 0, none, none, 0, 0)
	if errno != 0 {
		t.Skip("perf_event_open:", errno)
	}
	syscall.Close(int(fd))
}

// compute uses d in slices that are each a long gap, so that a page would pay.
func compute(d time.Duration) {
	for start := grunning.CPUTime(); grunning.CPUTime()-start < d; runtime.Gosched() {
		for slice := time.Now(); time.Since(slice) < 25*time.Microsecond; {
		}
	}
}

// block uses d in slices that each sleep in the kernel, so that it would not.
// The call is raw, or the work would spread over threads.
func block(d time.Duration) {
	nap := syscall.NsecToTimespec(1000)
	for start := grunning.CPUTime(); grunning.CPUTime()-start < d; runtime.Gosched() {
		syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0)
		for slice := time.Now(); time.Since(slice) < 25*time.Microsecond; {
		}
	}
}

// A thread decides after two periods of 100 ms.
const longEnough = 400 * ms

func TestPageIsTakenWhileItPays(t *testing.T) {
	inChild(t, func() {
		needPerf(t)
		if n := perfPages(t); n != 0 {
			t.Fatalf("%d pages at the start", n)
		}
		eventually(t, "a thread takes a page", func() bool { compute(50 * ms); return perfPages(t) > 0 })
		if scrape(t)[`info{clock="tsc",cpu_clock="perf"}`]+scrape(t)[`info{clock="monotonic",cpu_clock="perf"}`] != 1 {
			t.Error("the metrics do not say so")
		}
	}, "GOMAXPROCS=1")
}

func TestThreadThatBlocksTakesNoPage(t *testing.T) {
	inChild(t, func() {
		needPerf(t)
		block(longEnough)
		if n := perfPages(t); n != 0 {
			t.Errorf("%d pages", n)
		}
	}, "GOMAXPROCS=1")
}

func TestThresholdTurnsPagesOff(t *testing.T) {
	inChild(t, func() {
		needPerf(t)
		compute(longEnough)
		if n := perfPages(t); n != 0 {
			t.Errorf("%d pages", n)
		}
	}, "GOMAXPROCS=1", "GRUNNING_CPU_CLOCK=threshold")
}

func TestThreadsThatExitLeaveTheirTimeAndNothingElse(t *testing.T) {
	inChild(t, func() {
		const threads = 100
		tenant := newTenant(t)
		for i := 0; i < threads; i++ {
			var wg sync.WaitGroup
			wg.Add(1)
			go func() {
				defer wg.Done()
				runtime.LockOSThread() // The thread ends with the goroutine.
				burnIn(tenant, ms/10)
			}()
			wg.Wait()
		}
		within(t, "CPUTime", tenant.CPUTime(), threads*ms/10, threads*ms)
		eventually(t, "the threads are gone", func() bool {
			return scrape(t)["workers"] < threads/2 && perfPages(t) < threads/2
		})
	}, "GRUNNING_CPU_CLOCK=perf", "GOMAXPROCS=2")
}

// forbidPerf puts every thread under a filter that answers perf_event_open with action.
func forbidPerf(t *testing.T, action uint32) {
	const setNoNewPrivs, setModeFilter, allThreads, allow = 38, 1, 1, 0x7fff0000
	seccomp := map[string]uintptr{"amd64": 317, "arm64": 277}[runtime.GOARCH]
	rules := []syscall.SockFilter{
		{Code: syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS},
		{Code: syscall.BPF_JMP | syscall.BPF_JEQ | syscall.BPF_K, K: syscall.SYS_PERF_EVENT_OPEN, Jf: 1},
		{Code: syscall.BPF_RET | syscall.BPF_K, K: action},
		{Code: syscall.BPF_RET | syscall.BPF_K, K: allow},
	}
	program := syscall.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0)
	if _, _, errno := syscall.RawSyscall(seccomp, setModeFilter, allThreads, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Skip("seccomp:", errno)
	}
}

const killProcess, failWithEPERM = 0x80000000, 0x00050000 | uint32(syscall.EPERM)

func checkClocksUnderLoad(t *testing.T) {
	compute(longEnough)
	_, cpu, kernel := measure(func() { spin(20 * ms) })
	within(t, "CPUTime", cpu, kernel*3/4, kernel*5/4)
}

func TestSurvivesFilterInstalledLater(t *testing.T) {
	inChild(t, func() {
		forbidPerf(t, killProcess)
		checkClocksUnderLoad(t)
	}, "GOMAXPROCS=1")
}

// inFilteredChild runs the checks in a process that starts under a filter.
func inFilteredChild(t *testing.T, action uint32, env ...string) {
	inChild(t, func() {
		if os.Getenv("GRUNNING_TEST_FILTERED") != "" {
			checkClocksUnderLoad(t)
			if n := perfPages(t); n != 0 {
				t.Errorf("%d pages", n)
			}
			return
		}
		forbidPerf(t, action)
		if out, err := self(t, append(env, "GRUNNING_TEST_FILTERED=1")...).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}, "GOMAXPROCS=1")
}

func TestSurvivesFilterFromTheStart(t *testing.T) {
	inFilteredChild(t, killProcess)
}

func TestWorksWherePerfIsRefused(t *testing.T) {
	inFilteredChild(t, failWithEPERM, "GRUNNING_CPU_CLOCK=perf")
}
