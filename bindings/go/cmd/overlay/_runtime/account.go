//go:build linux && (amd64 || arm64)

// Charging accounts.
//
// A thread has one account: that of the goroutine that it runs, or ran last.
// What its totals gain is owed to that account, and is charged
//
//   - by the thread, when it turns to another account;
//   - by whoever wants to read the account, slice in flight included.
//
// So a switch within an account writes nothing shared, and an account's
// counters only grow. Readers could add up what is owed without charging it,
// but they would race with the thread's own charge, and have to retry without
// bound.

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// grunningAccount is node in package grunning, which explains it.
type grunningAccount = struct {
	Running, CPU      int64
	Parent, Series    unsafe.Pointer
	Threads, Interior uint32
}

// charge brings the thread's account up to the given totals. A reader may have
// been there first with later ones. t.lock must be held.
func (t *grunningThread) charge(running, cpu int64) {
	running -= t.chargedRunning
	cpu -= t.chargedCPU
	if running < 0 {
		running = 0
	}
	if cpu < 0 {
		cpu = 0
	}
	t.chargedRunning += running
	t.chargedCPU += cpu
	if a := t.account; a != nil {
		grunningAdd(a, running, cpu)
		grunningAdd((*grunningAccount)(a.Series), running, cpu)
	}
}

func grunningAdd(a *grunningAccount, running, cpu int64) {
	for ; a != nil; a = (*grunningAccount)(a.Parent) {
		atomic.Xaddint64(&a.Running, running)
		atomic.Xaddint64(&a.CPU, cpu)
	}
}

// setAccount is called by the thread itself, with a P, and with its totals.
func (t *grunningThread) setAccount(a *grunningAccount, running, cpu int64) {
	lock(&t.lock)
	t.charge(running, cpu)
	if t.account != nil {
		atomic.Xadd(&t.account.Threads, -1)
	}
	if a != nil {
		atomic.Xadd(&a.Threads, 1)
	}
	atomicstorep(unsafe.Pointer(&t.account), unsafe.Pointer(a))
	unlock(&t.lock)
}

// grunningEnter moves the calling goroutine to a, and returns where it was.
func grunningEnter(a *grunningAccount) *grunningAccount {
	mp := acquirem()
	gp, t := mp.curg, mp.grunning
	previous := gp.grunning.account
	if a != previous {
		gp.grunning.account = a
		running, cpu := t.totals()
		t.setAccount(a, running, cpu)
	}
	releasem(mp)
	return previous
}

// totals returns the thread's totals up to now. The caller must not be preemptible.
func (t *grunningThread) totals() (running, cpu int64) {
	c := &t.clock
	if t == getg().m.grunning {
		running = t.running.at(c.read())
		return running, t.cpu.at(c.updateCPU())
	}

	// The skew comes first: a new one with a reading from before the step
	// would leap ahead.
	skew := grunningLoad(&c.skew)
	running = t.running.at(grunningWall(grunningScale) + skew)

	// Only the kernel knows whether another thread is on a CPU. If the clock
	// has passed to a new thread meanwhile, the old one's slices have ended.
	if grunningLoad(&t.cpu.base) != grunningStopped {
		id := grunningLoad(&c.id)
		if now, ok := grunningKernelCPU(id); ok {
			if cpu = t.cpu.at(now); grunningLoad(&c.id) == id {
				return running, cpu
			}
		}
	}
	return running, grunningLoad(&t.cpu.sum)
}

// owes reports whether the thread's account is a or a descendant.
func (t *grunningThread) owes(a *grunningAccount) bool {
	p := atomic.Loadp(unsafe.Pointer(&t.account))
	for p != nil && p != unsafe.Pointer(a) {
		p = (*grunningAccount)(p).Parent
	}
	return p == unsafe.Pointer(a)
}

// grunningRead charges what is owed to a and its descendants, and returns its
// totals. The root has no counters, which every thread would contend for: its
// totals are the sum of the threads'.
func grunningRead(a *grunningAccount) (running, cpu int64) {
	if a == nil || atomic.Load(&a.Threads) != 0 || atomic.Load(&a.Interior) != 0 {
		for t := grunningFirstThread(); t != nil; t = t.next {
			if !t.owes(a) {
				continue
			}
			mp := acquirem()
			r, c := t.totals()
			lock(&t.lock)
			t.charge(r, c)
			running += t.chargedRunning
			cpu += t.chargedCPU
			unlock(&t.lock)
			releasem(mp)
		}
	}
	if a != nil {
		return atomic.Loadint64(&a.Running), atomic.Loadint64(&a.CPU)
	}
	return running, cpu
}
