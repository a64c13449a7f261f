package grunning_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"runtime/pprof"
	"time"

	"grunning"
)

func work() {
	sha256.Sum256(make([]byte, 1<<16))
}

func ExampleRequire() {
	if err := grunning.Require(); err != nil {
		log.Fatal(err)
	}
}

func ExampleCPUTime() {
	start := grunning.CPUTime()
	work()
	time.Sleep(100 * time.Millisecond)
	used := grunning.Elapsed(start, grunning.CPUTime())

	fmt.Println("the sleep was billed:", used >= 100*time.Millisecond)
	// Output: the sleep was billed: false
}

func ExampleAccount() {
	tenant, err := grunning.NewAccount(nil, "acme")
	if err != nil {
		log.Fatal(err)
	}
	defer tenant.Release()
	query, err := grunning.NewAccount(tenant, "top sellers")
	if err != nil {
		log.Fatal(err)
	}
	defer query.Release()

	query.Do(context.Background(), func(ctx context.Context) {
		done := make(chan struct{})
		go func() { // charged to the query too
			defer close(done)
			work()
		}()
		<-done
		fmt.Println(pprof.Label(ctx, "account"))
	})

	cost := query.CPUTime()
	fmt.Println("the tenant has it all:", tenant.CPUTime() >= cost)
	// Output:
	// acme/top sellers true
	// the tenant has it all: true
}

func ExampleWithCPULimit() {
	query, err := grunning.NewAccount(nil, "runaway")
	if err != nil {
		log.Fatal(err)
	}
	defer query.Release()

	ctx, cancel := grunning.WithCPULimit(context.Background(), query, 10*time.Millisecond)
	defer cancel()
	query.Do(ctx, func(ctx context.Context) {
		for ctx.Err() == nil {
			work()
		}
	})
	fmt.Println("stopped after", query.CPUTime())
}

func ExampleLimiter() {
	compaction, err := grunning.NewAccount(nil, "compaction")
	if err != nil {
		log.Fatal(err)
	}
	defer compaction.Release()

	// A quarter of a CPU, in bursts of up to 10 ms.
	limiter := grunning.NewLimiter(compaction, 0.25, 10*time.Millisecond)
	compaction.Do(context.Background(), func(ctx context.Context) {
		files := 0
		for ; files < 100 && limiter.Wait(ctx) == nil; files++ {
			work()
		}
		fmt.Println(files, "files")
	})
	// Output: 100 files
}
