package grunning

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"
)

const (
	maxNameLength = 255
	maxDepth      = 64

	// accountLabel is the profiler label that holds an account's path.
	accountLabel = "account"
)

// An Account adds up the time of goroutines. Accounts form a tree, such as
// tenant, request, operator. A goroutine is charged to one account at a time,
// and through it to every ancestor. A new goroutine starts in its creator's.
//
// A nil *Account is the root. It has the time of all goroutines, the garbage
// collector's background workers among them.
//
// An Account's methods may be called from any goroutines at once.
type Account struct {
	node     node
	series   *series
	path     *string // most often that of series
	depth    uint8
	counted  bool // in series, which is not so below an account that is in otherName
	released atomic.Bool

	// Most accounts are entered once, so the context for that comes with them.
	first accountContext
}

// NewAccount returns a new child of parent, which may be nil. The name has 1 to
// 255 bytes of any value, and need not be unique. The tree is at most 64 deep.
//
// The caller should call Release when the account's work is done.
func NewAccount(parent *Account, name string) (*Account, error) {
	switch {
	case name == "":
		return nil, errors.New("grunning: account name is empty")
	case len(name) > maxNameLength:
		return nil, fmt.Errorf("grunning: account name has %d bytes, more than %d", len(name), maxNameLength)
	case parent != nil && parent.depth == maxDepth:
		return nil, fmt.Errorf("grunning: account %q would be more than %d deep", name, maxDepth)
	}

	a := &Account{series: table.root, depth: 1}
	if parent != nil {
		a.node.Parent = unsafe.Pointer(&parent.node)
		a.series, a.depth = parent.series, parent.depth+1
		if atomic.LoadUint32(&parent.node.Interior) == 0 {
			atomic.StoreUint32(&parent.node.Interior, 1)
		}
	}
	if !a.series.other {
		a.series, a.counted = table.acquire(a.series, name), true
	}
	a.node.Series = unsafe.Pointer(&a.series.node)
	if a.path = &a.series.path; a.series.other {
		path := joinPath(parent.Path(), name)
		a.path = &path
	}
	return a, nil
}

var nameEscaper = strings.NewReplacer("/", "%2F", "%2F", "%252F", "%25", "%2525")

func joinPath(parent, name string) string {
	if parent == "" {
		return nameEscaper.Replace(name)
	}
	return parent + "/" + nameEscaper.Replace(name)
}

// Path returns the names from the root down to a, joined by slashes. Inside a
// name, "/" is written "%2F", and a "%" before "2F" or "25" is written "%25".
// The root's path is empty.
func (a *Account) Path() string {
	if a == nil {
		return ""
	}
	return *a.path
}

func (a *Account) ledgerNode() *node {
	if a == nil {
		return nil
	}
	return &a.node
}

// Time returns the running time of a and its descendants, up to this instant.
// It never goes back.
func (a *Account) Time() time.Duration {
	running, _ := ledger.Read(a.ledgerNode())
	return time.Duration(running)
}

// CPUTime returns the CPU time of a and its descendants, up to this instant.
// It never goes back.
func (a *Account) CPUTime() time.Duration {
	_, cpu := ledger.Read(a.ledgerNode())
	return time.Duration(cpu)
}

// Release counts a in the metrics as one execution of its path, at the CPU time
// that it has now. Later calls do nothing.
//
// The account stays valid. Goroutines that are still in it go on charging it,
// its path and its ancestors.
func (a *Account) Release() {
	if a != nil && a.counted && !a.released.Swap(true) {
		table.release(a.series, a.CPUTime())
	}
}

// Do calls f with the calling goroutine in a, and then puts the goroutine back
// where it was, even if f panics. Goroutines that f starts stay in a.
//
// f gets a copy of ctx that carries a. That copy and the goroutine have the
// profiler labels of ctx, with the label "account" set to a's path.
//
// An account refers to the ctx of its first call for as long as it is reachable.
func (a *Account) Do(ctx context.Context, f func(context.Context)) {
	if supported {
		labels := ledger.Labels()
		previous := ledger.Enter(a.ledgerNode())
		defer func() {
			ledger.Enter(previous)
			ledger.SetLabels(labels)
		}()
	} else {
		defer pprof.SetGoroutineLabels(ctx)
	}
	inner := a.newContext()
	inner.Context, inner.labels = ctx, a.labels(ctx)
	pprof.SetGoroutineLabels(inner.labels.Context)
	f(inner)
}

// newContext returns a context for the caller alone, with only its account set.
func (a *Account) newContext() *accountContext {
	// The load keeps later callers from writing to an account that they share.
	if a != nil && a.first.account.Load() == nil && a.first.account.CompareAndSwap(nil, a) {
		return &a.first
	}
	c := new(accountContext)
	c.account.Store(a)
	return c
}

// labels returns the profiler labels of ctx, with a's path for its account.
// Most often that is the set made earlier for the path.
func (a *Account) labels(ctx context.Context) *labelSet {
	var pairs []string
	pprof.ForLabels(ctx, func(key, value string) bool {
		if key != accountLabel {
			pairs = append(pairs, key, value)
		}
		return true
	})
	if a != nil {
		if pairs == nil && !a.series.other {
			return &a.series.labels
		}
		pairs = append(pairs, accountLabel, *a.path)
	}
	set := makeLabelSet(pairs...)
	return &set
}

// A labelSet is a context that holds only profiler labels.
type labelSet struct{ context.Context }

func makeLabelSet(pairs ...string) labelSet {
	return labelSet{pprof.WithLabels(context.Background(), pprof.Labels(pairs...))}
}

// FromContext returns the account that ctx carries, or nil if it has none.
// A goroutine that works for others, as in a pool, charges each job with
//
//	grunning.FromContext(ctx).Do(ctx, job)
func FromContext(ctx context.Context) *Account {
	a, _ := ctx.Value(accountKey{}).(*Account)
	return a
}

type accountKey struct{}

// An accountContext does in at most one allocation what context.WithValue and
// pprof.WithLabels do in five.
type accountContext struct {
	context.Context
	account atomic.Pointer[Account] // set once
	labels  *labelSet
}

func (c *accountContext) Value(key any) any {
	if key == (accountKey{}) {
		return c.account.Load()
	}
	if labels := c.labels.Value(key); labels != nil {
		return labels
	}
	return c.Context.Value(key)
}
