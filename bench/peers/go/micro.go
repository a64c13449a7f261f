package main

import (
	"fmt"
	"runtime"
	"sync"
	"time"
)

const fanOut = 10

// With GOMAXPROCS=1, plain variables will do.
func yield(count int) {
	threads, started, yields := argument(3, 2), 0, 0
	yielder := func() {
		started++
		for yields < count {
			if started == threads {
				yields++
			}
			runtime.Gosched()
		}
	}
	for range threads - 1 {
		go yielder()
	}
	for started < threads-1 {
		runtime.Gosched()
	}
	start := time.Now()
	yielder()
	fmt.Printf("%.2f\n", float64(time.Since(start))/float64(count))
}

func yieldInCrowd(count int) {
	for range count {
		runtime.Gosched()
	}
}

// Eight copies run at once, and share the count.
func crowd(operation func(int)) func(int) {
	return func(count int) {
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() { operation(count / 8) })
		}
		group.Wait()
	}
}

func handoff(count int) {
	ping, pong := make(chan int), make(chan int)
	go func() {
		for value := range ping {
			pong <- value + 1
		}
	}()
	value := 0
	for range count / 2 {
		ping <- value
		value = <-pong
	}
	require(value == count/2)
}

// One closure and one wait group serve every round, so that nothing is allocated.
func spawn(count int) {
	var group sync.WaitGroup
	ran := 0
	increment := func() {
		ran++
		group.Done()
	}
	for range count {
		group.Add(1)
		go increment()
		group.Wait()
	}
	require(ran == count)
}

// A wait group and an array for each node are faster than a channel.
func branch(first, leaves int) (sum int) {
	if leaves == 1 {
		return first
	}
	var node struct {
		group sync.WaitGroup
		sums  [fanOut]int
	}
	each := leaves / fanOut
	node.group.Add(fanOut)
	for i := range fanOut {
		go func() {
			node.sums[i] = branch(first+i*each, each)
			node.group.Done()
		}()
	}
	node.group.Wait()
	for _, part := range node.sums {
		sum += part
	}
	return sum
}

func tree(count int) {
	require(branch(0, count) == count*(count-1)/2)
}
