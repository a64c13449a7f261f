package grunning

import (
	"container/list"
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
	maxLevelPaths = 1000 // at the top level, and again below it
	maxChildPaths = 100  // under one parent below the root
	maxPathLength = 1024

	// otherName is the child that stands for all of a parent's children that
	// are past a limit, and for their descendants. No limit applies to it.
	otherName = "(other)"

	// A path that has been unused for this long may be forgotten.
	pathLifetime = 5 * time.Minute

	// Bucket n of a histogram ends at 2^(firstBucketBits+n) - 1 ns: from 4 µs
	// to 34 s. The last has no end.
	firstBucketBits = 12
	bucketCount     = 25
)

// A series holds the metrics of all accounts that have, or had, one path.
type series struct {
	// Every request reads these, so they are kept together, apart from the counters.
	other  bool // its name is otherName
	name   string
	labels labelSet
	path   string

	// Both are written under the table's mutex. A slot of cache holds one of
	// children until that is forgotten, so readers never write to it.
	cache    [8]atomic.Pointer[series]
	children sync.Map // *series by name

	parent *series

	live    atomic.Int64 // accounts not yet released; negative once forgotten
	node    node         // charged by the runtime; follows live to be aligned on 32-bit systems
	ended   atomic.Bool  // an account has been released
	sum     atomic.Int64 // of the histogram
	buckets [bucketCount]atomic.Int64

	// Guarded by the table's mutex.
	childCount int           // without otherName
	queued     *list.Element // in its level's usedOnce, or nil
	activity   int64         // at the last sweep
	active     time.Time     // when a sweep last saw it in use
}

// A level is the paths that share a limit.
type level struct {
	paths int

	// Those that may be request ids and the like, oldest first. They give up
	// their places to new paths, so unique names cannot keep a tenant out.
	usedOnce list.List
}

// A seriesTable is the tree of series. Finding one that exists takes no lock.
type seriesTable struct {
	root *series

	mu         sync.Mutex
	top, lower level
	swept      time.Time
}

var table = &seriesTable{root: new(series)}

// slot returns the place in s.cache for a name, which must not be empty. A
// parent mostly has a few children, and a real hash would cost what the map does.
func (s *series) slot(name string) *atomic.Pointer[series] {
	return &s.cache[(len(name)+int(name[len(name)-1]))%len(s.cache)]
}

func (s *series) child(name string) *series {
	if cached := s.slot(name).Load(); cached != nil && cached.name == name {
		return cached
	}
	child, _ := s.children.Load(name)
	found, _ := child.(*series)
	return found
}

// walk visits the descendants of s, children before their parents.
func (s *series) walk(visit func(*series)) {
	s.children.Range(func(_, child any) bool {
		child.(*series).walk(visit)
		visit(child.(*series))
		return true
	})
}

func (s *series) executions() (n int64) {
	for i := range s.buckets {
		n += s.buckets[i].Load()
	}
	return n
}

// acquire returns the series for a new account. Pair it with release.
func (t *seriesTable) acquire(parent *series, name string) *series {
	if s := parent.child(name); s != nil && s.live.Add(1) > 0 {
		return s
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.Sub(t.swept) >= pathLifetime/10 {
		t.sweep(now)
	}
	s := t.find(parent, strings.Clone(name))
	s.live.Add(1)
	return s
}

func (t *seriesTable) release(s *series, cpu time.Duration) {
	bucket := bits.Len64(uint64(cpu) >> firstBucketBits)
	if bucket >= bucketCount {
		bucket = bucketCount - 1
	}
	s.sum.Add(int64(cpu))
	s.buckets[bucket].Add(1)
	if !s.ended.Load() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !s.ended.Swap(true) && !s.other {
			s.queued = t.levelBelow(s.parent).usedOnce.PushBack(s)
		}
	}
	s.live.Add(-1)
}

// The rest of this file needs t.mu held.

