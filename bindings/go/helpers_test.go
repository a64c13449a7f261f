package grunning_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"grunning"
)

const ms = time.Millisecond

var background = context.Background()

// needClocks skips a test in a build with no overlay. TestSupported sees to it
// that a build which should have one does not pass by skipping.
func needClocks(t *testing.T) {
	t.Helper()
	if !grunning.Supported() {
		t.Skip("built without the overlay")
	}
}

func newAccount(t *testing.T, parent *grunning.Account, name string) *grunning.Account {
	t.Helper()
	a, err := grunning.NewAccount(parent, name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Release)
	return a
}

var tenants atomic.Int64

// newTenant returns a top-level account whose path no other test has used.
func newTenant(t *testing.T) *grunning.Account {
	t.Helper()
	return newAccount(t, nil, fmt.Sprint("tenant-", tenants.Add(1)))
}

// burn uses d of CPU time, by the clock under test, and returns how much it used:
// a stall of the machine may be billed too. It gives up if the clock stands still.
func burn(d time.Duration) time.Duration {
	deadline := time.Now().Add(time.Minute)
	for start := grunning.CPUTime(); ; {
		if used := grunning.CPUTime() - start; used >= d {
			return used
		}
		if time.Now().After(deadline) {
			panic("CPUTime stands still")
		}
	}
}

func burnIn(a *grunning.Account, d time.Duration) {
	a.Do(background, func(context.Context) { burn(d) })
}

func within(t *testing.T, what string, got, low, high time.Duration) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}

// eventually waits for something that depends on the OS's scheduler.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(ms) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func metricsText(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	if err := grunning.WriteMetrics(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// scrape returns each sample by its name and labels, without "grunning_".
func scrape(t *testing.T) map[string]float64 {
	t.Helper()
	samples := make(map[string]float64)
	for _, line := range strings.Split(strings.TrimSpace(metricsText(t)), "\n") {
		if strings.HasPrefix(line, "#") {
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		key := strings.TrimPrefix(line[:space], "grunning_")
		value, err := strconv.ParseFloat(line[space+1:], 64)
		if _, twice := samples[key]; twice || err != nil {
			t.Fatalf("bad or repeated sample: %s", line)
		}
		samples[key] = value
	}
	return samples
}

func TestSupported(t *testing.T) {
	if want := os.Getenv("GRUNNING_TEST_SUPPORTED"); want != "" && want != fmt.Sprint(grunning.Supported()) {
		t.Fatalf("Supported() = %v, want %s; Require() = %v", grunning.Supported(), want, grunning.Require())
	}
	if err := grunning.Require(); (err == nil) != grunning.Supported() {
		t.Errorf("Require() = %v, but Supported() = %v", err, grunning.Supported())
	}
	if grunning.Supported() {
		burn(ms)
	}
	if (grunning.Time() > 0) != grunning.Supported() || (grunning.CPUTime() > 0) != grunning.Supported() {
		t.Errorf("clocks are %v and %v, but Supported() = %v", grunning.Time(), grunning.CPUTime(), grunning.Supported())
	}
}
