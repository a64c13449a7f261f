package runtime

import "testing"

func TestStepBackAddsNothing(t *testing.T) {
	c := newClock()
	start := c.wall
	for _, step := range [][2]int64{{1000, 0}, {1500, 500}, {200, 500}, {300, 600}} {
		machine.wall = step[0]
		equal(t, "wall", c.read()-start, step[1])
	}
	equal(t, "steps", c.steps, 1)
}

func TestAbsenceIsLeftOut(t *testing.T) {
	for _, page := range []uintptr{0, 4096} {
		c := newClock()
		c.page = page
		run(5 * ms)
		wait(100 * ms)
		run(1 * ms)
		equal(t, "CPU after a long absence", c.readCPU(), 6*ms)
		wait(30 * us)
		equal(t, "CPU after a short one", c.readCPU(), 6*ms)
	}
}

func TestGapSeenByAnotherReadStillSettles(t *testing.T) {
	c := newClock()
	wait(100 * us)
	c.read()
	run(us)
	equal(t, "CPU", c.readCPU(), us)
}

func TestUnseenAbsenceIsRepaidWithoutGoingBack(t *testing.T) {
	c := newClock()
	wait(15 * us)
	equal(t, "CPU at first", c.readCPU(), 15*us)
	wait(30 * us)
	equal(t, "CPU once it is known", c.readCPU(), 15*us)
	run(10 * us)
	equal(t, "CPU while it is repaid", c.readCPU(), 15*us)
	run(10 * us)
	equal(t, "CPU afterwards", c.readCPU(), 20*us)
}

func TestSystemCallsAreFew(t *testing.T) {
	for _, c := range []struct {
		page     uintptr
		slice    int64
		syscalls int
	}{{0, 10 * us, 10}, {0, 50 * us, 200}, {4096, 50 * us, 10}} {
		clock := newClock()
		clock.page, machine.syscalls = c.page, 0
		for machine.cpu < 10*ms {
			run(c.slice)
			equal(t, "CPU", clock.readCPU(), machine.cpu)
		}
		equal(t, "system calls in 10 ms", machine.syscalls, c.syscalls)
	}
}

func TestTotalIsNeverTooHighForALateReader(t *testing.T) {
	total := grunningTotal{base: grunningStopped}
	total.start(100)
	equal(t, "in flight", total.at(130), 30)
	total.stop(150)
	equal(t, "stopped", total.at(900), 50)
	total.start(1000)
	equal(t, "by a reading from before the start", total.at(900), 50)
	equal(t, "in flight again", total.at(1010), 60)
}

// work runs slices of 50 µs for d, and is switched out in every nth.
func work(c *grunningClock, r *grunningReview, d int64, n int) {
	for i, end := 1, machine.cpu+d; machine.cpu < end; i++ {
		if c.cpu >= r.due {
			r.run(c)
		}
		if run(50 * us); i%n == 0 {
			wait(100 * us)
		}
		c.readCPU()
	}
}

// At 500 ns a system call, a page pays from 3.6 gaps a switch, and is kept down to 2.3.
func TestPageFollowsWhatItSaves(t *testing.T) {
	c, r := newClock(), new(grunningReview)
	for _, phase := range []struct{ slicesPerSwitch, pages int }{{1, 0}, {3, 0}, {4, 1}, {3, 1}, {2, 0}, {1000, 1}, {1, 0}} {
		work(c, r, 350*ms, phase.slicesPerSwitch)
		if machine.pages != phase.pages {
			t.Errorf("%d pages with a switch in every %d slices", machine.pages, phase.slicesPerSwitch)
		}
	}
	equal(t, "pages opened", machine.opens, 2)
}

func TestNoPerfUnderAFilterUnlessAsked(t *testing.T) {
	c, r := newClock(), new(grunningReview)
	machine.filtered = true
	work(c, r, 1000*ms, 1000)
	equal(t, "pages opened", machine.opens, 0)

	grunningPages = grunningPagesAlways
	work(c, r, 200*ms, 1)
	equal(t, "pages opened when asked", machine.opens, 1)
}

func TestRefusedPageIsSeldomAskedFor(t *testing.T) {
	c, r := newClock(), new(grunningReview)
	machine.refused = true
	work(c, r, 15000*ms, 1000)
	equal(t, "attempts in 15 s", machine.opens, 2)
	equal(t, "CPU", c.readCPU(), machine.cpu)
}
