//go:build linux && (amd64 || arm64)

// A kernel thread's wall clock and CPU clock, read without a system call.
//
// While the thread stays on a CPU, its CPU clock is the wall clock less a
// fixed offset. When it may have been off, we settle: ask the kernel, and take
// a new offset. With a perf page we know, since the kernel changes a word in
// it each time it switches the thread in. Without one, any long gap between
// two readings is taken for a switch. Either way we settle every millisecond,
// for what a hypervisor steals.
//
// All times are in nanoseconds. A field that is "published" is read by other
// threads. This file reaches the machine only through grunning_sys.go, which a
// test replaces.

package runtime

const (
	grunningSettlePeriod = 1000 * 1000
	grunningLongGap      = 20 * 1000

	grunningOwnClock = 3 // CLOCK_THREAD_CPUTIME_ID
)

// A grunningClock is written only by its own thread.
type grunningClock struct {
	wall    int64  // the last reading
	skew    int64  // the sum of the source's steps backwards; published
	scale   uint64 // for grunningWall
	seen    uint32 // the page's word at the last settle
	suspect bool   // there was a long gap, or a sleep, since the last update

	cpu    int64   // the CPU clock at the last update
	offset int64   // wall less CPU
	due    int64   // the wall time at which to settle regardless
	page   uintptr // the perf page, or 0

	gaps  int64 // updates for which only a gap would have called the kernel
	steps int64 // times that the source went back; published
	id    int64 // the kernel's clock, for other threads; published
}

// bind starts the clock on the calling thread, whose CPU clock is id.
func (c *grunningClock) bind(id int64) {
	grunningPublish(&c.id, id)
	c.cpu, c.scale = 0, grunningScale
	c.settle()
	c.updateCPU()
}

// read returns the wall clock, which never goes back.
//
//go:nosplit
func (c *grunningClock) read() int64 {
	now := grunningWall(c.scale) + c.skew
	if uint64(now-c.wall) > grunningLongGap {
		c.suspect = true
		if now < c.wall {
			// The step adds nothing, and time goes on from here.
			grunningPublish(&c.skew, c.skew+c.wall-now)
			grunningPublish(&c.steps, c.steps+1)
			now = c.wall
		}
	}
	c.wall = now
	return now
}

// updateCPU returns the CPU clock as of the last read. A value once returned
// is a floor: if it was too high, the clock stands until it is true.
//
//go:nosplit
func (c *grunningClock) updateCPU() int64 {
	if c.wall >= c.due {
		c.settle()
	} else {
		if c.suspect {
			c.gaps++
		}
		if c.page == 0 && c.suspect || c.page != 0 && grunningPageWord(c.page) != c.seen {
			c.settle()
		}
		c.suspect = false
	}
	if cpu := c.wall - c.offset; cpu > c.cpu {
		c.cpu = cpu
	}
	return c.cpu
}

// settle reads the word first. A switch at any later point leaves it stale,
// and costs one more settle. A switch between the two clocks does no harm,
// since the CPU clock stood still meanwhile.
//
//go:nosplit
func (c *grunningClock) settle() {
	if c.page != 0 {
		c.seen = grunningPageWord(c.page)
	}
	cpu, ok := grunningKernelCPU(grunningOwnClock)
	now := c.read()
	if ok {
		c.offset = now - cpu
	}
	c.due = now + grunningSettlePeriod
	c.suspect = false
}

//go:nosplit
func (c *grunningClock) dropPage() {
	if c.page != 0 {
		grunningUnmapPage(c.page)
		c.page, c.due = 0, 0
	}
}

// A grunningTotal adds up intervals of a clock. One thread writes it, and any
// may read it without a lock.
type grunningTotal struct {
	sum  int64 // of the intervals that have ended
	base int64 // the clock less the total, or grunningStopped
}

// grunningStopped is later than any clock.
const grunningStopped = 1 << 62

//go:nosplit
func (t *grunningTotal) start(now int64) {
	grunningPublish(&t.base, now-t.sum)
}

//go:nosplit
func (t *grunningTotal) stop(now int64) {
	grunningPublish(&t.sum, t.at(now))
	grunningPublish(&t.base, grunningStopped)
}

// at returns the total when the clock reads now.
//
// Another thread must read the clock before the call. Then the result is never
// too high, however long that thread is held up, and it has every interval
// that had ended by the call.
//
//go:nosplit
func (t *grunningTotal) at(now int64) int64 {
	total := now - grunningLoad(&t.base)
	if sum := grunningLoad(&t.sum); sum > total {
		return sum
	}
	return total
}
