// Burns 400 ms of CPU time. Without cgo, Go sets its signal handlers by raw system calls.
package main

import "syscall"

var sink uint64

func main() {
	for used := (syscall.Rusage{}); used.Utime.Nano() < 4e8; {
		for i := uint64(0); i < 1000000; i++ {
			sink = sink*31 + i
		}
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
			panic(err)
		}
	}
}