func (t *seriesTable) levelBelow(parent *series) *level {
	if parent == t.root {
		return &t.top
	}
	return &t.lower
}

// find returns the series that stands for a name, and makes it if need be.
func (t *seriesTable) find(parent *series, name string) *series {
	if parent.live.Load() < 0 {
		// An account that was released and forgotten has a new child.
		if parent = t.find(parent.parent, parent.name); parent.other {
			return parent
		}
	}
	if s := parent.child(name); s != nil {
		return s
	}

	path := joinPath(parent.path, name)
	if name != otherName {
		if len(path) > maxPathLength || !t.makeRoom(parent) {
			return t.find(parent, otherName)
		}
		if parent.live.Load() < 0 {
			return t.find(parent, name) // It gave up its own place.
		}
		parent.childCount++
		t.levelBelow(parent).paths++
	}
	s := &series{
		other:  name == otherName,
		labels: makeLabelSet(accountLabel, path),
		path:   path,
		name:   name,
		parent: parent,
		active: time.Now(),
	}
	if parent != t.root {
		s.node.Parent = unsafe.Pointer(&parent.node)
	}
	parent.children.Store(name, s)
	parent.slot(name).CompareAndSwap(nil, s)
	return s
}

// makeRoom reports whether parent may have another child.
func (t *seriesTable) makeRoom(parent *series) bool {
	if parent != t.root && parent.childCount >= maxChildPaths {
		parent.children.Range(func(_, child any) bool { return !t.evict(child.(*series)) })
		return parent.childCount < maxChildPaths
	}
	level := t.levelBelow(parent)
	for level.paths >= maxLevelPaths && level.usedOnce.Len() > 0 {
		t.evict(level.usedOnce.Front().Value.(*series))
	}
	return level.paths < maxLevelPaths
}

// evict takes s out of usedOnce. If it still was used only once, and nothing in
// it is live, its totals move to otherName, and evict returns true.
func (t *seriesTable) evict(s *series) bool {
	if s.queued == nil {
		return false
	}
	t.dequeue(s)
	idle := s.executions() == 1 && s.live.Load() == 0
	if idle {
		s.walk(func(d *series) { idle = idle && d.live.Load() == 0 })
	}
	if !idle {
		return false
	}
	s.walk(func(d *series) { t.forget(d) })
	if !t.forget(s) {
		return false
	}

	other := t.find(s.parent, otherName)
	atomic.AddInt64(&other.node.Running, atomic.LoadInt64(&s.node.Running))
	atomic.AddInt64(&other.node.CPU, atomic.LoadInt64(&s.node.CPU))
	other.sum.Add(s.sum.Load())
	for i := range s.buckets {
		other.buckets[i].Add(s.buckets[i].Load())
	}
	return true
}

func (t *seriesTable) dequeue(s *series) {
	if s.queued != nil {
		t.levelBelow(s.parent).usedOnce.Remove(s.queued)
		s.queued = nil
	}
}

// forget removes s, unless it has a child or a live account.
func (t *seriesTable) forget(s *series) bool {
	if s.childCount > 0 || s.child(otherName) != nil || !s.live.CompareAndSwap(0, math.MinInt64) {
		return false
	}
	t.dequeue(s)
	s.parent.slot(s.name).CompareAndSwap(s, nil)
	s.parent.children.Delete(s.name)
	if !s.other {
		s.parent.childCount--
		t.levelBelow(s.parent).paths--
	}
	return true
}

// sweep forgets the paths that have been unused for pathLifetime. Their time
// stays in their ancestors.
func (t *seriesTable) sweep(now time.Time) {
	t.swept = now
	t.root.walk(func(s *series) {
		activity := atomic.LoadInt64(&s.node.CPU) + s.executions()
		if activity != s.activity || s.live.Load() != 0 {
			s.activity, s.active = activity, now
		}
		if now.Sub(s.active) >= pathLifetime {
			t.forget(s)
		}
	})
}
