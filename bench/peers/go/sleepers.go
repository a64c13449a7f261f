package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync"
	"time"
)

func footprint() (bytes int) {
	status := string(must(os.ReadFile("/proc/self/status")))
	line := regexp.MustCompile(`Vm(?:RSS|Swap|PTE):\s*(\d+)`)
	for _, match := range line.FindAllStringSubmatch(status, -1) {
		bytes += must(strconv.Atoi(match[1])) * 1024
	}
	return bytes
}

func sleepers(count int) {
	var awake sync.WaitGroup
	before := footprint()
	awake.Add(count)
	for range count {
		go func() {
			awake.Done()
			time.Sleep(time.Hour)
		}()
	}
	awake.Wait()
	fmt.Println((footprint() - before) / count)
}
