package grunning_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"grunning"
)

func TestPaths(t *testing.T) {
	tenant := newTenant(t)
	for name, want := range map[string]string{
		"q17": "q17", "GET /a/b": "GET %2Fa%2Fb", "100%": "100%", "%2F": "%252F", "%25": "%2525",
		"%2f": "%2f", "%/": "%%2F", "(other)": "(other)",
	} {
		if got := newAccount(t, tenant, name).Path(); got != tenant.Path()+"/"+want {
			t.Errorf("path of %q = %q, want it to end in %q", name, got, want)
		}
	}
	if got := (*grunning.Account)(nil).Path(); got != "" {
		t.Errorf("path of the root = %q", got)
	}
}

func TestBadAccountsAreRefused(t *testing.T) {
	deepest := newTenant(t)
	for depth := 2; depth <= 64; depth++ {
		deepest = newAccount(t, deepest, "d")
	}
	newAccount(t, nil, strings.Repeat("n", 255))
	for _, c := range []struct {
		parent     *grunning.Account
		name, want string
	}{
		{nil, "", "empty"},
		{nil, strings.Repeat("n", 256), "256 bytes"},
		{deepest, "d", "64 deep"},
	} {
		if _, err := grunning.NewAccount(c.parent, c.name); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error = %v, want one with %q", err, c.want)
		}
	}
}

func TestAncestorsIncludeDescendants(t *testing.T) {
	needClocks(t)
	var root *grunning.Account
	tenant := newTenant(t)
	query, idle := newAccount(t, tenant, "query"), newAccount(t, tenant, "idle")
	before := root.CPUTime()
	var inTenant time.Duration
	tenant.Do(background, func(context.Context) {
		start := grunning.CPUTime()
		burn(10 * ms)
		burnIn(query, 20*ms)
		inTenant = grunning.CPUTime() - start
		burnIn(root, 20*ms)
	})
	burn(20 * ms)

	within(t, "query", query.CPUTime(), 20*ms, 28*ms)
	within(t, "query's Time", query.Time(), 19*ms, tenant.Time())
	within(t, "idle", idle.CPUTime(), 0, 0)
	within(t, "tenant", tenant.CPUTime(), inTenant, inTenant+8*ms)
	within(t, "root", root.CPUTime()-before, 70*ms, time.Hour)
}

func TestGoroutinesInheritTheAccount(t *testing.T) {
	needClocks(t)
	tenant := newTenant(t)
	start, done := make(chan bool), make(chan bool)
	tenant.Do(background, func(context.Context) {
		go func() {
			<-start // Its creator has left, and the account is released.
			burn(10 * ms)
			go func() { burn(10 * ms); close(done) }()
		}()
	})
	tenant.Release()
	close(start)
	<-done
	within(t, "CPUTime", tenant.CPUTime(), 19*ms, 28*ms)
}

