// Package grunning tells a program how much CPU time each of its goroutines,
// requests and tenants has used.
//
// It needs a few hooks in Go's scheduler, which a stock toolchain takes as an
// overlay:
//
//	go build -overlay "$(go run grunning/cmd/overlay)"
//
// The hooks work on linux/amd64 and linux/arm64. Without them the package
// still builds, but every time is zero and no limit is ever reached. A program
// that depends on them calls [Require] when it starts.
//
// [Time] and [CPUTime] are the calling goroutine's clocks. An [Account] adds up
// the time of many goroutines. [WithCPULimit] and [Limiter] bound what an
// account uses, and [WriteMetrics] shows the accounts to Prometheus.
package grunning
