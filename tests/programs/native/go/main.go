// Keeps threads in known places: running, in a system call, and in the runtime.
package main

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

var sink []byte

func inlinedRead(fd int) {
	syscall.Read(fd, make([]byte, 1)) // line: read
}

//go:noinline
func blocked() {
	fds := make([]int, 2)
	syscall.Pipe(fds)
	inlinedRead(fds[0]) // line: inlined
}

//go:noinline
func askTime() {
	for {
		time.Now()
	}
}

//go:noinline
func allocate() {
	for size := 0; ; size++ {
		sink = make([]byte, size%4096)
	}
}

func main() {
	go blocked()
	startC()
	if len(os.Args) > 1 {
		go askTime()
		go allocate()
	}
	time.Sleep(20 * time.Millisecond)
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
}
