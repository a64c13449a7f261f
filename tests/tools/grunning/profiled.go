// Writes real profiles of Go's own making: cpu.pb.gz, with labels, and heap.pb.gz.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	must(err)
	return file
}

func cpuNanos() int64 {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

//go:noinline
func burn(context.Context) {
	for end := cpuNanos() + 300e6; cpuNanos() < end; {
		for i := 0; i < 1e6; i++ {
		}
	}
}

//go:noinline
func hoard() {
	kept = append(kept, make([]byte, 8<<20))
}

func main() {
	must(pprof.StartCPUProfile(create("cpu.pb.gz")))
	pprof.Do(context.Background(), pprof.Labels("account", "tenant/q\x00"), burn)
	pprof.StopCPUProfile()

	hoard()
	runtime.GC()
	must(pprof.WriteHeapProfile(create("heap.pb.gz")))
}