// A timer's goroutine has no creator to inherit from, and may reuse any g.
func TestAccountEndsWithItsGoroutine(t *testing.T) {
	needClocks(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	tenant := newTenant(t)
	done := make(chan bool, 1)
	tenant.Do(background, func(context.Context) {
		go func() { done <- true }()
	})
	<-done
	time.AfterFunc(ms, func() { burn(20 * ms); done <- true })
	<-done
	within(t, "CPUTime", tenant.CPUTime(), 0, 10*ms)
}

func TestPanicLeavesTheAccount(t *testing.T) {
	needClocks(t)
	outer, inner := newTenant(t), newTenant(t)
	outer.Do(background, func(context.Context) {
		defer burn(20 * ms)
		defer func() { _ = recover() }()
		inner.Do(background, func(context.Context) { panic("in the account") })
	})
	within(t, "inner", inner.CPUTime(), 0, 10*ms)
	within(t, "outer", outer.CPUTime(), 20*ms, time.Hour)
}

// The goroutine stays in one slice unless it is preempted, and its thread in
// one account, so nothing but the reader charges it.
func TestSliceInFlightIsSeen(t *testing.T) {
	needClocks(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	tenant := newTenant(t)
	query := newAccount(t, tenant, "query")
	var stop atomic.Bool
	var own atomic.Int64
	done := make(chan bool)
	query.Do(background, func(context.Context) {
		go func() {
			for runtime.LockOSThread(); !stop.Load(); {
				own.Store(int64(grunning.CPUTime()))
			}
			close(done)
		}()
	})
	for i := 0; time.Duration(own.Load()) < 50*ms; i++ {
		time.Sleep(ms)
		a := []*grunning.Account{query, tenant}[i%2]
		least := time.Duration(own.Load())
		within(t, "CPUTime of "+a.Path(), a.CPUTime(), least-ms, time.Hour)
	}
	stop.Store(true)
	<-done
	within(t, "the final CPUTime", tenant.CPUTime(), 49*ms, time.Duration(own.Load())+8*ms)
}

func TestReadersNeitherLoseNorAddTime(t *testing.T) {
	needClocks(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	tenant := newTenant(t)
	var (
		wg      sync.WaitGroup
		own     atomic.Int64
		queries []*grunning.Account
	)
	for i := 0; i < 8; i++ {
		query := newAccount(t, tenant, "query")
		queries = append(queries, query)
		wg.Add(1)
		go query.Do(background, func(context.Context) {
			defer wg.Done()
			start := grunning.CPUTime()
			for grunning.CPUTime()-start < 20*ms {
				tenant.CPUTime()
				runtime.Gosched()
			}
			own.Add(int64(grunning.CPUTime() - start))
		})
	}
	wg.Wait()
	want := time.Duration(own.Load())
	within(t, "tenant", tenant.CPUTime(), want*19/20, want*21/20)
	eventually(t, "the tenant is the sum of its queries", func() bool {
		var sum time.Duration
		for _, query := range queries {
			sum += query.CPUTime()
		}
		return sum == tenant.CPUTime()
	})
}

func TestContextCarriesTheAccount(t *testing.T) {
	type key struct{}
	tenant := newTenant(t)
	if a := grunning.FromContext(background); a != nil {
		t.Errorf("an empty context has account %q", a.Path())
	}
	parent, cancel := context.WithCancel(context.WithValue(background, key{}, "kept"))
	defer cancel()
	tenant.Do(parent, func(ctx context.Context) {
		child, stop := context.WithCancel(ctx)
		defer stop()
		if grunning.FromContext(child) != tenant || child.Value(key{}) != "kept" {
			t.Error("a derived context lost the account or a value")
		}
		if cancel(); child.Err() == nil {
			t.Error("cancellation did not pass through")
		}
	})
}

func TestEachEntryHasItsOwnContext(t *testing.T) {
	type key struct{}
	for i := 0; i < 100; i++ {
		tenant := newAccount(t, nil, "entered at once")
		contexts := make([]context.Context, 4)
		var wg sync.WaitGroup
		for j := range contexts {
			wg.Add(1)
			go func(j int) {
				defer wg.Done()
				tenant.Do(context.WithValue(background, key{}, j), func(ctx context.Context) { contexts[j] = ctx })
			}(j)
		}
		wg.Wait()
		for j, ctx := range contexts {
			if got := ctx.Value(key{}); got != j || grunning.FromContext(ctx) != tenant {
				t.Fatalf("context %d has the value %v and the account %q", j, got, grunning.FromContext(ctx).Path())
			}
		}
	}
}

func TestRequestAllocatesOnce(t *testing.T) {
	tenant := newTenant(t)
	allocations := testing.AllocsPerRun(1000, func() {
		request, err := grunning.NewAccount(tenant, "request")
		if err != nil {
			t.Fatal(err)
		}
		request.Do(background, func(context.Context) {})
		request.Release()
	})
	if allocations != 1 {
		t.Errorf("%v allocations, want 1", allocations)
	}
}

func labelsOf(ctx context.Context) map[string]string {
	labels := make(map[string]string)
	pprof.ForLabels(ctx, func(key, value string) bool { labels[key] = value; return true })
	return labels
}

func TestOtherLabelsAreKept(t *testing.T) {
	tenant := newTenant(t)
	query := newAccount(t, tenant, "query")
	check := func(ctx context.Context, want map[string]string) {
		t.Helper()
		if got := labelsOf(ctx); !reflect.DeepEqual(got, want) {
			t.Errorf("labels = %v, want %v", got, want)
		}
	}
	tenant.Do(background, func(ctx context.Context) {
		check(ctx, map[string]string{"account": tenant.Path()})
		pprof.Do(ctx, pprof.Labels("phase", "plan"), func(ctx context.Context) {
			check(ctx, map[string]string{"account": tenant.Path(), "phase": "plan"})
			query.Do(ctx, func(ctx context.Context) {
				check(ctx, map[string]string{"account": query.Path(), "phase": "plan"})
			})
			(*grunning.Account)(nil).Do(ctx, func(ctx context.Context) {
				check(ctx, map[string]string{"phase": "plan"})
			})
		})
	})
}

func TestGoroutinesLabelFollowsItsAccount(t *testing.T) {
	needClocks(t)
	outer, inner := newTenant(t), newTenant(t)
	check := func(a *grunning.Account, want bool) {
		t.Helper()
		// Go 1.19 leaves out the labels of the goroutine that takes the profile.
		var profile bytes.Buffer
		done := make(chan error)
		go func() {
			pprof.SetGoroutineLabels(background)
			done <- pprof.Lookup("goroutine").WriteTo(&profile, 1)
		}()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(profile.String(), fmt.Sprintf(`"account":%q`, a.Path())); got != want {
			t.Errorf("a goroutine has the label %s: %v, want %v", a.Path(), got, want)
		}
	}
	outer.Do(background, func(context.Context) {
		inner.Do(background, func(context.Context) { check(inner, true); check(outer, false) })
		check(inner, false)
		check(outer, true)
	})
	check(outer, false)
}

func TestReportOpensTheProfileByTenant(t *testing.T) {
	needClocks(t)
	command := os.Getenv("GRUNNING_TEST_COMMAND")
	if command == "" {
		t.Skip("GRUNNING_TEST_COMMAND does not name the grunning command")
	}
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		t.Skip(err)
	}
	large, small := newAccount(t, nil, "large"), newAccount(t, nil, "small/shop")
	burnIn(newAccount(t, large, "scan"), 450*ms)
	burnIn(small, 150*ms)
	pprof.StopCPUProfile()

	file := filepath.Join(t.TempDir(), "cpu.pb.gz")
	if err := os.WriteFile(file, profile.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	report := func(args ...string) string {
		out, err := exec.Command(command, append([]string{"report", file}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	if out := report("--by", "account"); !regexp.MustCompile(`(?s)large.*scan.*small(%2F|/)shop`).MatchString(out) {
		t.Errorf("want both tenants, the larger first:\n%s", out)
	}
	if out := report("--account", "large", "--by", "function"); !strings.Contains(out, "burn") {
		t.Errorf("want the functions of one tenant:\n%s", out)
	}
}
