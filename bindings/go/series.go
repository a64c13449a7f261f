package grunning

import (
	"context"
	"math"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// The top level has a limit of its own, so that no number of names below it
// keeps a tenant out, and one parent can take only a part of the rest.
const (
	maxTopPaths   = 1000
	maxLowerPaths = 1000
	maxChildPaths = 100
	maxPathLength = 1024

	// otherName is the child that stands for all of a parent's children that
	// are past a limit, and for their descendants. No limit applies to it.
	otherName = "(other)"

	// A path that has been unused for this long may be forgotten.
	pathLifetime = 5 * time.Minute

	// Bucket n of a histogram ends at 2ⁿ - 1 ns, and the last has no end.
	bucketCount = 40
)

// A series holds the metrics of all accounts that have, or had, one path.
type series struct {
	// Every request reads these, so they are kept together, apart from the counters.
	other    bool                               // its name is otherName
	children atomic.Pointer[map[string]*series] // copied on write
	labels   context.Context
	path     string
	name     string

	node    node         // charged by the runtime, so an account's end moves nothing
	live    atomic.Int64 // accounts not yet released; negative once forgotten
	sum     atomic.Int64 // of the histogram
	buckets [bucketCount]atomic.Int64

	parent *series

	// Guarded by the table's mutex.
	activity int64     // at the last sweep
	active   time.Time // when a sweep last saw it in use
}

// A seriesTable is the tree of series. Finding one that exists takes no lock.
type seriesTable struct {
	root *series

	mu         sync.Mutex
	top, lower int // how many paths count against each limit
	swept      time.Time
}

var table = &seriesTable{root: new(series)}

func (s *series) childMap() map[string]*series {
	if children := s.children.Load(); children != nil {
		return *children
	}
	return nil
}

// setChild adds, or with nil removes, a child. The table's mutex must be held.
func (s *series) setChild(name string, child *series) {
	children := make(map[string]*series)
	for name, child := range s.childMap() {
		children[name] = child
	}
	if children[name] = child; child == nil {
		delete(children, name)
	}
	s.children.Store(&children)
}

// acquire returns the series for a new account. Pair it with release.
func (t *seriesTable) acquire(parent *series, name string) *series {
	if s := parent.childMap()[name]; s != nil && s.live.Add(1) > 0 {
		return s
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.Sub(t.swept) >= pathLifetime/10 {
		t.sweep(now)
	}
	s := t.child(parent, name)
	s.live.Add(1)
	return s
}

func (s *series) release(cpu time.Duration) {
	bucket := bits.Len64(uint64(cpu))
	if bucket >= bucketCount {
		bucket = bucketCount - 1
	}
	s.sum.Add(int64(cpu))
	s.buckets[bucket].Add(1)
	s.live.Add(-1)
}

// child finds or makes a series. t.mu must be held.
func (t *seriesTable) child(parent *series, name string) *series {
	if parent.live.Load() < 0 {
		// An account that was released long ago has a new child.
		if parent = t.child(parent.parent, parent.name); parent.other {
			return parent
		}
	}
	siblings := parent.childMap()
	if s := siblings[name]; s != nil {
		return s
	}

	path := joinPath(parent.path, name)
	full := t.top >= maxTopPaths
	if parent != t.root {
		full = t.lower >= maxLowerPaths || len(siblings) >= maxChildPaths
	}
	if name != otherName && (full || len(path) > maxPathLength) {
		return t.child(parent, otherName)
	}

	s := &series{
		other:  name == otherName,
		parent: parent,
		name:   strings.Clone(name),
		path:   path,
		labels: labelsOnly(accountLabel, path),
		active: time.Now(),
	}
	if parent != t.root {
		s.node.Parent = unsafe.Pointer(&parent.node)
	}
	parent.setChild(s.name, s)
	t.count(s, 1)
	return s
}

func (t *seriesTable) count(s *series, n int) {
	switch {
	case s.other:
	case s.parent == t.root:
		t.top += n
	default:
		t.lower += n
	}
}

// sweep forgets the paths that have been unused for pathLifetime. Their time
// stays in their ancestors. t.mu must be held.
func (t *seriesTable) sweep(now time.Time) {
	t.swept = now
	t.root.walk(func(s *series) {
		activity := atomic.LoadInt64(&s.node.CPU) + s.executions()
		if activity != s.activity || s.live.Load() != 0 {
			s.activity, s.active = activity, now
		}
		if now.Sub(s.active) >= pathLifetime && len(s.childMap()) == 0 && s.live.CompareAndSwap(0, math.MinInt64) {
			s.parent.setChild(s.name, nil)
			t.count(s, -1)
		}
	})
}

// walk visits the descendants of s, children before their parents.
func (s *series) walk(visit func(*series)) {
	for _, child := range s.childMap() {
		child.walk(visit)
		visit(child)
	}
}

func (s *series) executions() (n int64) {
	for i := range s.buckets {
		n += s.buckets[i].Load()
	}
	return n
}
