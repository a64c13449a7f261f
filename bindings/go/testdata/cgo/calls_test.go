package cgo

import (
	"context"
	"testing"
	"time"

	"grunning"
)

const ms = time.Millisecond

func newAccount(t *testing.T) *grunning.Account {
	if err := grunning.Require(); err != nil {
		t.Fatal(err)
	}
	a, err := grunning.NewAccount(nil, t.Name())
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func within(t *testing.T, what string, got, low, high time.Duration) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}

func TestCallIsCPUTimeAndNotRunningTime(t *testing.T) {
	a := newAccount(t)
	start := time.Now()
	a.Do(context.Background(), func(context.Context) {
		spin(30 * ms)
		sleep(30 * ms)
	})
	within(t, "Time", a.Time(), 0, time.Since(start)-29*ms)
	within(t, "CPUTime", a.CPUTime(), 29*ms, 40*ms)
}

func TestCallInFlightIsSeen(t *testing.T) {
	a := newAccount(t)
	done := make(chan bool)
	go a.Do(context.Background(), func(context.Context) {
		spin(200 * ms)
		close(done)
	})
	for {
		select {
		case <-done:
			t.Fatal("the call's time came all at once")
		case <-time.After(ms):
			if used := a.CPUTime(); used > 10*ms && used < 190*ms {
				<-done
				return
			}
		}
	}
}

// Each thread takes over the m and the goroutine of the last, with another CPU clock.
func TestCallbacksFromThreadsOfC(t *testing.T) {
	a := newAccount(t)
	const threads, calls = 5, 3
	for i := 0; i < threads; i++ {
		var last time.Duration
		started := callFromNewThread(calls, func() {
			start := grunning.CPUTime()
			within(t, "CPUTime at the start", start, last, time.Minute)
			a.Do(context.Background(), func(context.Context) {
				spin(2 * ms)
				time.Sleep(ms)
			})
			last = grunning.CPUTime()
			within(t, "CPUTime of a callback", last-start, ms, 10*ms)
		})
		if !started {
			t.Fatal("no thread")
		}
	}
	within(t, "the account's CPUTime", a.CPUTime(), threads*calls*19*ms/10, threads*calls*3*ms)
}
