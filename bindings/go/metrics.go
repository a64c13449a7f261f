package grunning

import (
	"bufio"
	"fmt"
	"io"
	"sort"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"
)

// MetricsContentType is the Content-Type of what WriteMetrics writes.
const MetricsContentType = "text/plain; version=0.0.4; charset=utf-8"

// WriteMetrics writes the accounts' totals in Prometheus's text format, under
// the names that grunning's C library uses.
//
// Accounts with one path share its series, which keep their time after they are
// released. There are at most 1,000 paths at the top level and 1,000 below it,
// with at most 100 under one parent. Any others are added up in their parent's
// child "(other)", as are paths that were used only once when their places are
// needed. A path is forgotten after five minutes without use.
func WriteMetrics(w io.Writer) error {
	running, cpu := ledger.Read(nil)
	rows := table.rows(time.Now())
	p := printer{bufio.NewWriter(w)}

	clock, cpuClock := "none", "none"
	var threads, steps int64
	if supported {
		var counter, pages bool
		counter, pages, threads, steps = ledger.Stats()
		clock, cpuClock = "monotonic", "threshold"
		if counter {
			clock = "tsc"
		}
		if pages {
			cpuClock = "perf"
		}
	}
	p.family("info", "gauge", "The sources of the two clocks.")
	p.sample("info", fmt.Sprintf(`{clock=%q,cpu_clock=%q}`, clock, cpuClock), 1)
	p.family("cpu_seconds_total", "counter", "CPU time of the root account.")
	p.sample("cpu_seconds_total", "", seconds(cpu))
	p.family("running_seconds_total", "counter", "Running time of the root account.")
	p.sample("running_seconds_total", "", seconds(running))
	p.family("workers", "gauge", "Kernel threads that are attached.")
	p.sample("workers", "", threads)
	p.family("guard_events_total", "counter", "What the guards of the clocks caught.")
	p.sample("guard_events_total", `{guard="clock_step"}`, steps)

	p.byAccount(rows, "account_cpu_seconds_total",
		"CPU time of the accounts with this path, descendants included.",
		func(r *row) any { return seconds(r.cpu) })
	p.byAccount(rows, "account_running_seconds_total",
		"Running time of the accounts with this path, descendants included.",
		func(r *row) any { return seconds(r.running) })

	var ended []*row
	for _, r := range rows {
		if r.executions() > 0 {
			ended = append(ended, r)
		}
	}
	p.byAccount(ended, "account_executions_total", "Accounts with this path that have ended.",
		func(r *row) any { return r.executions() })
	p.histograms(ended, "account_execution_cpu_seconds", "The CPU time of each of those.")
	return p.Flush()
}

// A row is a series at one moment.
type row struct {
	label        string // account="path"
	running, cpu int64
	sum          int64
	cumulative   [bucketCount]int64
}

func (r *row) executions() int64 {
	return r.cumulative[bucketCount-1]
}

// rows returns every series, in the order of their labels.
func (t *seriesTable) rows(now time.Time) []*row {
	t.mu.Lock()
	t.sweep(now)
	var rows []*row
	t.root.walk(func(s *series) {
		r := &row{
			label:   `account="` + escapeLabel(s.path) + `"`,
			running: atomic.LoadInt64(&s.node.Running),
			cpu:     atomic.LoadInt64(&s.node.CPU),
			sum:     s.sum.Load(),
		}
		var n int64
		for i := range s.buckets {
			n += s.buckets[i].Load()
			r.cumulative[i] = n
		}
		rows = append(rows, r)
	})
	t.mu.Unlock()
	sort.Slice(rows, func(i, j int) bool { return rows[i].label < rows[j].label })

	// A byte written as \xHH reads the same as those four characters in a name,
	// and Prometheus would refuse a series that came twice.
	distinct := rows[:0]
	for _, r := range rows {
		if n := len(distinct); n > 0 && distinct[n-1].label == r.label {
			distinct[n-1].add(r)
		} else {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

func (r *row) add(other *row) {
	r.running += other.running
	r.cpu += other.cpu
	r.sum += other.sum
	for i, n := range other.cumulative {
		r.cumulative[i] += n
	}
}

// escapeLabel makes any bytes the value of a label. The format has no escape
// for control characters or invalid UTF-8, so the value itself gets \xHH.
func escapeLabel(text string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\\' || r == '"':
			b.WriteByte('\\')
			b.WriteRune(r)
		case unicode.IsControl(r) || r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\\x%02x`, text[0])
			size = 1
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// seconds prints nanoseconds exactly.
type seconds int64

func (s seconds) String() string {
	return fmt.Sprintf("%d.%09d", s/1e9, s%1e9)
}

// A printer leaves errors to Flush.
type printer struct{ *bufio.Writer }

func (p printer) family(name, kind, help string) {
	fmt.Fprintf(p, "# HELP grunning_%s %s\n# TYPE grunning_%s %s\n", name, help, name, kind)
}

func (p printer) sample(name, labels string, value any) {
	fmt.Fprintf(p, "grunning_%s%s %v\n", name, labels, value)
}

func (p printer) byAccount(rows []*row, name, help string, value func(*row) any) {
	p.family(name, "counter", help)
	for _, r := range rows {
		p.sample(name, "{"+r.label+"}", value(r))
	}
}

func (p printer) histograms(rows []*row, name, help string) {
	var bounds [bucketCount]string
	for i := range bounds {
		bounds[i] = seconds(1<<(firstBucketBits+i) - 1).String()
	}
	bounds[bucketCount-1] = "+Inf"

	p.family(name, "histogram", help)
	for _, r := range rows {
		for i, n := range r.cumulative {
			p.sample(name+"_bucket", "{"+r.label+`,le="`+bounds[i]+`"}`, n)
		}
		p.sample(name+"_sum", "{"+r.label+"}", seconds(r.sum))
		p.sample(name+"_count", "{"+r.label+"}", r.executions())
	}
}
