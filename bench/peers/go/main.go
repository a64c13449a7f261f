// The programs of bench/ours in Go: go OPERATION [COUNT [THREADS]].
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
)

var operations = map[string]func(count int){
	"yield":    yield,
	"handoff":  handoff,
	"spawn":    spawn,
	"tree":     tree,
	"sleepers": sleepers,
	"stream":   stream,
	"server":   server,

	"crowd-yield":   crowd(yieldInCrowd),
	"crowd-handoff": crowd(handoff),
	"crowd-spawn":   crowd(spawn),
}

func argument(index, otherwise int) int {
	if index >= len(os.Args) {
		return otherwise
	}
	return must(strconv.Atoi(os.Args[index]))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func require(condition bool) {
	if !condition {
		log.Fatal("wrong result")
	}
}

func main() {
	if len(os.Args) < 2 || operations[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: go OPERATION [COUNT [THREADS]]")
		os.Exit(2)
	}
	operations[os.Args[1]](argument(2, 1))
}
