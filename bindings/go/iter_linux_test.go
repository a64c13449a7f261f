//go:build go1.23 || goexperiment.rangefunc

package grunning_test

import (
	"context"
	"iter"
	"testing"
	"time"

	"grunning"
)

func init() {
	pull = func(f func(*reader), r *reader) {
		next, stop := iter.Pull(func(yield func(int) bool) {
			for own := (&reader{stress: r.stress}); yield(0); {
				f(own)
			}
		})
		defer stop()
		for i := 0; i < 10; i++ {
			next()
			f(r)
		}
	}
}

func TestCoroutineHasItsOwnClocksAndAccount(t *testing.T) {
	needClocks(t)
	producer, consumer := newTenant(t), newTenant(t)
	var next func() (time.Duration, bool)
	var stop func()
	var made, spent time.Duration
	producer.Do(background, func(context.Context) {
		next, stop = iter.Pull(func(yield func(time.Duration) bool) {
			for made += burn(4 * ms); yield(grunning.CPUTime()); {
				made += burn(4 * ms)
			}
		})
	})

	var produced, consumed time.Duration
	consumer.Do(background, func(context.Context) {
		start := grunning.CPUTime()
		for i := 0; i < 10; i++ {
			produced, _ = next()
			spent += burn(2 * ms)
		}
		stop()
		consumed = grunning.CPUTime() - start
	})
	within(t, "the coroutine's CPUTime", produced, made, made+10*ms)
	within(t, "its account's", producer.CPUTime(), made-ms, made+10*ms)
	within(t, "the caller's CPUTime", consumed, spent, spent+10*ms)
	within(t, "its account's", consumer.CPUTime(), spent-ms, spent+10*ms)
}
