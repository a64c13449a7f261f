//go:build ignore

// A chain of calls with one inlined. With "inspect" it works on the runtime's system stack, and
// with "endless" it keeps the collector busy for the benchmark.
package main

import (
	"encoding/json"
	"os"
	"runtime"
	"syscall"
)

var sink uint64

func inlined() {
	for i := uint64(0); i < 1000000; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func leaf() { inlined() }

//go:noinline
func inspect() {
	for i := 0; i < 5000; i++ {
		sink += uint64(runtime.Stack(buffer[:], false))
	}
}

var buffer [4096]byte

func churn() {
	for {
		var copied []map[string]int
		text, _ := json.Marshal(append(make([]map[string]int, 500), map[string]int{"a": 1}))
		_ = json.Unmarshal(text, &copied)
	}
}

func main() {
	if os.Args[len(os.Args)-1] == "endless" {
		churn()
	}
	for used := (syscall.Rusage{}); used.Utime.Nano() < 2e8; _ = syscall.Getrusage(0, &used) {
		if len(os.Args) > 1 {
			inspect()
		} else {
			leaf()
		}
	}
}
