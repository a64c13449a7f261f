package grunning

import (
	"testing"
	"time"
)

func TestBucket(t *testing.T) {
	const ms = time.Millisecond
	b := bucket{rate: 0.5, burst: float64(10 * ms), balance: float64(10 * ms)}
	for _, step := range []struct {
		why                     string
		now, used, credit, wait time.Duration
	}{
		{"starts with its burst", 0, 0, 10 * ms, 0},
		{"earns as it spends", 8 * ms, 8 * ms, 6 * ms, 0},
		{"saves no more than its burst", 1000 * ms, 8 * ms, 10 * ms, 0},
		{"an overrun is a debt", 1100 * ms, 108 * ms, 0, 80 * ms},
		{"which is still there if it wakes early", 1150 * ms, 108 * ms, 0, 30 * ms},
		{"and is then paid", 1180 * ms, 108 * ms, 0, 0},
		{"another debt", 1184 * ms, 112 * ms, 0, 4 * ms},
		{"a late timer earns a little past the burst", 2000 * ms, 112 * ms, 11 * ms, 0},
		{"and no more", 3000 * ms, 112 * ms, 11 * ms, 0},
	} {
		if credit, wait := b.update(step.now, step.used); credit != step.credit || wait != step.wait {
			t.Fatalf("%s: credit %v and wait %v, want %v and %v", step.why, credit, wait, step.credit, step.wait)
		}
	}
}
