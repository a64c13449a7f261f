package grunning

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func newTable() *seriesTable {
	return &seriesTable{root: new(series)}
}

func wantPath(t *testing.T, s *series, want string) {
	t.Helper()
	if s.path != want {
		t.Errorf("path = %q, want %q", s.path, want)
	}
}

func TestUniqueNamesDoNotCrowdOutTenants(t *testing.T) {
	table := newTable()
	for i := 0; i < 20; i++ {
		tenant := table.acquire(table.root, fmt.Sprint("noisy-", i))
		for j := 0; j < 500; j++ {
			s := table.acquire(tenant, fmt.Sprint("q", j))
			if i < maxLowerPaths/maxChildPaths && j < maxChildPaths {
				wantPath(t, s, fmt.Sprintf("noisy-%d/q%d", i, j))
			} else {
				wantPath(t, s, tenant.path+"/(other)")
			}
			s.release(0)
		}
	}
	wantPath(t, table.acquire(table.root, "quiet"), "quiet")
	if n, want := len(table.rows(time.Now())), 21+maxLowerPaths+20; n != want {
		t.Errorf("%d rows, want %d", n, want)
	}
}

func TestTopLevelAndLengthAreBounded(t *testing.T) {
	table := newTable()
	for i := 0; i < maxTopPaths; i++ {
		table.acquire(table.root, fmt.Sprint(i))
	}
	wantPath(t, table.acquire(table.root, "late"), "(other)")

	s := table.acquire(table.root, "7")
	for i := 0; i < 3; i++ {
		s = table.acquire(s, strings.Repeat("n", maxNameLength))
	}
	wantPath(t, table.acquire(s, strings.Repeat("n", maxNameLength)), s.path+"/(other)")
}

func TestUnusedPathsAreForgotten(t *testing.T) {
	table := newTable()
	labels := func(now time.Time) (all string) {
		for _, r := range table.rows(now) {
			all += strings.TrimPrefix(r.label, "account=")
		}
		return all
	}
	table.acquire(table.root, "live")
	gone := table.acquire(table.root, "gone")
	table.acquire(gone, "query").release(1)
	gone.release(1)
	charged := table.acquire(table.root, "still charged")
	charged.release(1)

	now := time.Now()
	const all = `"gone""gone/query""live""still charged"`
	if labels(now) != all || labels(now.Add(pathLifetime-time.Second)) != all {
		t.Error("a path was forgotten early")
	}
	charged.node.CPU++
	if got := labels(now.Add(pathLifetime)); got != `"live""still charged"` || table.top != 2 || table.lower != 0 {
		t.Errorf("left with %s, counted as %d and %d", got, table.top, table.lower)
	}

	table.acquire(gone, "late")
	if got := labels(time.Now()); got != `"gone""gone/late""live""still charged"` {
		t.Errorf("after a forgotten path had a child: %s", got)
	}
}

func TestHistogramBuckets(t *testing.T) {
	table := newTable()
	for _, cpu := range []time.Duration{0, 1023, 1024, time.Hour} {
		table.acquire(table.root, "a").release(cpu)
	}
	r := table.rows(time.Now())[0]
	for bucket, want := range map[int]int64{0: 1, 9: 1, 10: 2, 11: 3, bucketCount - 2: 3, bucketCount - 1: 4} {
		if r.cumulative[bucket] != want {
			t.Errorf("bucket %d has %d, want %d", bucket, r.cumulative[bucket], want)
		}
	}
	if r.sum != int64(time.Hour+2047) {
		t.Errorf("sum = %d", r.sum)
	}
}
