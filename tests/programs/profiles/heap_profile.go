// Writes its own profiles into the current folder. One function holds the most memory, and another
// has made the most objects.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
)

var large []byte
var small *[16]byte

//go:noinline
func keepLarge() {
	large = make([]byte, 8<<20)
}

//go:noinline
func dropSmall() {
	for i := 0; i < 5000; i++ {
		small = new([16]byte)
	}
}

func write(profile string, debug int) {
	name := profile
	if debug > 0 {
		name = fmt.Sprintf("%s-%d", profile, debug)
	}
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	pprof.Lookup(profile).WriteTo(file, debug)
}

func main() {
	runtime.MemProfileRate = 1
	keepLarge()
	dropSmall()
	runtime.GC()
	write("heap", 0)
	write("allocs", 0)
	write("heap", 1)
	write("mutex", 1)
	write("goroutine", 1)
	write("goroutine", 2)
}
