//go:build linux

// Bench is the program behind bench/cases/go*.sh, which say what each operation
// is for. They build it with the overlay, with none, and with a peer's.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"grunning"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: bench OPERATION ARGUMENT...")
	}
	count := func() int { return must(strconv.Atoi(os.Args[2])) }
	switch os.Args[1] {
	case "clock":
		readTime(count())
	case "cpu-clock":
		readCPUTime(count())
	case "round-trip":
		roundTrip(count(), nil, nil)
	case "round-trip-within":
		a := newRequest("a")
		roundTrip(count(), a, a)
	case "round-trip-across":
		roundTrip(count(), newRequest("a"), newRequest("b"))
	case "accuracy":
		accuracy(must(time.ParseDuration(os.Args[2])))
	case "serve":
		serve(os.Args[2] == "accounts")
	case "load":
		load(count(), os.Args[3:])
	default:
		log.Fatal("no such operation: ", os.Args[1])
	}
}

func newRequest(tenant string) *grunning.Account {
	check(grunning.Require())
	return must(grunning.NewAccount(must(grunning.NewAccount(nil, tenant)), "request"))
}

func readTime(count int) {
	check(grunning.Require())
	for i := 0; i < count; i++ {
		grunning.Time()
	}
}

func readCPUTime(count int) {
	check(grunning.Require())
	for i := 0; i < count; i++ {
		grunning.CPUTime()
	}
}

func roundTrip(count int, client, server *grunning.Account) {
	ping, pong := make(chan int), make(chan int)
	go server.Do(context.Background(), func(context.Context) {
		for value := range ping {
			pong <- value + 1
		}
	})
	client.Do(context.Background(), func(context.Context) {
		for value := 0; value < count; value = <-pong {
			ping <- value
		}
	})
}

func threadCPU() time.Duration {
	const clockThreadCPUTimeID = 3
	var ts syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockThreadCPUTimeID, uintptr(unsafe.Pointer(&ts)), 0)
	return time.Duration(ts.Nano())
}

// accuracy has goroutines take turns on one thread. It prints their running
// time and CPU time as multiples of the kernel's figure, each for the goroutine
// that is furthest from 1.
func accuracy(slice time.Duration) {
	check(grunning.Require())
	const goroutines, work = 4, 250 * time.Millisecond
	var (
		wg           sync.WaitGroup
		running, cpu = 1.0, 1.0 // GOMAXPROCS is 1.
	)
	for i := 0; i < goroutines; i++ {
		wg.Add(1)
		go func() {
			defer wg.Done()
			var kernel time.Duration
			for kernel < work {
				kernel += spin(slice)
				runtime.Gosched()
			}
			running = furthest(running, float64(grunning.Time())/float64(kernel))
			cpu = furthest(cpu, float64(grunning.CPUTime())/float64(kernel))
		}()
	}
	wg.Wait()
	fmt.Println(running, cpu)
}

// spin uses at least d by the kernel's clock, and returns how much.
func spin(d time.Duration) time.Duration {
	procPin() // Were it preempted, the kernel's figure would include others' turns.
	defer procUnpin()
	for start := threadCPU(); ; {
		if used := threadCPU() - start; used >= d {
			return used
		}
	}
}

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

func furthest(a, b float64) float64 {
	if (a-1)*(a-1) > (b-1)*(b-1) {
		return a
	}
	return b
}
