// Goroutines that park at ever different depths of two call chains, while their stacks grow, and
// the collector shrinks them.
package main

import (
	"fmt"
	"math/rand"
	"runtime"
	"time"
)

//go:noinline
func rest() { time.Sleep(time.Duration(rand.Intn(2000)) * time.Microsecond) }

//go:noinline
func red(depth int) {
	if depth == 0 {
		rest()
		return
	}
	green(depth - 1)
}

//go:noinline
func green(depth int) { red(depth) }

//go:noinline
func blue(depth int) {
	if depth == 0 {
		rest()
		return
	}
	yellow(depth - 1)
}

//go:noinline
func yellow(depth int) { blue(depth) }

func work() {
	for i := 0; i < 20; i++ {
		red(rand.Intn(1 << rand.Intn(9)))
		blue(rand.Intn(1 << rand.Intn(9)))
	}
	go work()
}

func main() {
	for i := 0; i < 40; i++ {
		go work()
	}
	fmt.Println("ready")
	for {
		runtime.GC()
		rest()
	}
}
