package grunning_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"grunning"
)

func sample(t *testing.T, samples map[string]float64, name, path string) float64 {
	t.Helper()
	value, ok := samples[name+`{account="`+path+`"}`]
	if !ok {
		t.Errorf("no %s for %s", name, path)
	}
	return value
}

func cpuSeries(t *testing.T, samples map[string]float64, path string) time.Duration {
	t.Helper()
	return time.Duration(math.Round(sample(t, samples, "account_cpu_seconds_total", path) * 1e9))
}

func TestReleasedAccountsStayInTheirPath(t *testing.T) {
	needClocks(t)
	const requests = 200
	tenant := newTenant(t)
	for i := 0; i < requests; i++ {
		request := newAccount(t, tenant, "lookup")
		burnIn(request, ms/10)
		request.Release()
		request.Release()
	}
	samples, path, used := scrape(t), tenant.Path()+"/lookup", tenant.CPUTime()
	within(t, "the tenant", used, requests*ms/10, time.Hour)
	within(t, "its series", cpuSeries(t, samples, tenant.Path()), used, used)
	within(t, "the requests' series", cpuSeries(t, samples, path), used, used)
	for name, want := range map[string]float64{
		"account_running_seconds_total":       tenant.Time().Seconds(),
		"account_executions_total":            requests,
		"account_execution_cpu_seconds_count": requests,
		"account_execution_cpu_seconds_sum":   used.Seconds(),
	} {
		if got := sample(t, samples, name, path); math.Abs(got-want) > 1e-10 {
			t.Errorf("%s = %v, want %v", name, got, want)
		}
	}
	if samples["cpu_seconds_total"] < used.Seconds() {
		t.Errorf("the root has %v s, less than the tenant", samples["cpu_seconds_total"])
	}
}

func TestMetricsIncludeSlicesInFlight(t *testing.T) {
	needClocks(t)
	tenant := newTenant(t)
	tenant.Do(background, func(context.Context) {
		burn(5 * ms)
		within(t, "the series", cpuSeries(t, scrape(t), tenant.Path()), 5*ms, time.Hour)
	})
}

func TestPathsPastTheLimitKeepTheirTimeInOther(t *testing.T) {
	needClocks(t)
	tenant := newTenant(t)
	var last *grunning.Account
	for i := 0; i < 110; i++ {
		last = newAccount(t, tenant, fmt.Sprint("q", i))
	}
	operator := newAccount(t, last, "scan")
	operator.Do(background, func(ctx context.Context) {
		burn(ms)
		if got, want := labelsOf(ctx)["account"], tenant.Path()+"/q109/scan"; got != want {
			t.Errorf("label = %q, want %q", got, want)
		}
	})
	operator.Release()
	last.Release()

	samples, other := scrape(t), tenant.Path()+"/(other)"
	within(t, other, cpuSeries(t, samples, other), tenant.CPUTime(), tenant.CPUTime())
	if n := sample(t, samples, "account_executions_total", other); n != 1 {
		t.Errorf("%v executions in %s", n, other)
	}
}

func TestPathsComeAndGoFromManyGoroutines(t *testing.T) {
	const goroutines, requests = 4, 500
	tenant := newTenant(t)
	var wg sync.WaitGroup
	for i := 0; i < goroutines; i++ {
		wg.Add(1)
		go func(i int) {
			defer wg.Done()
			for j := 0; j < requests; j++ {
				request, _ := grunning.NewAccount(tenant, fmt.Sprint(i/2*requests+j))
				request.Do(background, func(context.Context) { runtime.Gosched() })
				request.Release()
			}
		}(i)
	}
	scrape(t)
	wg.Wait()

	var executions float64
	for key, n := range scrape(t) {
		if strings.HasPrefix(key, `account_executions_total{account="`+tenant.Path()+"/") {
			executions += n
		}
	}
	if executions != goroutines*requests {
		t.Errorf("%v executions, want %d", executions, goroutines*requests)
	}
}

func hostileNames(t *testing.T) *grunning.Account {
	tenant := newTenant(t)
	for _, name := range []string{"a\"b\\c\nd", "\xff", `\xff`, "\x1b[0m\u0085", "日本\ufffd"} {
		newAccount(t, tenant, name).Release()
	}
	return tenant
}

func TestAnyNameIsText(t *testing.T) {
	tenant := hostileNames(t)
	samples := scrape(t)
	for label, want := range map[string]float64{`a\"b\\c\nd`: 1, `\\xff`: 2, `\\x1b[0m\\xc2\\x85`: 1, "日本\ufffd": 1} {
		if got := sample(t, samples, "account_executions_total", tenant.Path()+"/"+label); got != want {
			t.Errorf("%v executions of %s, want %v", got, label, want)
		}
	}
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not on PATH")
	}
	hostileNames(t)
	cmd := exec.Command("promtool", "check", "metrics")
	cmd.Stdin = strings.NewReader(metricsText(t))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestWriteErrorIsReturned(t *testing.T) {
	want := errors.New("hung up")
	if err := grunning.WriteMetrics(failingWriter{want}); err != want {
		t.Errorf("WriteMetrics() = %v", err)
	}
}
