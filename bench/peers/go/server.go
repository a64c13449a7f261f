package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
)

// As in ../../request.h.
const (
	requestSize = 64
	partsOffset = 16
	parts       = 4
	partSteps   = 1000
)

func partResult(value uint64) uint64 {
	for range partSteps {
		value = value*6364136223846793005 + 1
	}
	return value
}

// The closures and the wait group serve every request, so that nothing is allocated.
func serve(connection net.Conn) {
	defer connection.Close()
	request := make([]byte, requestSize)
	var group sync.WaitGroup
	var jobs [parts]func()
	for i := range jobs {
		part := request[partsOffset+8*i:]
		jobs[i] = func() {
			binary.NativeEndian.PutUint64(part, partResult(binary.NativeEndian.Uint64(part)))
			group.Done()
		}
	}
	for {
		if _, err := io.ReadFull(connection, request); err != nil {
			return
		}
		group.Add(parts)
		for _, job := range jobs {
			go job()
		}
		group.Wait()
		if _, err := connection.Write(request); err != nil {
			return
		}
	}
}

// Plain TCP without keep-alives, like ours.
func server(int) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener := must(config.Listen(context.Background(), "tcp4", "127.0.0.1:0"))
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	for {
		go serve(must(listener.Accept()))
	}
}
