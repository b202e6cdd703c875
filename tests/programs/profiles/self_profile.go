// Profiles itself with Go's runtime, into the file that it is given.
package main

import (
	"os"
	"runtime/pprof"
	"sort"
	"time"
)

func scramble(x int) int { return x*1103515245>>7 + 12345 }

//go:noinline
func fill(numbers []int) {
	for i := range numbers {
		numbers[i] = scramble(numbers[i] + i)
	}
}

func main() {
	file, err := os.Create(os.Args[1])
	if err != nil {
		panic(err)
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		panic(err)
	}
	numbers := make([]int, 10000)
	for start := time.Now(); time.Since(start) < 600*time.Millisecond; {
		for i := 0; i < 50; i++ {
			fill(numbers)
		}
		sort.Ints(numbers)
	}
	pprof.StopCPUProfile()
}
