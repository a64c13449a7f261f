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

func TestLiveNamesOfOneTenantLeaveRoomForOthers(t *testing.T) {
	table := newTable()
	for i := 0; i < 20; i++ {
		tenant := table.acquire(table.root, fmt.Sprint("noisy-", i))
		for j := 0; j < 200; j++ {
			s := table.acquire(tenant, fmt.Sprint("q", j))
			if i < maxLevelPaths/maxChildPaths && j < maxChildPaths {
				wantPath(t, s, fmt.Sprintf("noisy-%d/q%d", i, j))
			} else {
				wantPath(t, s, tenant.path+"/(other)")
			}
		}
	}
	wantPath(t, table.acquire(table.root, "quiet"), "quiet")
	if n, want := len(table.rows(time.Now())), 21+maxLevelPaths+20; n != want {
		t.Errorf("%d rows, want %d", n, want)
	}
}

func TestUniqueNamesGiveUpTheirPlacesAndKeepTheirTime(t *testing.T) {
	const requests = 3 * maxLevelPaths
	for _, tenants := range []int{0, 1, 30} { // Each meets another limit first.
		table := newTable()
		parents, depth := []*series{table.root}, 0
		if tenants > 0 {
			parents, depth = nil, 1
			for i := 0; i < tenants; i++ {
				parents = append(parents, table.acquire(table.root, fmt.Sprint("tenant-", i)))
			}
		}
		for i := 0; i < 2; i++ {
			table.release(table.acquire(parents[0], "recurring"), 0)
		}
		recurring := parents[0].child("recurring")

		for i := 0; i < requests; i++ {
			request := table.acquire(parents[i%len(parents)], fmt.Sprint("id-", i))
			table.release(table.acquire(request, "scan"), 0)
			request.node.CPU += 7
			table.release(request, 7)
		}
		wantPath(t, table.acquire(parents[0], "new"), joinPath(parents[0].path, "new"))
		if parents[0].child("recurring") != recurring {
			t.Error("a recurring path lost its place")
		}

		var total row
		rows := table.rows(time.Now())
		for _, r := range rows {
			if strings.Count(r.label, "/") == depth {
				total.add(r)
			}
		}
		if total.cpu != 7*requests || total.sum != 7*requests || total.executions() != requests+2 || len(rows) > 4*maxLevelPaths+1 {
			t.Errorf("%d tenants: %d rows, which add up to %+v", tenants, len(rows), total)
		}
	}
}

func TestTopLevelAndLengthAreBounded(t *testing.T) {
	table := newTable()
	for i := 0; i < maxLevelPaths; i++ {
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
	table.release(table.acquire(gone, "query"), 1)
	table.release(gone, 1)
	charged := table.acquire(table.root, "still charged")
	table.release(charged, 1)

	now := time.Now()
	const all = `"gone""gone/query""live""still charged"`
	if labels(now) != all || labels(now.Add(pathLifetime-time.Second)) != all {
		t.Error("a path was forgotten early")
	}
	charged.node.CPU++
	if got := labels(now.Add(pathLifetime)); got != `"live""still charged"` || table.top.paths != 2 || table.lower.paths != 0 {
		t.Errorf("left with %s, counted as %d and %d", got, table.top.paths, table.lower.paths)
	}

	table.acquire(gone, "late")
	if got := labels(time.Now()); got != `"gone""gone/late""live""still charged"` {
		t.Errorf("after a forgotten path had a child: %s", got)
	}
}

func TestNamesThatShareASlotStayApart(t *testing.T) {
	table := newTable()
	if table.root.slot("a1") != table.root.slot("b1") {
		t.Fatal("the names do not share a slot")
	}
	first, second := table.acquire(table.root, "a1"), table.acquire(table.root, "b1")
	wantPath(t, second, "b1")
	table.release(first, 0)
	now := time.Now()
	table.sweep(now)
	table.sweep(now.Add(pathLifetime))
	if table.root.child("a1") != nil || table.root.child("b1") != second {
		t.Error("want the first forgotten, and the second kept")
	}
}

func TestHistogramBuckets(t *testing.T) {
	table := newTable()
	for _, cpu := range []time.Duration{0, 4095, 4096, 1<<35 - 1, time.Hour} {
		table.release(table.acquire(table.root, "a"), cpu)
	}
	r := table.rows(time.Now())[0]
	for bucket, want := range map[int]int64{0: 2, 1: 3, bucketCount - 3: 3, bucketCount - 2: 4, bucketCount - 1: 5} {
		if r.cumulative[bucket] != want {
			t.Errorf("bucket %d has %d, want %d", bucket, r.cumulative[bucket], want)
		}
	}
	if r.sum != int64(time.Hour+8190+1<<35) {
		t.Errorf("sum = %d", r.sum)
	}
}
