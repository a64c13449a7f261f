//go:build linux && (amd64 || arm64)

// Whether a thread should have a perf page.
//
// A page saves a system call after each long gap in which the thread was not
// switched out, and slows each switch that does happen. So a thread weighs the
// two from time to time, between slices.

package runtime

const (
	grunningSwitchCost = 1300 // what a page adds to a kernel context switch

	// These are on the thread's CPU clock, so an idle thread is left alone.
	grunningReviewPeriod = 100 * 1000 * 1000
	grunningRetryPeriod  = 100 * grunningReviewPeriod // after a page was refused

	// A thread whose gaps cost less in a period looks no further. Looking and
	// mapping would cost as much.
	grunningWorthwhile = 50 * 1000
)

// The values of grunningPages.
const (
	grunningPagesWherePaid = iota
	grunningPagesAlways
	grunningPagesNever
)

var (
	grunningPages       int64 // published
	grunningSyscallCost int64 // of reading the kernel's CPU clock
)

type grunningReview struct {
	due      int64
	switches int64 // the kernel's count at the last review
	counted  bool  // whether switches was read then
}

func (r *grunningReview) run(c *grunningClock) {
	gaps := c.gaps
	c.gaps, r.due = 0, c.cpu+grunningReviewPeriod

	if !r.wantsPage(c.page != 0, gaps) {
		c.dropPage()
	} else if c.page == 0 {
		c.page, c.due = grunningMapPage(), 0
		if c.page == 0 {
			r.due = c.cpu + grunningRetryPeriod
		}
	}
}

func (r *grunningReview) wantsPage(has bool, gaps int64) bool {
	if pages := grunningLoad(&grunningPages); pages != grunningPagesWherePaid {
		return pages == grunningPagesAlways
	}

	// A thread that has a page keeps it down to half of what it took to get it.
	saving := grunningSyscallCost
	if has {
		saving *= 2
	}
	counted := r.counted
	r.counted = false
	if gaps*saving <= grunningWorthwhile {
		return false
	}

	// A seccomp filter may kill the process at perf_event_open, and there is
	// no asking it. One can be installed at any time, but never removed.
	total, filtered, ok := grunningThreadStatus()
	if filtered {
		grunningPublish(&grunningPages, grunningPagesNever)
	}
	if filtered || !ok {
		return false
	}
	switches := total - r.switches
	r.switches, r.counted = total, true
	return counted && (gaps-switches)*saving > switches*grunningSwitchCost
}
