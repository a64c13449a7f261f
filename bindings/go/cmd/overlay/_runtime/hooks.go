//go:build linux && (amd64 || arm64)

// The functions that the overlay calls from Go's scheduler.
//
// A slice is the time for which a goroutine is m.curg. Hooking the places
// where curg changes, and not the changes of status, means that only a
// goroutine's own thread ever writes its clocks. Stack scans, stack growth
// and GC assists change the status, some from another thread, and need
// nothing.
//
// A system call or cgo call stays inside the slice. It stops running time,
// and CPU time goes on.
//
// The runtime is never preempted asynchronously, so a chain of nosplit
// functions stays on its thread.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// grunningG is the part of a g that is ours.
type grunningG struct {
	// Between slices these are the goroutine's totals. During one they are
	// those totals less the thread's, so that they need no update.
	running, cpu int64

	account *grunningAccount // nil is the root
}

// A grunningThread is the part of an m that is ours. It is too large to be in
// the m, and its totals outlive it: the next new m takes it over.
type grunningThread struct {
	// The totals of all slices on this thread. Anyone may read them.
	running, cpu grunningTotal

	clock  grunningClock
	review grunningReview

	// lock guards the next three, and is not taken by a switch that stays
	// in one account. See grunning_account.go.
	lock           mutex
	account        *grunningAccount
	chargedRunning int64
	chargedCPU     int64

	next *grunningThread // in grunningThreads; immutable
	free uint32
}

// A grunningThread is allocated in this size, whose objects start on cache
// lines. Then it shares none, and what a system call's hooks touch is in one.
type grunningPaddedThread struct {
	grunningThread
	_ [256 - unsafe.Sizeof(grunningThread{})]byte
}

var (
	grunningThreads     unsafe.Pointer // *grunningThread; the list only grows
	grunningListLock    mutex          // for adding to it
	grunningFreeThreads uint32         // how many on it are free
)

func grunningFirstThread() *grunningThread {
	return (*grunningThread)(atomic.Loadp(unsafe.Pointer(&grunningThreads)))
}

// grunningHookNewM runs on the thread that creates mp, and may allocate.
func grunningHookNewM(mp *m) {
	for t := grunningFirstThread(); t != nil && atomic.Load(&grunningFreeThreads) != 0; t = t.next {
		if atomic.Load(&t.free) != 0 && atomic.Cas(&t.free, 1, 0) {
			atomic.Xadd(&grunningFreeThreads, -1)
			mp.grunning = t
			return
		}
	}

	t := &new(grunningPaddedThread).grunningThread
	t.running.base, t.cpu.base = grunningStopped, grunningStopped
	mp.grunning = t
	lock(&grunningListLock)
	t.next = grunningFirstThread()
	atomicstorep(unsafe.Pointer(&grunningThreads), unsafe.Pointer(t))
	unlock(&grunningListLock)
}

// grunningHookMinit runs when an m gets a kernel thread. An m for callbacks
// from C comes with its goroutine, which starts out in a system call.
//
//go:nowritebarrierrec
func grunningHookMinit() {
	mp := getg().m
	t := mp.grunning
	t.review = grunningReview{}
	t.clock.bind(grunningThreadClock(gettid()))
	if mp.curg != nil {
		t.open(mp.curg)
		t.running.stop(t.clock.wall)
	}
}

// grunningHookUnminit runs when an m loses its kernel thread: for good, unless
// it is an m for callbacks. g0's stack bounds may be stale.
//
//go:nosplit
//go:nowritebarrierrec
func grunningHookUnminit() {
	mp := getg().m
	t := mp.grunning
	if mp.curg != nil {
		t.close(mp.curg)
	}
	t.clock.dropPage()
	if mp.curg == nil {
		atomic.Xadd(&grunningFreeThreads, 1)
		atomic.Store(&t.free, 1)
	}
}

// grunningHookExecute runs on g0, with a P, just before gp does.
func grunningHookExecute(gp *g) {
	t := getg().m.grunning
	if t.clock.cpu >= t.review.due {
		t.review.run(&t.clock)
	}
	if gp.grunning.account != t.account {
		t.setAccount(gp.grunning.account, t.running.sum, t.cpu.sum)
	}
	t.clock.read()
	t.clock.updateCPU()
	t.open(gp)
}

// grunningHookDropg may run without a P.
//
//go:nosplit
//go:nowritebarrierrec
func grunningHookDropg() {
	mp := getg().m
	mp.grunning.close(mp.curg)
}

// grunningHookReleasep runs before the scheduler sleeps. That may be too brief
// to make a long gap, and if it passed for CPU time, it would later be taken
// back from the goroutines that run next.
//
// An exiting m gets here after unminit, when a new one may have its thread's
// state. That costs the new one a settle at most.
//
//go:nowritebarrierrec
func grunningHookReleasep() {
	getg().m.grunning.clock.suspect = true
}

// grunningHookCoroLeave and grunningHookCoroEnter are the two halves of a
// coroutine switch, as in iter.Pull, which bypasses dropg and execute. Nothing
// between them waits, so one reading of the clock serves both.
func grunningHookCoroLeave(gp *g) {
	getg().m.grunning.close(gp)
}

func grunningHookCoroEnter(gp *g) {
	t := getg().m.grunning
	if gp.grunning.account != t.account {
		t.setAccount(gp.grunning.account, t.running.sum, t.cpu.sum)
	}
	t.open(gp)
}

// grunningHookNewproc runs for a new goroutine that is not the runtime's own.
func grunningHookNewproc(gp, parent *g) {
	gp.grunning.account = parent.grunning.account
}

// grunningHookGdestroy runs after gp's last slice, before the g is reused.
func grunningHookGdestroy(gp *g) {
	gp.grunning = grunningG{}
}

//go:nosplit
//go:nowritebarrierrec
func grunningHookEntersyscall() {
	t := getg().m.grunning
	t.running.stop(t.clock.read())
}

//go:nosplit
//go:nowritebarrierrec
func grunningHookEntersyscallblock() {
	t := getg().m.grunning
	t.running.stop(t.clock.read())
}

//go:nosplit
//go:nowritebarrierrec
func grunningHookExitsyscall() {
	t := getg().m.grunning
	t.running.start(t.clock.read())
}

// open starts a slice of gp at the clock's last reading.
//
//go:nosplit
func (t *grunningThread) open(gp *g) {
	gp.grunning.running -= t.running.sum
	gp.grunning.cpu -= t.cpu.sum
	t.running.start(t.clock.wall)
	t.cpu.start(t.clock.cpu)
}

// close ends the slice of gp now.
//
//go:nosplit
func (t *grunningThread) close(gp *g) {
	t.running.stop(t.clock.read())
	t.cpu.stop(t.clock.updateCPU())
	gp.grunning.running += t.running.sum
	gp.grunning.cpu += t.cpu.sum
}

//go:nosplit
func grunningTime() int64 {
	gp := getg()
	t := gp.m.grunning
	return gp.grunning.running + t.running.at(t.clock.read())
}

//go:nosplit
func grunningCPUTime() int64 {
	gp := getg()
	t := gp.m.grunning
	t.clock.read()
	return gp.grunning.cpu + t.cpu.at(t.clock.updateCPU())
}
