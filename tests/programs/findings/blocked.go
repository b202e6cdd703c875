// Ever more goroutines block in a raw read of an empty pipe, and each holds a thread.
package main

import (
	"fmt"
	"syscall"
	"time"
)

func main() {
	ends := make([]int, 2)
	if err := syscall.Pipe(ends); err != nil {
		panic(err)
	}
	fmt.Println("ready")
	fmt.Scanln()
	for {
		go syscall.Read(ends[0], make([]byte, 1))
		time.Sleep(50 * time.Millisecond)
	}
}
