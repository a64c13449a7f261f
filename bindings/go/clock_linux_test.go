package grunning_test

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"grunning"
)

// threadCPU is the kernel's figure for the calling thread.
func threadCPU() time.Duration {
	const clockThreadCPUTimeID = 3
	var ts syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockThreadCPUTimeID, uintptr(unsafe.Pointer(&ts)), 0)
	return time.Duration(ts.Nano())
}

// measure returns what f took by both clocks and by the kernel's.
func measure(f func()) (running, cpu, kernel time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	running, cpu, kernel = grunning.Time(), grunning.CPUTime(), threadCPU()
	f()
	return grunning.Time() - running, grunning.CPUTime() - cpu, threadCPU() - kernel
}

// spin uses d by the kernel's clock. The caller must be locked to its thread.
func spin(d time.Duration) {
	for start := threadCPU(); threadCPU()-start < d; {
	}
}

// sleepInKernel blocks in a system call for at least d.
func sleepInKernel(d time.Duration) {
	left := syscall.NsecToTimespec(int64(d))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

// self returns a command that runs the calling test alone.
func self(t *testing.T, env ...string) *exec.Cmd {
	args := []string{os.Args[0], "-test.v", "-test.run=^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"}
	args = append(strings.Fields(os.Getenv("GRUNNING_TEST_EMULATOR")), args...)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "GRUNNING_TEST_CHILD=1", "GRUNNING_CLOCK=", "GRUNNING_CPU_CLOCK=")
	cmd.Env = append(cmd.Env, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func isChild() bool {
	return os.Getenv("GRUNNING_TEST_CHILD") != ""
}

// inChild runs test in a new process, with more in its environment.
func inChild(t *testing.T, test func(), env ...string) {
	t.Helper()
	needClocks(t)
	if isChild() {
		test()
		return
	}
	runtime.LockOSThread() // Pdeathsig goes by the thread.
	defer runtime.UnlockOSThread()
	out, err := self(t, env...).CombinedOutput()
	if skip := regexp.MustCompile(`_test.go:\d+: (.*)\n\s*--- SKIP`).FindSubmatch(out); err == nil && skip != nil {
		t.Skip(string(skip[1]))
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n> %s", err, strings.ReplaceAll(string(out), "\n", "\n> "))
	}
}

// inEachMode runs test with each source of each clock.
func inEachMode(t *testing.T, test func(t *testing.T)) {
	for _, mode := range []string{"GRUNNING_CPU_CLOCK=threshold", "GRUNNING_CPU_CLOCK=perf", "GRUNNING_CLOCK=monotonic"} {
		t.Run(mode, func(t *testing.T) { inChild(t, func() { test(t) }, mode) })
	}
}

func TestWaitsAreLeftOutAndWorkIsCounted(t *testing.T) {
	const wait = 30 * ms
	waits := map[string]func(){
		"sleep":       func() { time.Sleep(wait) },
		"system call": func() { sleepInKernel(wait) },
		"channel": func() {
			done := make(chan bool)
			go func() { burn(wait); close(done) }()
			<-done
		},
		"mutex": func() {
			var mu sync.Mutex
			mu.Lock()
			time.AfterFunc(wait, mu.Unlock)
			mu.Lock()
		},
		"poller": func() {
			r, w, _ := os.Pipe()
			defer r.Close()
			time.AfterFunc(wait, func() { w.Close() })
			r.Read(make([]byte, 1))
		},
	}
	inEachMode(t, func(t *testing.T) {
		for name, f := range waits {
			// Running time takes in what the OS takes away, so it is the least of several.
			least := time.Hour
			for i := 0; i < 10 && least > wait/3; i++ {
				running, cpu := grunning.Time(), grunning.CPUTime()
				f()
				if d := grunning.Time() - running; d < least {
					least = d
				}
				within(t, "CPUTime of "+name, grunning.CPUTime()-cpu, 0, wait/2)
			}
			within(t, "Time of "+name, least, 0, wait/3)

			start := time.Now()
			running, cpu, kernel := measure(func() { spin(10 * ms) })
			within(t, "Time of work after "+name, running, kernel*3/4, time.Since(start)+ms)
			within(t, "CPUTime of work after "+name, cpu, kernel*3/4, kernel*5/4)
		}
	})
}

// The runtime blocks by another route than package syscall's, as when it waits
// for signals. The first Notify starts that goroutine, in the caller's account.
func TestRuntimesOwnBlockingCallsAreLeftOut(t *testing.T) {
	inChild(t, func() {
		tenant := newTenant(t)
		signals := make(chan os.Signal, 1)
		tenant.Do(background, func(context.Context) { signal.Notify(signals, syscall.SIGUSR1) })
		before := tenant.Time()
		syscall.Kill(os.Getpid(), syscall.SIGUSR1)
		<-signals
		if tenant.Time() == before {
			t.Fatal("the goroutine that receives signals is not in the account")
		}
		eventually(t, "the account stands still", func() bool {
			before := tenant.Time()
			time.Sleep(10 * ms)
			return tenant.Time() == before
		})
	})
}

func TestTimeInTheKernelIsCPUTime(t *testing.T) {
	needClocks(t)
	zero, err := os.Open("/dev/zero")
	if err != nil {
		t.Fatal(err)
	}
	defer zero.Close()
	buffer := make([]byte, 8<<20)
	_, cpu, kernel := measure(func() {
		for start := threadCPU(); threadCPU()-start < 50*ms; {
			zero.Read(buffer)
		}
	})
	within(t, "CPUTime", cpu, kernel*3/4, kernel*11/10)
}

// pin confines the calling thread, and the processes that it starts, to one CPU.
func pin(t *testing.T) {
	var allowed, one [128]byte
	syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, 0, uintptr(len(allowed)), uintptr(unsafe.Pointer(&allowed)))
	for i, b := range allowed {
		if one[i] = b & -b; b != 0 {
			break
		}
	}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, 0, uintptr(len(one)), uintptr(unsafe.Pointer(&one))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestBusyNeighbourIsNotBilled(t *testing.T) {
	inEachMode(t, func(t *testing.T) {
		runtime.LockOSThread()
		pin(t)
		busy := exec.Command("sh", "-c", "while :; do :; done")
		busy.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := busy.Start(); err != nil {
			t.Fatal(err)
		}
		defer busy.Wait()
		defer busy.Process.Kill()

		start := time.Now()
		running, cpu, kernel := measure(func() {
			for first := threadCPU(); threadCPU()-first < 100*ms; {
				grunning.CPUTime()
			}
		})
		t.Logf("running %v, CPU %v, kernel %v", running, cpu, kernel)
		within(t, "CPUTime", cpu, kernel*9/10, kernel*21/20)
		within(t, "Time", running, kernel*11/10, time.Since(start)+ms)
	})
}

// The scheduler sleeps for only a few microseconds, while cat answers on the
// same CPU. If that passed for CPU time, the clock would later stand still.
func TestBriefSleepsOfTheSchedulerCostNobody(t *testing.T) {
	if !isChild() {
		runtime.LockOSThread() // The thread ends with the test.
		pin(t)
	}
	inChild(t, func() {
		cat := exec.Command("cat")
		in, _ := cat.StdinPipe()
		out, _ := cat.StdoutPipe()
		if err := cat.Start(); err != nil {
			t.Fatal(err)
		}
		defer cat.Wait()
		defer in.Close()
		// A batch process does not preempt the one that wakes it.
		const batch = 3
		var priority int32
		syscall.RawSyscall(syscall.SYS_SCHED_SETSCHEDULER, uintptr(cat.Process.Pid), batch, uintptr(unsafe.Pointer(&priority)))

		const turns = 5000
		missed, message := 0, []byte{0}
		for i := 0; i < turns; i++ {
			before := grunning.CPUTime()
			for start := time.Now(); time.Since(start) < time.Microsecond; {
			}
			if grunning.CPUTime() == before {
				missed++
			}
			in.Write(message)
			out.Read(message)
		}
		t.Logf("the clock stood still for %d turns in %d", missed, turns)
		if missed > turns/8 {
			t.Fail()
		}
	}, "GRUNNING_CPU_CLOCK=threshold")
}

var heap []*[64]*int

func processCPU(t *testing.T) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// A goroutine that is locked to its thread does that thread's assists, and the
// background workers run on others. So the thread's clock is what it should be billed.
func TestGCAssistIsBilledToTheAllocatorAndBackgroundWorkToTheRoot(t *testing.T) {
	inChild(t, func() {
		heap = make([]*[64]*int, 20000)
		debug.SetGCPercent(5) // Most of the time goes to marking.
		var root *grunning.Account
		tenant := newTenant(t)
		var kernel time.Duration
		tenant.Do(background, func(context.Context) {
			_, _, kernel = measure(func() {
				for i, start := 0, threadCPU(); i < 2*len(heap) || threadCPU()-start < 100*ms; i++ {
					heap[i%len(heap)] = new([64]*int)
				}
			})
		})
		within(t, "the tenant's CPUTime", tenant.CPUTime(), kernel*3/4, kernel*11/10)

		// Above, the background workers may never have had a turn. Here they do all the marking.
		others, process := root.CPUTime()-tenant.CPUTime(), processCPU(t)
		tenant.Do(background, func(context.Context) {
			for processCPU(t)-process < 40*ms {
				runtime.GC()
			}
		})
		within(t, "the rest of the root's", root.CPUTime()-tenant.CPUTime()-others, 10*ms, time.Hour)
	}, "GOMAXPROCS=1")
}

func TestBadEnvironmentIsReported(t *testing.T) {
	for _, name := range []string{"GRUNNING_CLOCK", "GRUNNING_CPU_CLOCK"} {
		t.Run(name, func(t *testing.T) {
			inChild(t, func() {
				if err := grunning.Require(); err == nil || !strings.Contains(err.Error(), name+" must be") {
					t.Errorf("Require() = %v", err)
				}
				_, cpu, kernel := measure(func() { spin(10 * ms) })
				within(t, "CPUTime", cpu, kernel*3/4, kernel*5/4)
			}, name+"=fast")
		})
	}
}
