// Ends one locked thread after another, so that the runtime keeps creating them through the C
// library, while its stacks grow and move. It speaks as hazards.cc does.
package main

// static int twice(int n) { return 2 * n; }
import "C"

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"time"
)

func descend(depth int) int {
	if depth == 0 {
		return int(C.twice(21))
	}
	return descend(depth-1) + 1
}

func churn(done chan<- int) {
	runtime.LockOSThread()
	done <- descend(500)
}

func main() {
	ended := make(chan bool)
	go func() {
		io.Copy(io.Discard, os.Stdin)
		close(ended)
	}()
	fmt.Println("running")
	for done := make(chan int); ; {
		go churn(done)
		if <-done != 542 {
			os.Exit(1)
		}
		select {
		case <-ended:
			fmt.Println("intact")
			return
		case <-time.After(time.Millisecond):
		}
	}
}
