//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"grunning"
)

const (
	body        = "hello\n"
	connections = 32
	round       = 50 * time.Millisecond
)

// serve prints its address, and answers until its standard input is closed.
func serve(accounts bool) {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, body)
	})
	if accounts {
		check(grunning.Require())
		handler = bill(must(grunning.NewAccount(nil, "tenant")), handler)
	}
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	fmt.Println(listener.Addr())
	go func() { log.Fatal(http.Serve(listener, handler)) }()
	io.Copy(io.Discard, os.Stdin)
}

func bill(tenant *grunning.Account, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := must(grunning.NewAccount(tenant, "hello"))
		defer request.Release()
		request.Do(r.Context(), func(ctx context.Context) {
			next.ServeHTTP(w, r.WithContext(ctx))
		})
	})
}

// load starts each server, and loads them by turns. It prints a line for each
// round, with each server's requests a second.
func load(rounds int, commands []string) {
	var servers [][]int
	for _, command := range commands {
		words := strings.Fields(command)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Stderr = os.Stderr
		input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
		check(cmd.Start())
		defer cmd.Wait()
		defer input.Close()
		servers = append(servers, connect(strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n')))))
	}
	for _, sockets := range servers {
		drive(sockets, 4*round)
	}
	for i := 0; i < rounds; i++ {
		rates := make([]any, len(servers))
		for j := range servers {
			turn := (i + j) % len(servers)
			rates[turn] = int(drive(servers[turn], round))
		}
		fmt.Println(rates...)
	}
}

// The client uses bare sockets and never sleeps, so that the server is the
// bottleneck and does not pay for waking it.
func connect(address string) (sockets []int) {
	port := must(net.ResolveTCPAddr("tcp4", address)).Port
	for i := 0; i < connections; i++ {
		fd := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
		check(syscall.Connect(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}))
		check(syscall.SetNonblock(fd, true))
		sockets = append(sockets, fd)
	}
	return sockets
}

// drive keeps a request in flight on each socket for d, and returns the rate of answers.
func drive(sockets []int, d time.Duration) float64 {
	request, response := []byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"), make([]byte, 1024)
	start, answers := time.Now(), 0
	for _, fd := range sockets {
		must(syscall.Write(fd, request))
	}
	for waiting := append([]int(nil), sockets...); len(waiting) > 0; {
		more, still := time.Since(start) < d, waiting[:0]
		for _, fd := range waiting {
			if n, err := syscall.Read(fd, response); err != syscall.EAGAIN {
				if check(err); !bytes.HasSuffix(response[:n], []byte(body)) {
					log.Fatalf("bad response %q", response[:n])
				}
				if answers++; !more {
					continue
				}
				must(syscall.Write(fd, request))
			}
			still = append(still, fd)
		}
		waiting = still
	}
	return float64(answers) / time.Since(start).Seconds()
}
