package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const fanOut = 10

// As in ../../yields.h. With GOMAXPROCS=1, a plain count of yields will do.
func yield(count int) {
	threads, yields := argument(3, 2), 0
	var started atomic.Int64
	each := count / threads
	var start time.Time
	firstEnded := make(chan struct{})
	var once sync.Once
	for range threads {
		go func() {
			if started.Add(1) == int64(threads) {
				start = time.Now()
			}
			for started.Load() < int64(threads) {
				runtime.Gosched()
			}
			for range each {
				yields++
				runtime.Gosched()
			}
			once.Do(func() {
				fmt.Printf("%.2f\n", float64(time.Since(start))/float64(yields))
				// Go's order is not strictly first in, first out, so one may be a turn ahead.
				require(yields >= threads*(each-each/20-1))
				close(firstEnded)
			})
		}()
	}
	<-firstEnded
}

// The producer keeps its processor until another has taken the consumer.
func stream(count int) {
	channel, received := make(chan int, 127), make(chan int)
	var isConsuming atomic.Bool
	go func() {
		isConsuming.Store(true)
		expected := 0
		for value := range channel {
			require(value == expected)
			expected++
		}
		received <- expected
	}()
	for !isConsuming.Load() {
	}
	for value := range count {
		channel <- value
	}
	close(channel)
	require(<-received == count)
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
